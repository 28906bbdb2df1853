import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theory
from theory import Batches, MixedSpin, Optimizer, SolverError, SpikedMatrixTensor, solve_discrete

MODEL = SpikedMatrixTensor.from_snr(3, snr=3, deltap=1)
HALVES = Batches("cyclic", fraction=0.5)


@pytest.mark.parametrize(
    "keywords",
    [
        {"step": 0},
        {"temperature": -1},
        {"momentum": 1},
        {"momentum": "fast"},
        {"constraint": "hard"},
        {"batches": "fresh"},
        {"stiffness": 10.0},
        {"stiffness": 5, "constraint": "plain"},
        {"nesterov": True},
        {"nesterov": 1, "momentum": 0.5},
    ],
)
def test_a_bad_or_idle_setting_is_named(keywords):
    for build in Optimizer, lambda **changes: replace(Optimizer(), **changes):
        with pytest.raises(ValueError, match=f"^{next(iter(keywords))}"):
            build(**keywords)


@pytest.mark.parametrize("kind", ["fresh", "cyclic", "reshuffled"])
def test_keep_is_only_for_persistent_batches(kind):
    with pytest.raises(ValueError, match=r"^keep"):
        Batches(kind, keep=0.8)
    assert replace(Batches("persistent", keep=0.3), kind=kind).kernel(1, 0) == Batches(kind).kernel(1, 0)


def test_settings_can_be_replaced_and_retyped():
    soft = Optimizer(0.01, constraint="soft", stiffness=5, momentum=0, nesterov=True, batches=HALVES)
    assert replace(soft, step=0.02).stiffness == 5
    assert replace(soft, constraint="plain").constraint == "plain"
    assert replace(Optimizer(), constraint="soft").stiffness == 10
    for optimizer in soft, Optimizer(), Optimizer(batches=Batches("persistent", keep=0.3)):
        assert eval(repr(optimizer)) == optimizer


def test_a_file_of_format_1_keeps_the_settings_that_its_run_ignored(tmp_path):
    with np.load(Path(__file__).parents[1] / "references" / "format_1" / "discrete.npz") as stored:
        arrays = dict(stored)
    header = json.loads(arrays["header"].tobytes())
    fields = header["result"]["fields"]["optimizer"]["fields"]
    fields |= {"stiffness": 3.0, "nesterov": 1}
    fields["batches"]["fields"] |= {"kind": "fresh", "keep": 0.3}
    np.savez(tmp_path / "old.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    optimizer = replace(theory.load(tmp_path / "old.npz").optimizer, step=0.01)
    assert (optimizer.stiffness, optimizer.nesterov, optimizer.batches.keep) == (3, True, 0.3)


def test_two_cyclic_parts_at_a_small_step_follow_the_gradient_flow():
    run = solve_discrete(MODEL, Optimizer(0.01, batches=HALVES), m0=0.3, steps=600)
    flow = theory.solve_dmft(MODEL, m0=0.3, t_max=6)
    assert abs(run.m - flow.m(run.t)).max() < 0.01  # first order in the step
    assert run.m[-1] == pytest.approx(flow.m(6), abs=3e-4)  # and second order once the flow has come to rest


@given(
    st.sampled_from(["fresh", "persistent", "cyclic", "reshuffled"]),
    st.sampled_from([2, 2, 3, 10, 10**4]),
    st.sampled_from([{}, {"momentum": 0.9}, {"momentum": "t/(t+3)", "nesterov": True}]),
    st.sampled_from(["tangent", "plain", "soft"]),
    st.sampled_from([0, 0.01, 3]),
    st.floats(1e-3, 0.1),
    st.floats(0.5, 8),
)
def test_a_step_far_below_the_edge_is_never_refused(kind, parts, inertia, constraint, temperature, share, snr):
    model = SpikedMatrixTensor.from_snr(3, snr=snr, deltap=1)
    curvature = model.Q(1.0, 1) + 3 * math.sqrt(parts * model.Q(1.0, 2)) + 40 * (constraint == "soft")
    batches = Batches(kind, fraction=1 / parts)
    optimizer = Optimizer(share / curvature, temperature=temperature, constraint=constraint, batches=batches, **inertia)
    assert np.isfinite(solve_discrete(model, optimizer, m0=0.3, steps=80).energy).all()


def test_plain_descent_is_stable_at_a_step_far_past_the_edge_of_tangent_descent():
    plain = solve_discrete(MODEL, Optimizer(2, constraint="plain"), m0=0.3, steps=400)
    assert plain.m[-1] == pytest.approx(theory.recovered_state(MODEL).m, abs=1e-6)


REPELLING = MixedSpin({2: 0.05}, signal={2: -1, 4: 1})  # its outlier, 2.05 + μ, puts the edge at 0.75


@pytest.mark.parametrize(
    ("model", "optimizer"),
    [
        (MODEL, Optimizer(0.1, batches=Batches("persistent", fraction=0.1, keep=1))),
        (MODEL, Optimizer(0.2, batches=Batches("persistent", fraction=0.25, keep=0.99))),
        (MODEL, Optimizer(5, batches=HALVES)),
        (MODEL, Optimizer(0.3, temperature=0.05)),
        (MODEL, Optimizer(0.12, constraint="soft", batches=HALVES)),
        (REPELLING, Optimizer(1)),
        # The length swings chaotically; Nesterov's moves run in circles.
        (SpikedMatrixTensor(4, delta2=0.815, deltap=4.93), Optimizer(0.0835, constraint="soft", stiffness=18.5)),
        (SpikedMatrixTensor(5, delta2=1, deltap=1), Optimizer(0.55, momentum=0.8, nesterov=True)),
        (REPELLING, Optimizer(1, batches=HALVES)),
        (REPELLING, Optimizer(1, batches=Batches("fresh", fraction=0.5))),
    ],
)
def test_an_unstable_mode_is_refused(model, optimizer):
    with pytest.raises(SolverError, match="oscillates"):
        solve_discrete(model, optimizer, m0=0.3, steps=200)


def test_a_length_that_swings_for_good_is_refused_although_noise_hides_the_reversals():
    model = theory.SpikedMatrixTensor.from_snr(3, snr=4.53, deltap=2.84)
    optimizer = theory.Optimizer(0.0872, temperature=0.1, constraint="soft", stiffness=8.05)
    lengths = theory.solve_discrete(model, optimizer, steps=300, check_step=False).C.diagonal()
    assert abs(lengths[-1] - lengths[-2]) > 0.8
    with pytest.raises(theory.SolverError, match="oscillates"):
        theory.solve_discrete(model, optimizer, steps=300)
