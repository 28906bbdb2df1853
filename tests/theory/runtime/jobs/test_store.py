import numpy as np
import pytest
from threadpoolctl import threadpool_info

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


def test_progress_in_a_log_is_a_line_now_and_then(capsys, monkeypatch):
    clock = iter(range(0, 1000, 5))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with progress.reporting("work", True) as report:
        for n in range(1, 21):
            report(n / 20, f"{n} of 20")
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["work: 30%, 6 of 20", "work: 60%, 12 of 20", "work: 90%, 18 of 20", "work: 100%, 20 of 20"]
