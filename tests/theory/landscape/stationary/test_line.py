import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import theory
from theory import Batches, Optimizer, SpikedMatrixTensor, critical_snr

REFERENCE = json.loads((Path(__file__).parents[3] / "references" / "optimizer_lines.json").read_text())["thresholds"]


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: str(case["snr"]))
def test_the_reference_values(case):
    rule = dict(case["optimizer"])
    batches = {key: rule.pop(key) for key in ("fraction", "keep") if key in rule}
    if batches:
        rule["batches"] = Batches("persistent" if "keep" in batches else "fresh", **batches)
    assert critical_snr(Optimizer(**rule), case["p"], case["deltap"]) == pytest.approx(case["snr"], abs=1e-5)


@pytest.mark.parametrize(
    ("p", "deltap", "temperature"),
    [(3, 1, 0.3), (4, 0.44, 1), (4, 0.45, 1), (3, 0.24, 1.5), (3, 0.26, 1.5), (3, math.inf, 2), (1000, 0.01, 0.1)],
    ids=["glass", "before the nose", "past it", "above a window", "paramagnet", "matrix", "high order"],
)
def test_a_small_step_gives_each_branch_of_the_langevin_line(p, deltap, temperature):
    line = critical_snr(Optimizer(1e-9, temperature=temperature), p, deltap)
    assert line == pytest.approx(critical_snr("langevin", p, deltap, temperature=temperature), rel=2e-5)


def test_growth_is_reentrant_as_for_langevin():
    optimizer = Optimizer(1e-3, temperature=1)
    models = [SpikedMatrixTensor.from_snr(4, snr=snr, deltap=0.4) for snr in (0.9, 1.1, 1.5, 2.1)]
    assert [theory.threshold_states(x, optimizer=optimizer).stable for x in models] == [True, False, True, False]


def test_growth_may_start_where_the_noise_of_batches_melts_a_plateau():
    optimizer = Optimizer(0.0023, batches=Batches("fresh", fraction=0.0242))
    line = critical_snr(optimizer, 20, 0.1209)
    models = [SpikedMatrixTensor.from_snr(20, snr=factor * line, deltap=0.1209) for factor in (0.997, 1.003)]
    below, above = (theory.threshold_states(model, optimizer=optimizer) for model in models)
    assert (below.stable, above.stable) == (True, False)
    assert below.q > above.q + 0.2


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(3, 50), st.floats(-6, 6), st.floats(0.01, 0.99), st.floats(0, 0.99), st.booleans(), st.booleans())
def test_without_noise_every_stable_step_has_the_line_of_gradient_flow(p, decades, share, momentum, nesterov, plain):
    flow = 0.5 + math.sqrt(0.25 + (p - 1) / 10**decades)
    edge = (1 + momentum) / (2 * flow * (1 + 2 * momentum * nesterov))
    optimizer = Optimizer(
        share * edge, momentum=momentum, nesterov=nesterov, constraint="plain" if plain else "tangent"
    )
    assert critical_snr(optimizer, p, 10**decades) == pytest.approx(flow, rel=1e-12)


def test_a_soft_constraint_and_a_frozen_batch_move_the_line_without_noise():
    """The first swells the state to 1 + 2λ/κ, so λ² = λ + 2(1 + 2λ/κ). The second doubles Q″."""
    soft, frozen = (
        Optimizer(0.02, constraint="soft"),
        Optimizer(0.1, batches=Batches("persistent", fraction=0.5, keep=1)),
    )
    assert critical_snr(soft, 3, 1.0) == pytest.approx(0.7 + math.sqrt(2.49), rel=1e-6)
    assert critical_snr(frozen, 3, 1.0) == pytest.approx(1 + math.sqrt(5), rel=1e-6)


@pytest.mark.parametrize("kind", ["fresh", "cyclic"])
def test_in_a_paramagnet_the_overlap_of_the_exact_recursion_turns_on_the_line(kind):
    optimizer = Optimizer(0.1, momentum=0.3, batches=Batches(kind, fraction=0.04))
    line = critical_snr(optimizer, 3, 1.0)
    for factor in 1 - 1e-4, 1 + 1e-4:
        model = SpikedMatrixTensor.from_snr(3, snr=factor * line, deltap=1.0)
        m = theory.solve_discrete(model, optimizer, m0=1e-9, steps=200).m
        assert (m[-1] > m[-26]) == (factor > 1)


def test_batches_that_persist_for_long_lower_the_line_to_that_of_slow_growth():
    """The landscape drifts, so the state never ages, and the slow response counts too."""
    optimizer = Optimizer(0.01, batches=Batches("persistent", fraction=0.99, keep=0.99999))
    assert 1.247 < critical_snr(optimizer, 3, 1.0) < 1.35  # one-step aging, and a little above what runs show


def test_an_unstable_step_is_refused_at_one_point_and_nan_among_many():
    with pytest.raises(ValueError, match="step is unstable"):
        critical_snr(Optimizer(0.26), 3, 1.0)
    with pytest.warns(UserWarning, match="1 of 2 points are NaN.*step is unstable"):
        line = critical_snr(Optimizer(0.24), 3, [[1.0], [0.5]])
    np.testing.assert_allclose(line, [[2], [np.nan]])


def test_noise_may_lower_the_line_to_where_the_step_is_stable():
    optimizer = Optimizer(0.26, temperature=0.5)
    model = SpikedMatrixTensor.from_snr(3, snr=critical_snr(optimizer, 3, 1.0), deltap=1.0)
    assert np.ptp(theory.solve_discrete(model, optimizer, steps=200).mu[-2:]) < 1e-3


def test_a_temperature_beside_an_optimizer_is_refused():
    with pytest.raises(ValueError, match="temperature must be left out"):
        critical_snr(Optimizer(), 3, 1.0, temperature=0.0)
