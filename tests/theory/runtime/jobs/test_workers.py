"""The same numbers however the work is run, and a clean end however it is stopped."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path

import cloudpickle
import dask
import joblib
import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from scipy import stats
from threadpoolctl import threadpool_limits

import simulate
import theory
from simulate.cli.main import main
from theory.runtime.io import archive
from theory.runtime.jobs import cluster as cluster_module
from theory.runtime.jobs.workers import Workers

COMMAND = ["cg", "--N", "300", "--M", "300", "--ensemble", "LOE", "--trials", "300"]  # round-off sets these times
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    with (
        dask.config.set(settings),
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOOPBACK) as started,
    ):
        yield started


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    with threadpool_limits(2):
        return times(tmp_path_factory.mktemp("one"), "--jobs", "1")


def times(folder, *flags):
    assert main([*COMMAND, "--out", str(folder), *map(str, flags)]) == 0
    (result,) = simulate.load(folder / "cg.npz")
    return result.times.tolist(), result.accuracy.tolist()


def started(folder, *flags):
    """The command in a process group of its own, once it has stored a piece."""
    command = [sys.executable, "-m", "simulate", *COMMAND, "--out", folder, "--store", folder / "store", *flags]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not list(folder.glob("store/*.npz")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


def test_two_workers_and_a_cluster_give_the_numbers_of_one(expected, cluster, tmp_path):
    assert times(tmp_path, "--jobs", "2") == expected
    assert times(tmp_path, "--scheduler", cluster.scheduler_address) == expected
    model = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1)

    def work():
        runs = simulate.descend(model, theory.Optimizer(0.1), N=40, m0=0.3, steps=5, trials=4, seed=0)
        places = theory.sweep(lambda n: os.getpid(), {"n": range(4)}).array()
        return runs.m.tolist(), os.getpid() in places

    here = work()
    with theory.cluster(cluster):
        assert work() == (here[0], False)
    with cluster.get_client(), joblib.parallel_config(backend="dask"):
        assert work() == (here[0], False)


def test_quick_tasks_travel_together_and_a_slow_batch_hands_back_its_rest(cluster, monkeypatch):
    def slow_once(n):
        time.sleep(0.6 * (n == 300))
        return n

    sent, dumps = [], cloudpickle.dumps

    def counted(value, **settings):
        if isinstance(value, dict) and all(isinstance(call, partial) for call in value.values()):
            sent.append(len(value))
        return dumps(value, **settings)

    monkeypatch.setattr(cluster_module, "QUEUED", 4)
    monkeypatch.setattr(cloudpickle, "dumps", counted)
    with theory.cluster(cluster):
        assert theory.sweep(slow_once, {"n": range(400)}).values == tuple(range(400))
    assert sent[0] == 1 < max(sent)


LAZY = """
lazy import wsgiref.headers
lazy from colorsys import rgb_to_hsv
lazy from absent import thing

def point(x):
    return thing if x < 0 else rgb_to_hsv(x, 0, 0)[2] + len(wsgiref.headers.Headers())

def algorithm(x):
    yield from (point(x), 0)
"""


@pytest.mark.parametrize("remote", [False, True])
def test_lazy_imports_and_global_generators_reach_the_workers(cluster, remote):
    exec(LAZY, script := {"__name__": "__main__"})
    law = stats.norm()
    with theory.cluster(cluster) if remote else nullcontext():
        found = theory.sweep(script["point"], {"x": [1, 2, -1]}, n_jobs=2)
        run = simulate.halting.experiment(script["algorithm"], lambda rng: 1, eps=0.5, trials=30, n_jobs=2)
        draws = theory.sweep(lambda n: law.rvs(), {"n": range(6)}, n_jobs=2).values
    assert (found.values, run.times.tolist(), len(set(draws))) == ((1, 2, None), [1] * 30, 6)
    assert "absent" in found.messages[2]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_shared_draws_are_refused_and_never_stored(tmp_path, n_jobs):
    for grid in {"rng": np.random.default_rng(0)}, {"rng": np.random.default_rng(0).spawn(2)}:
        with pytest.raises(ValueError, match="holds a generator"):
            theory.sweep(lambda i, rng: rng.random(), grid | {"i": [0, 1, 2]}, n_jobs=n_jobs, store=tmp_path, key="v1")
    assert not list(tmp_path.iterdir())


def test_workers_share_no_draws_if_loading_the_task_seeds_them():
    class Seeding:
        """It does on arrival what a module with seed(0) at its top does."""

        def __init__(self, seed):
            self.seed = seed

        def __reduce__(self):
            return self.seed, (0,)

    loaded = Seeding(np.random.seed), Seeding(random.seed)
    draws = theory.sweep(lambda i: loaded and (np.random.rand(), random.random()), {"i": range(6)}, n_jobs=2).array()
    assert len({*draws.flat, np.random.RandomState(0).rand(), random.Random(0).random()}) == 14


def test_work_stops_once_the_clusters_jobs_have_expired(tmp_path, monkeypatch):
    def point(n):
        time.sleep(0.1)
        return n

    def expire(path, *args, **settings):
        save(path, *args, **settings)
        brief.scale(0)

    save = archive.save
    monkeypatch.setattr(archive, "save", expire)
    monkeypatch.setattr(cluster_module, "CENSUS_SECONDS", 0.05)
    with (
        dask.config.set({"temporary-directory": str(tmp_path)}),
        LocalCluster(1, 1, processes=False, protocol="tcp", silence_logs=50, **LOOPBACK) as brief,
        theory.cluster(brief, wait=0.2),
        pytest.raises(theory.SolverError, match=r"no worker for 0\.2 s"),
    ):
        theory.sweep(point, {"n": range(100)}, store=tmp_path / "store", key="v1")
    assert list(tmp_path.glob("store/*.npz"))
    assert main([*COMMAND, "--wait", "5"]) == 2


def test_a_function_that_the_workers_cannot_import_is_named(cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def f(x): return x")
    monkeypatch.syspath_prepend(tmp_path)
    with theory.cluster(cluster), pytest.raises(ValueError, match=r"cannot import your function.*only_here"):
        theory.sweep(import_module("only_here").f, {"x": [1, 2]})


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(expected, cluster, tmp_path):
    def point(n, marker):
        if n == 3 and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return simulate.halting.cg(300, 300, trials=n + 1, seed=0).times[n]

    with theory.cluster(cluster):
        found = theory.sweep(point, {"n": range(8), "marker": str(tmp_path / "died")})
    assert (tmp_path / "died").exists()
    assert found.array().tolist() == [row[-1] for row in expected[0][:8]]


def test_a_task_that_kills_every_worker_is_an_error_and_no_endless_wait(cluster):
    def fatal(n):
        os.kill(os.getpid(), signal.SIGKILL)

    with theory.cluster(cluster), pytest.raises(theory.SolverError, match="KilledWorker"):
        theory.sweep(fatal, {"n": [1]})
    with pytest.raises(theory.SolverError, match="worker process died"):
        theory.sweep(fatal, {"n": [1, 2]}, n_jobs=2)


def test_a_scheduler_that_is_not_there_is_a_bad_argument(capsys, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert main([*COMMAND, "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}"]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_a_killed_run_leaves_no_worker_and_resumes_and_mends_a_truncated_piece(expected, tmp_path):
    with started(tmp_path, "--jobs", "2") as process:
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.communicate(timeout=30)  # every child holds stderr open, and the parent is not yet reaped
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=0.2)[1])
    assert not (tmp_path / "cg.npz").exists()
    piece = next(tmp_path.glob("store/*.npz"))
    whole = piece.read_bytes()
    piece.write_bytes(whole[: len(whole) // 2])
    assert times(tmp_path, "--store", tmp_path / "store", "--jobs", "2") == expected
    assert piece.stat().st_size == len(whole)


@pytest.mark.parametrize(("how", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_an_interrupt_leaves_no_worker_and_no_partial_file(tmp_path, how, send):
    with started(tmp_path, "--jobs", "2", "--trials", "100000") as process:
        children = psutil.Process(process.pid).children(recursive=True)
        send(process.pid, how)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("simulate: interrupted\n", 130)
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=1)[1])
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    assert all(np.ndim(simulate.load(path)) == 3 for path in tmp_path.glob("store/*"))


def test_ctrl_c_does_not_reach_a_worker_that_is_still_importing(python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import signal, sys\nif 'popen_loky_posix' in str(sys.orig_argv): signal.raise_signal(signal.SIGINT)"
    )
    script = "import theory; print(theory.sweep(lambda x: x, {'x': [1, 2]}, n_jobs=2).values)"
    done = python("-c", script, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (done.stdout, done.stderr) == ("(1, 2)\n", "")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_all_cores_means_those_of_the_allocation(python):
    script = "import os, theory; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    script += "print(set(theory.sweep(lambda n: os.getpid(), {'n': range(4)}, n_jobs=-1).values) == {os.getpid()})"
    assert python("-c", script).stdout == "True\n"


@pytest.mark.parametrize(("n_jobs", "count"), [(1, 3), (2, 3), (2, 0)])
def test_the_parent_does_its_own_work_once(n_jobs, count):
    done, tasks = [], [{"base": n, "exp": 2} for n in range(count)]
    outcomes = Workers(n_jobs=n_jobs).map(pow, tasks, label="Squares", meanwhile=lambda: done.append(os.getpid()))
    assert ([outcome.value for outcome in outcomes], done) == ([0, 1, 4][:count], [os.getpid()])
