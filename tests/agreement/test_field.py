"""A uniform field, P = h m, in the simulation and in the discrete theory."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simulate
import theory
from theory import Batches, MixedSpin, Optimizer


@pytest.mark.parametrize(("mixture", "h"), [({2: 0.5}, 1.2), ({3: 0.5}, -3.0), ({2: 2e5, 4: 1e5}, 2e3)])
def test_a_strong_field_leaves_one_minimum(mixture, h):
    """There x = (h x* + ξ)/s, with s² = h² + Q′(1), and the reaction of the noise adds Q″(1)/s to μ."""
    model = MixedSpin(mixture, signal={1: h})
    s = math.sqrt(h**2 + model.Q(1.0, 1))
    mu = s + model.Q(1.0, 2) / s
    run = theory.solve_discrete(model, Optimizer(0.8 / mu), m0=-math.copysign(0.5, h), steps=300)
    assert (run.m[-1], run.energy[-1], run.mu[-1]) == pytest.approx((h / s, -s, mu), rel=1e-7)


def test_a_dense_instance_ends_in_that_minimum_with_the_field_in_its_hessian():
    model = MixedSpin({2: 0.5}, signal={1: -2.0})
    instance = simulate.Instance.sample(model, 200, seed=0)
    runs = simulate.descend(instance, Optimizer(0.2), steps=80, hessian=True, seed=0)
    s = math.sqrt(5)
    assert (runs.m[0, -1], runs.energy[0, -1]) == pytest.approx((-2 / s, -s), abs=0.1)  # by 0.7/√N, twice
    assert runs.hessian.mean() == pytest.approx(runs.mu[0, -1], abs=0.02)  # the noise has a trace of order 1
    assert runs.hessian[0, [0, -1]] == pytest.approx(s + 1 / s + np.array([-2, 2]), abs=0.2)


@settings(max_examples=15)
@given(
    st.sampled_from([2, 3, 4]),
    st.floats(-6, 6),
    st.floats(-3, 3),
    st.floats(-0.9, 0.9),
    st.sampled_from(["tangent", "plain", "soft"]),
    st.booleans(),
)
def test_a_lazy_run_in_a_field_follows_its_theory_in_any_units(p, decades, h, m0, constraint, nesterov):
    unit = 10 ** (decades / 2)
    optimizer = Optimizer(
        lambda t: 0.02 * (1 + t % 3) / unit,
        temperature=lambda t: 0.3 * unit * (t % 4 < 2),
        momentum=lambda t: 0.05 * t,
        nesterov=nesterov,
        constraint=constraint,
        **{"stiffness": 2 * unit} if constraint == "soft" else {},
    )
    model = MixedSpin({p: unit**2 / p}, signal={1: h * unit, 3: 0.2 * unit})
    runs = simulate.descend(model, optimizer, N=10**12, m0=m0, steps=10, response_from=3, seed=0)
    for name, value in simulate.prediction(runs).items():
        scale = {"energy": unit, "mu": unit, "chi": 1 / unit}.get(name, 1)
        assert abs(runs.mean(name) - value).max() < 1e-4 * scale  # one run fluctuates by some N^(−1/2)


@pytest.mark.parametrize(("m0", "batches"), [(None, None), (-0.4, Batches("persistent", fraction=0.25))])
def test_dense_runs_leave_zero_or_cross_it_as_the_theory_does(m0, batches):
    model, optimizer = MixedSpin({2: 0.1, 3: 0.1}, signal={1: 1.5}), Optimizer(0.1, batches=batches)
    runs = simulate.descend(model, optimizer, N=70, m0=m0, steps=15, trials=24, seed=0, method="dense")

    def agrees(model):
        expected = simulate.prediction(replace(runs, model=model))
        return all((abs(runs.mean(x) - expected[x]) <= 4 * runs.error(x) + 2 / 70).all() for x in ("m", "energy", "mu"))

    assert runs.mean("m")[-1] > 0.5
    assert agrees(model)
    assert not agrees(replace(model, signal={1: 1.3}))


@pytest.mark.parametrize("estimator", ["bayes", "ml"])
def test_amp_refuses_a_field(estimator):
    model = MixedSpin({3: 0.5}, signal={1: 0.3})
    for source in model, simulate.Instance.sample(model, 5):
        with pytest.raises(ValueError, match="has a field"):
            simulate.amp(source, N=5, estimator=estimator)
