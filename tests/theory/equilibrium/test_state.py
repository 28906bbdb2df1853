import json
import math
from pathlib import Path

import known_values
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_simpson, simpson
from static_cases import S, mixed, spiked

import theory
from theory import MixedSpin, equilibrium

KNOWN = json.loads(Path(known_values.__file__).with_name("equilibrium.json").read_text())["equilibrium"]
signals = st.dictionaries(st.integers(1, 20), st.floats(-2, 2).map(lambda b: round(b, 3)), min_size=1, max_size=3)
temperatures = st.just(0.0) | st.floats(0.02, 0.7)


def scaled(terms, unit):
    return terms and {int(k): a * unit for k, a in terms.items()}


@pytest.mark.parametrize("unit", [1, 1e-6, 1e6])
@pytest.mark.parametrize("case", KNOWN)
def test_independent_values_in_any_unit(case, unit):
    model = MixedSpin(scaled(case["mixture"], unit**2), scaled(case["signal"], unit))
    state = equilibrium(model, case["temperature"] * unit, case["m_fixed"])
    assert state.free_energy / unit == pytest.approx(case["free_energy"], abs=1e-10)
    found = state.m, state.energy / unit, state.chi(0) * unit
    assert found == pytest.approx((case["m"], case["energy"], case["chi_0"]), abs=1e-5)


@settings(max_examples=25)
@given(mixed, temperatures, st.just(0.0) | st.floats(-0.9, 0.9))
def test_the_state_minimises_the_functional_as_it_is_written(model, temperature, m):
    state, room = equilibrium(model, temperature, m), 1 - m * m
    edges = np.union1d([0, 1], state.q)
    pieces = [np.linspace(*edges[n : n + 2], 2001) for n in range(edges.size - 1) if edges[n] < state.q[-1]]
    top = state.q[-1]
    rest = np.linspace(top, 1, 2001)

    # Above the last point 1/χ cancels T/(1 − q), and below it that term has a closed integral.
    S = room * model.Q(m * m, 1) * state.chi(0) + (temperature and temperature * math.log(room * (1 - top)))
    S += sum(simpson(room**2 * model.Q(m * m + room * q, 2) * state.chi(q), x=q) for q in [*pieces, rest])
    S += sum(simpson(1 / state.chi(q), x=q) for q in pieces)
    assert state.free_energy == pytest.approx(-S / 2, abs=1e-8)
    assert state.gap < 1e-11

    # The derivative g by the weight of q is least wherever x rises.
    q = np.union1d(np.linspace(0, 1 - 1e-3 * bool(temperature), 20001), np.round(state.q, 6)).round(12)
    q = np.unique(q)
    F = cumulative_simpson(cumulative_simpson(state.chi(q) ** -2, x=q, initial=0), x=q, initial=0)
    g = F - model.Q(m * m + room * q)
    assert np.interp(state.q, q, g) == pytest.approx(g.min(), abs=1e-7)
    assert np.diff(state.y(q[:-1])).min() > -1e-9
    assert state.x(1) == 1


@settings(max_examples=20)
@given(mixed, signals, st.floats(0.02, 0.7), st.floats(-0.9, 0.9))
def test_entropy_and_response_are_slopes_of_the_free_energy(noise, signal, temperature, m):
    model, h = MixedSpin(noise.mixture, signal), 1e-6

    def f(temperature, m):
        return equilibrium(model, temperature, m).free_energy

    state = equilibrium(model, temperature, m)
    assert state.entropy == pytest.approx((f(temperature - h, m) - f(temperature + h, m)) / (2 * h), abs=1e-6)
    assert state.energy - temperature * state.entropy == pytest.approx(state.free_energy, abs=1e-11)
    force = m / ((1 - m * m) * state.chi(0)) - model.P(m, 1)
    assert force == pytest.approx((f(temperature, m + h) - f(temperature, m - h)) / (2 * h), abs=1e-6)


def test_x_is_the_slope_of_chi():
    state = equilibrium(MixedSpin({2: 0.25, 9: 0.25}), 0.3, 0.01)
    assert state.phase == "continuous + 1 step"
    q = np.array([state.q[0] / 2, *np.convolve(state.q, [0.5, 0.5], "valid"), 0.99])
    assert state.x(q) == pytest.approx(0.3 * (state.chi(q - 1e-6) - state.chi(q + 1e-6)) / 2e-6, abs=1e-8)
    assert state.x(q.reshape(2, 2)).shape == state.chi(q.reshape(2, 2)).shape == (2, 2)


@pytest.mark.parametrize(
    ("mixture", "temperature", "m", "phase"),
    [
        ({2: 1}, 0, 0, "replica symmetric"),
        ({3: 0.5}, 0.6, 0, "replica symmetric"),
        ({1000: 1}, 0, 0, "1 step"),
        ({2: 1, 3: 1e-8}, 0, 0, "1 step"),
        ({2: 1, 4: 1e-8}, 0, 0, "continuous"),
        ({3: 0.5, 16: 1 / 32}, 0, 0, "2 steps"),
        # 1/√(1 + 12aq²) is concave up to q = 1 if a ≤ 1/24.
        ({2: 0.5, 4: (1 - 1e-6) / 24}, 0, 0, "continuous"),
        ({2: 0.5, 4: (1 + 1e-6) / 24}, 0, 0, "continuous + 1 step"),
        # Symmetry breaks at (1 − m²) Q″(1) = Q′(1).
        ({3: 1}, 0, 0.5**0.5 + 1e-8, "replica symmetric"),
        ({3: 1}, 0, 0.5**0.5 - 1e-8, "1 step"),
        ({2: 0.5, 4: 1 / 48}, 0, (2 / 15) ** 0.5 + 1e-8, "replica symmetric"),
        ({2: 0.5, 4: 1 / 48}, 0, (2 / 15) ** 0.5 - 1e-8, "continuous"),
    ],
)
def test_phases_are_named_up_to_their_boundaries(mixture, temperature, m, phase):
    assert equilibrium(MixedSpin(mixture), temperature, m).phase == phase


@pytest.mark.parametrize(
    ("mixture", "cold", "warm"),
    [({6: 0.034, 130: 0.0002}, 0.006, 0.01), ({2: 0.011, 12: 0.00067}, 0.02, 0.024), ({3: 0.5, 16: 1 / 32}, 0, 0.1)],
)
def test_a_boundary_has_just_two_sides_however_close(mixture, cold, warm):
    model = MixedSpin(mixture)
    below, above = (equilibrium(model, temperature).phase for temperature in (cold, warm))
    assert below != above
    while warm - cold > 1e-9:
        state = equilibrium(model, (cold + warm) / 2)
        assert state.phase in (below, above)
        assert state.gap < 1e-12
        cold, warm = (state.temperature, warm) if state.phase == below else (cold, state.temperature)


@settings(max_examples=15)
@given(spiked)
def test_the_matched_model_has_the_free_entropy_of_inference(model):
    best, state = theory.bayes_optimal(model), equilibrium(model, 1.0)
    assert state.free_energy == pytest.approx(-model.Q(1.0) / 2 - theory.free_entropy(model, best.m), abs=1e-10)
    assert state.m == pytest.approx(best.m, abs=1e-7)


@pytest.mark.parametrize(("p", "deltap"), [(3, 0.3), (8, 0.05), (1000, 1.3e-4)])
def test_the_overlap_jumps_at_the_information_theoretic_line(p, deltap):
    snr = theory.critical_snr("it", p, deltap)
    below, above = (equilibrium(S(p, snr + x, deltap), 1.0) for x in (-1e-8, 1e-8))
    assert [below.m, above.m] == pytest.approx([theory.bayes_optimal(x.model).m for x in (below, above)], abs=1e-7)
    assert above.m - below.m > 0.3


@settings(max_examples=8)
@given(mixed, signals, temperatures)
def test_no_overlap_beats_the_best(noise, signal, temperature):
    model = MixedSpin(noise.mixture, signal)
    best = equilibrium(model, temperature)
    others = [*np.sin(np.linspace(-1.57, 1.57, 31)), *np.clip(best.m + np.array([-1e-4, 0, 1e-4]), -1, 1)]
    lowest = min(equilibrium(model, temperature, m).free_energy for m in others)
    assert lowest == pytest.approx(best.free_energy, abs=best.gap + 1e-13)
    assert best.gap < 1e-9


def test_a_narrow_well_next_to_minus_one_beats_a_wide_one():
    model = MixedSpin({3: 0.5}, signal={1: 0.4, 999: -3})
    state, recovered = equilibrium(model), np.linspace(-1, -1 + 1e-6, 10**5)
    symmetric = -model.P(recovered) - np.sqrt(1.5 * (1 - recovered**2))
    assert state.free_energy == pytest.approx(symmetric.min(), abs=1e-10)
    assert state.m == pytest.approx(recovered[symmetric.argmin()], abs=1e-10)


@pytest.mark.parametrize("h", [-1e12, -3, 1e-12, 2])
@pytest.mark.parametrize("temperature", [0, 1e-300, 1e-14])
def test_the_two_spin_model_in_a_field(h, temperature):
    state = equilibrium(MixedSpin({2: 0.5}, signal={1: h}), temperature)
    depth = math.hypot(1, h)
    expected = -depth, h / depth, 1 / (1 / depth + temperature)
    assert (state.free_energy, state.m, state.chi(0)) == pytest.approx(expected, rel=1e-11, abs=0)


def test_a_tie_goes_to_the_positive_overlap_and_the_recovered_state():
    model = S(4, 3, 1)
    state, recovered = equilibrium(model, 0.3), theory.recovered_state(model, 0.3)
    whole = state.m**2 + (1 - state.m**2) * state.q[-1]
    assert (state.m, whole, state.energy) == pytest.approx((recovered.m, recovered.q, recovered.energy), rel=1e-12)


@pytest.mark.parametrize("temperature", [0, 0.3])
@pytest.mark.parametrize("m", [1, -1])
def test_a_pole_is_the_limit_of_its_neighbours(m, temperature):
    model = MixedSpin({3: 0.5}, signal={1: 0.3, 2: 0.2})
    pole, near = equilibrium(model, temperature, m), equilibrium(model, temperature, m * (1 - 1e-15))
    assert pole.energy == -model.P(m) == pytest.approx(near.energy, abs=1e-7)
    assert (pole.free_energy, pole.entropy) == (math.inf if temperature else pole.energy, -math.inf)
    assert (pole.phase, pole.x(0.5)) == (near.phase, near.x(0.5))
    assert 1 / pole.chi(0.5) == pytest.approx(1 / near.chi(0.5), abs=1e-7)


def test_a_descent_in_a_strong_field_ends_in_the_ground_state():
    model = MixedSpin({3: 0.5, 4: 0.1}, signal={1: -2.5})
    run, state = theory.solve_discrete(model, theory.Optimizer(step=0.1), steps=300), equilibrium(model)
    assert (run.energy[-1], run.m[-1]) == pytest.approx((state.energy, state.m), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "value"),
    [("model", {3: 1}), ("temperature", -1), ("temperature", math.inf), ("m", 1.1), ("m", math.nan), ("m", [0, 0.1])],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        equilibrium(**{"model": MixedSpin({3: 1})} | {name: value})


@pytest.mark.parametrize("method", ["x", "y", "chi"])
def test_q_is_an_overlap(method):
    with pytest.raises(ValueError, match=r"^q must"):
        getattr(equilibrium(MixedSpin({3: 1})), method)([0.5, 1.5])


def test_a_state_is_saved_whole(tmp_path):
    state = equilibrium(MixedSpin({2: 0.25, 9: 0.25}, signal={1: 0.01}))
    state.save(tmp_path / "state.npz")
    assert theory.load(tmp_path / "state.npz") == state
    assert state.to_pandas()["free_energy"].item() == state.free_energy


@pytest.mark.parametrize(
    "imports",
    ["import theory; theory.equilibrium; import theory.equilibrium.transitions", "import theory.equilibrium.state"],
)
def test_the_function_keeps_its_name_beside_the_subpackage(imports, python):
    done = python("-c", f"{imports}; print(theory.equilibrium(theory.MixedSpin({{2: 0.5}})).free_energy)")
    assert done.stdout == "-1.0\n", done.stderr
