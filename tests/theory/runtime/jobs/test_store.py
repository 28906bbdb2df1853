import inspect

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import simulate
import theory
from simulate import halting, phase_retrieval
from theory import SolverError
from theory.runtime.jobs import progress
from theory.runtime.jobs.workers import Workers

TASKS = [{"x": x} for x in (4.0, -1.0, 9.0)]


def root_of():
    calls = []

    def root(x):
        calls.append(x)
        if x < 0:
            raise SolverError(f"{x} has no root")
        return np.array([x**0.5, max(pool["num_threads"] for pool in threadpool_info())])

    return root, calls


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failed_task_keeps_its_place_and_each_task_has_one_thread(n_jobs):
    outcomes = Workers(n_jobs=n_jobs).map(root_of()[0], TASKS, label="roots")
    assert [outcome.failure for outcome in outcomes] == ["", "-1.0 has no root", ""]
    assert [outcomes[n].unwrap().tolist() for n in (0, 2)] == [[2, 1], [3, 1]]
    with pytest.raises(SolverError, match="no root"):
        outcomes[1].unwrap()


def test_a_store_is_reused_only_where_it_is_sound_and_fits(tmp_path):
    (root, calls), workers = root_of(), Workers(store=tmp_path)
    workers.map(root, TASKS[:1], label="roots")
    (piece,) = tmp_path.iterdir()
    workers.map(root, TASKS, label="roots")
    assert calls == [4, -1, 9]
    piece.write_bytes(piece.read_bytes()[:100])
    outcomes = workers.map(root, TASKS, label="roots")
    assert calls[3:] == [4, -1]
    assert [outcomes[n].value[0] for n in (0, 2)] == [2, 3]
    workers.map(root, TASKS[:1], label="other")
    workers.map(root, [{"x": 4.000000000000001}], label="roots")
    assert len(calls) == 7


def test_a_piece_with_a_flipped_bit_is_computed_again(tmp_path):
    (root, calls), workers = root_of(), Workers(store=tmp_path)
    workers.map(root, TASKS[:1], label="roots")
    (piece,) = tmp_path.iterdir()
    for count, place in enumerate(range(0, piece.stat().st_size, 13), 2):
        content = bytearray(piece.read_bytes())
        content[place] ^= 1 << place % 8
        piece.write_bytes(content)
        assert (workers.map(root, TASKS[:1], label="roots")[0].value[0], len(calls)) == (2, count)


MODEL = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1)
SEEDED = {
    simulate.descend: ((MODEL, theory.Optimizer(0.1)), {"N": 10, "m0": 0.3, "steps": 2}),
    simulate.amp: ((MODEL,), {"N": 10, "m0": 0.3, "steps": 2}),
    phase_retrieval.descend: ((), {"N": 10, "alpha": 4}),
    phase_retrieval.scan: ((), {"N": 10, "alpha": [4]}),
    halting.qr: ((10,), {}),
    halting.cg: ((10, 12), {}),
    halting.spin_glass: ((10,), {}),
    halting.recovery: ((MODEL, theory.Optimizer(0.1)), {"N": 100}),
    halting.mnist: ((), {"data": "sample"}),
    halting.experiment: ((print, print), {"eps": 1, "key": "v1"}),
    halting.scan: ((halting.spin_glass,), {"N": 10, "step": [0.01], "eps": [1, 0.1, 0.01]}),
}


@pytest.mark.parametrize("call", SEEDED, ids=lambda call: call.__name__)
def test_a_store_needs_a_seed(call, tmp_path):
    with pytest.raises(ValueError, match="store needs a seed"):
        call(*SEEDED[call][0], **SEEDED[call][1], store=tmp_path)


def test_those_are_all_the_calls_with_a_store_and_a_seed():
    public = [getattr(package, name) for package in (simulate, halting, phase_retrieval) for name in package.__all__]
    takes = {call: inspect.signature(call).parameters.keys() for call in public if inspect.isfunction(call)}
    assert {call for call, names in takes.items() if names >= {"seed", "store"}} <= SEEDED.keys()


def test_progress_in_a_log_is_a_line_now_and_then(capsys, monkeypatch):
    clock = iter(range(0, 1000, 5))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with progress.reporting("work", True) as report:
        for n in range(1, 21):
            report(n / 20, f"{n} of 20")
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["work: 30%, 6 of 20", "work: 60%, 12 of 20", "work: 90%, 18 of 20", "work: 100%, 20 of 20"]
