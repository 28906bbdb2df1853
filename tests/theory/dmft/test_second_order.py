"""A mass, persistent batches and a field in continuous time."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from uniform_grid import extrapolated

import theory
from theory import MixedSpin, Optimizer, SolverError, SpikedMatrixTensor, solve_dmft

KNOWN = json.loads((Path(__file__).parents[2] / "references" / "inertia.json").read_text())["runs"]


@pytest.mark.parametrize("case", KNOWN)
def test_independent_values(case):
    model = SpikedMatrixTensor.from_snr(case["p"], snr=case["snr"], deltap=case["deltap"])
    keywords = {name: case[name] for name in ("temperature", "m0", "mass", "batch_fraction", "persistence")}
    run = solve_dmft(model, t_max=4, **keywords)
    assert (run.m(4), run.energy(4), run.C(4, 2)) == pytest.approx(
        (case["m"], case["energy"], case["C_t_half"]), abs=1e-6
    )


def test_a_heavy_ball_in_a_field_is_the_limit_of_its_steps():
    model, mass, counts = MixedSpin({2: 0.2, 3: 0.4}, {1: -0.8, 3: 0.3}), 0.7, np.array([60, 90, 140, 200, 300])
    values = []
    for n, h in zip(counts, 3 / counts, strict=True):
        optimizer = Optimizer(h * h / (mass + h), momentum=mass / (mass + h), temperature=0.4 * h / (mass + h))
        steps = theory.solve_discrete(model, optimizer, m0=0.5, steps=n)
        values.append((steps.m[n], steps.energy[n], steps.C[n, n // 2], steps.chi[n, n // 2]))
    run = solve_dmft(model, mass=mass, temperature=0.4, m0=0.5, t_max=3)
    limit = np.polynomial.polynomial.polyfit(60 / counts, values, 4)[0]
    np.testing.assert_allclose([run.m(3), run.energy(3), run.C(3, 1.5), run.chi(3, 1.5)], limit, atol=5e-6)
    assert run.m(3) < 0 == run.R(2, 2)


def test_a_mass_leaves_equilibrium_as_it_is():
    run = solve_dmft(MixedSpin({3: 0.5}), mass=0.3, temperature=1.5, start_temperature=1.5, t_max=25)
    assert (run.energy(25), run.mu(25), run.chi(25, 0)) == pytest.approx(
        (-0.5 / 1.5, 1.5 + 1.5 / 1.5, 1 / 1.5), abs=1e-6
    )


@pytest.mark.parametrize("m0", [0.0, -0.4])
def test_a_field_follows_a_uniform_grid(m0):
    Q, P = {2: 0.3, 4: 0.4}, {1: 0.7, 3: -0.3}
    run = solve_dmft(MixedSpin(Q, P), temperature=0.2, m0=m0, t_max=2)
    ours = run.m(2), run.mu(2), run.energy(2), run.C(2, 0), run.C(2, 1), run.R(2, 1), run.chi(2, 0)
    np.testing.assert_allclose(ours, extrapolated(Q, P, 0.2, m0, 2), atol=2e-6)
    assert run.time_to(run.m(1.9)) == pytest.approx(0 if m0 else 1.9)


def test_a_descent_in_a_strong_field_ends_in_the_ground_state():
    model = MixedSpin({3: 0.5}, {1: 2.5})
    run, state = solve_dmft(model, m0=-0.9, t_max=1e3), theory.equilibrium(model)
    assert (run.energy(1e3), run.m(1e3)) == pytest.approx((state.free_energy, state.m), abs=1e-6)


def test_a_faint_field_keeps_its_digits():
    # To first order m = h χ(t, 0), if the signal has no other term.
    run = solve_dmft(MixedSpin({3: 0.5}, {1: 1e-200}), t_max=30)
    assert run.m([1, 30]) == pytest.approx(1e-200 * run.chi([1, 30], 0), rel=1e-6, abs=0)
    with pytest.raises(ValueError, match="ask for log_m"):
        run.log_growth(1)


def test_a_signed_overlap_that_may_return_from_a_deep_fall_stops_the_run():
    with pytest.raises(SolverError, match="may now return") as error:
        solve_dmft(
            MixedSpin({2: 0.5}, {1: 1e-30, 2: 2}), temperature=lambda t: 12 * (t < 4), m0=0.5, t_max=20, tol=1e-3
        )
    assert error.value.solution.t[-1] >= 4


@pytest.mark.parametrize(
    ("keywords", "name"),
    [
        ({"mass": -1}, "mass"),
        ({"mass": math.inf}, "mass"),
        ({"mass": 1e6}, "mass"),
        ({"persistence": 1}, "persistence"),
        ({"batch_fraction": 0.5}, "persistence"),
        ({"batch_fraction": 0, "persistence": 1}, "batch_fraction"),
        ({"batch_fraction": 0.5, "persistence": 0}, "persistence"),
        ({"infinitesimal": True}, "infinitesimal"),
        ({"start_temperature": 2}, "start_temperature"),
    ],
)
def test_bad_arguments_are_named(keywords, name):
    with pytest.raises(ValueError, match=f"^{name}"):
        solve_dmft(MixedSpin({3: 0.5}, {1: 1}), t_max=1e6, **keywords)
