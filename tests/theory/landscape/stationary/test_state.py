"""The stationary state, against the exact recursion and against equilibrium."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import theory
from theory import Batches, MixedSpin, Optimizer, SpikedMatrixTensor, threshold_states
from theory.landscape.stationary.equations import Evaluation, Unknowns
from theory.landscape.stationary.jacobian import jacobian
from theory.landscape.stationary.ladder import Ladder
from theory.landscape.stationary.rule import Rule

MODEL = SpikedMatrixTensor.from_snr(3, snr=1.5, deltap=1.0)
FIELDS = "q", "chi", "mu", "energy", "effective_temperature"
HOT = [
    Optimizer(0.15, temperature=3.0),
    Optimizer(0.1, temperature=1.5, momentum=0.5, nesterov=True, batches=Batches("fresh", fraction=0.2)),
    Optimizer(0.2, temperature=2.5, momentum=0.4, constraint="plain", batches=Batches("persistent", keep=0.5)),
    Optimizer(0.08, temperature=5.0, constraint="soft", stiffness=5.0),
    Optimizer(0.2, batches=Batches("cyclic", fraction=1 / 20)),
    Optimizer(0.1, temperature=1.0, momentum=0.5, nesterov=True, batches=Batches("cyclic", fraction=0.2)),
]


@pytest.mark.parametrize("optimizer", HOT)
def test_a_paramagnet_is_the_end_of_the_exact_recursion(optimizer):
    state, run = threshold_states(MODEL, optimizer=optimizer), theory.solve_discrete(MODEL, optimizer, steps=200)
    assert state.q == 0
    assert (state.chi, state.multiplier) == pytest.approx((run.chi[200, 0], run.multiplier[-1]), rel=3e-6)
    assert (state.mu, state.energy) == pytest.approx((run.mu[-1], run.energy[-1]), rel=1e-5)  # as the docstring says


@pytest.mark.parametrize(
    "optimizer",
    [
        Optimizer(0.1, momentum=0.4, nesterov=True, batches=Batches("persistent", fraction=0.8, keep=0.5)),
        Optimizer(0.3, temperature=0.3, constraint="plain"),
        Optimizer(0.1, temperature=0.2, constraint="soft", stiffness=4.0),
        Optimizer(0.1, constraint="soft", stiffness=4.0),
        Optimizer(0.1, batches=Batches("persistent", fraction=0.5, keep=1)),
    ],
)
def test_a_glass_is_the_limit_of_the_exact_recursion(optimizer):
    """A pure model ages in one step, so its energy is exact too. Both near their limits as t^(−2/3)."""
    model = MixedSpin({3: 0.5})
    state, run = threshold_states(model, optimizer=optimizer), theory.solve_discrete(model, optimizer, steps=300)
    t = np.arange(100, 301, 20)
    powers = (t[:, None] / 300) ** -np.array([0, 2 / 3, 1, 4 / 3])
    limits = np.linalg.lstsq(powers, np.transpose([run.mu[t], run.energy[t]]))[0][0]
    assert (state.mu, state.energy) == pytest.approx(limits, rel=3e-3)  # the noise moves them by 3% or more


@settings(max_examples=5, derandomize=True, deadline=None)
@given(st.integers(3, 9), st.floats(0.2, 2), st.floats(0.05, 1.5), st.floats(-6, 6), st.floats(0, 0.7))
def test_a_small_step_is_in_equilibrium_at_any_scale(p, weight, heat, decades, momentum):
    scale = 10**decades
    model = MixedSpin({2: 0.3 * scale**2, p: weight * scale**2})
    optimizer = Optimizer(1e-9 / scale, temperature=heat * scale * (1 - momentum), momentum=momentum)
    state, exact = threshold_states(model, optimizer=optimizer), threshold_states(model, heat * scale)
    assert (state.q, state.chi * scale) == pytest.approx((exact.q, exact.chi * scale), rel=1e-5, abs=1e-5)
    assert state.mu + heat * scale * momentum == pytest.approx(exact.mu, rel=1e-5)


@pytest.mark.parametrize("deltap", [0.085, 0.065])
def test_the_correlation_falls_through_the_higher_of_two_plateaus_or_stays(deltap):
    model = SpikedMatrixTensor.from_snr(8, snr=1.6, deltap=deltap)
    state, exact = threshold_states(model, optimizer=Optimizer(1e-8, temperature=1)), threshold_states(model, 1)
    assert state.q == pytest.approx(exact.q, abs=1e-5)
    assert (state.q > 0.7) == (deltap == 0.065)


def test_four_cyclic_parts_end_the_aging_and_two_do_not():
    four, two = (Optimizer(0.25, batches=Batches("cyclic", fraction=b)) for b in (0.25, 0.5))
    model = SpikedMatrixTensor.from_snr(3, snr=1.0, deltap=1.0)
    state, run = threshold_states(model, optimizer=four), theory.solve_discrete(model, four, steps=400)
    assert state.q == 0
    assert state.multiplier == pytest.approx(run.multiplier[-1], rel=2e-3)  # it is still 0.1% short
    assert run.C[400, 360] - run.C[300, 260] < 0.01
    with pytest.raises(ValueError, match="two cyclic parts leave a glass"):
        threshold_states(model, optimizer=replace(two, step=0.1))


def test_fresh_batches_are_a_bath():
    batches = Optimizer(0.1, batches=Batches("fresh", fraction=0.25))
    bath = Optimizer(0.1, temperature=0.1 * 3 * float(MODEL.Q(1.0, 1)) / 2)
    one, other = (threshold_states(MODEL, optimizer=each) for each in (batches, bath))
    assert (one.q, one.chi, one.energy) == pytest.approx((other.q, other.chi, other.energy), rel=1e-6)


@pytest.mark.parametrize("temperature", [0, 1e-12, 1e-7])
def test_without_noise_the_states_are_those_of_gradient_flow(temperature):
    state = threshold_states(MODEL, optimizer=Optimizer(0.1, momentum=0.5, temperature=temperature))
    flow = threshold_states(MODEL)
    assert [getattr(state, name) for name in FIELDS] == pytest.approx([getattr(flow, x) for x in FIELDS], rel=1e-6)


@pytest.mark.parametrize("pull", [-5.0, -9.0])
def test_a_signal_that_repels_too_hard_makes_the_overlap_alternate(pull):
    model, optimizer = MixedSpin({3: 0.3}, signal={2: pull / 2}), Optimizer(0.2, temperature=0.05)
    m = theory.solve_discrete(model, optimizer, m0=1e-9, steps=60, check_step=False).m
    assert threshold_states(model, optimizer=optimizer).stable == (abs(m[-1]) < 1e-9) == (pull == -5)


@pytest.mark.parametrize("optimizer", [*HOT[1:4], HOT[5]])
def test_the_jacobian_is_the_derivative_of_the_residual(optimizer):
    with np.errstate(all="ignore"):
        state = Ladder().climb(Rule.of(MixedSpin({2: 2.0, 3: 3.0}), replace(optimizer, step=0.04)), lambda chi: 0.1)
    n, values = state.x.g.size, np.concatenate([state.x.g, state.x.fall, state.x[2:]])
    push = 1e-6 * values * np.random.default_rng(0).normal(size=values.size)
    ahead, behind = (
        Evaluation(state.equations, Unknowns(v[:n], v[n : 2 * n], *v[2 * n :])).residual
        for v in (values + push, values - push)
    )
    # The Jacobian leaves out a term of the size of the basis's error.
    np.testing.assert_allclose(jacobian(state) @ push, (ahead - behind) / 2, rtol=1e-2, atol=1e-9)


def test_a_state_comes_back_from_its_file(tmp_path):
    state = threshold_states(MODEL, optimizer=HOT[1])
    state.save(tmp_path / "state.npz")
    assert theory.load(tmp_path / "state.npz") == state
    assert (state.optimizer, state.temperature) == (HOT[1], 1.5)


@pytest.mark.parametrize(
    ("optimizer", "cause"),
    [
        (Optimizer(0.3), "step is unstable"),
        (Optimizer(0.3, temperature=0.01), "step is unstable"),
        (Optimizer(0.1, constraint="soft"), "may swing"),
        (Optimizer(0.01, momentum="t/(t+3)"), "changes with the step number"),
        (Optimizer(lambda t: 0.1), "changes with the step number"),
        (Optimizer(0.01, batches=Batches("reshuffled")), "reshuffled"),
        ("sgd", "optimizer must be"),
    ],
)
def test_an_optimizer_with_no_stationary_state_is_refused(optimizer, cause):
    with pytest.raises(ValueError, match=cause):
        threshold_states(MODEL, optimizer=optimizer)


def test_a_soft_constraint_that_gives_way_is_refused():
    model, optimizer = MixedSpin({6: 1.0}), Optimizer(0.01, constraint="soft", stiffness=2.0)
    with pytest.raises(ValueError, match="more stiffness"):
        threshold_states(model, optimizer=optimizer)
    with pytest.raises(theory.SolverError):
        theory.solve_discrete(model, optimizer, steps=200)


def test_a_temperature_beside_an_optimizer_and_a_field_are_refused():
    with pytest.raises(ValueError, match="temperature must be left out"):
        threshold_states(MODEL, 0.0, optimizer=Optimizer())
    with pytest.raises(ValueError, match="field"):
        threshold_states(MixedSpin({3: 1.0}, signal={1: math.pi}), optimizer=Optimizer())
