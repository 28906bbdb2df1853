import math
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import theory
from theory import MixedSpin, SpikedMatrixTensor, solve_dmft
from theory.dmft import stepper

MODEL = SpikedMatrixTensor.from_snr(3, snr=2.5, deltap=1.0)
SCRIPT = """
import theory, theory.dmft.checkpoint
theory.dmft.checkpoint.INTERVAL = 0
model = theory.SpikedMatrixTensor.from_snr(3, snr=2.5, deltap=1.0)
theory.solve_dmft(model, temperature=lambda t: 0.5 * (t < 7), m0=1e-10, t_max=1e3, checkpoint="run.npz")
"""


def cooling(t):
    return math.exp(-t / 3)


@pytest.mark.slow
def test_a_run_killed_again_and_again_equals_the_unbroken_one(python, tmp_path):
    path = tmp_path / "run.npz"
    for moment in 0, 10, 100:
        with subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=tmp_path) as process:
            while process.poll() is None and not (path.exists() and theory.load(path).t[-1] > moment):
                time.sleep(0.005)
            process.kill()
    assert theory.load(path).t[-1] < 1e3 or process.returncode != -signal.SIGKILL
    assert python("-c", SCRIPT).returncode == 0
    unbroken = solve_dmft(MODEL, temperature=lambda t: 0.5 * (t < 7), m0=1e-10, t_max=1e3)
    assert max(theory.load(path).difference(unbroken).values()) < 1e-12


def test_ctrl_c_keeps_every_finished_strip_and_the_same_call_goes_on(tmp_path, monkeypatch):
    keywords, advance, starts = {"temperature": cooling, "m0": 0.1, "t_max": 20}, stepper.advance, []

    def interrupted(problem, past, *rest):
        starts.append(past.end)
        if len(starts) == 6:
            raise KeyboardInterrupt
        return advance(problem, past, *rest)

    unbroken = solve_dmft(MODEL, **keywords)
    monkeypatch.setattr(stepper, "advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve_dmft(MODEL, **keywords, checkpoint=tmp_path / "run.npz")
    resumed = solve_dmft(MODEL, **keywords, checkpoint=tmp_path / "run.npz")
    assert starts[5] == starts[6] > 0
    assert max(resumed.difference(unbroken).values()) < 1e-12


def test_a_larger_t_max_extends_a_run_unless_it_needs_a_higher_order(tmp_path):
    model, path = MixedSpin({3: 0.5}), tmp_path / "run.npz"
    short = solve_dmft(model, t_max=10, checkpoint=path)
    longer = solve_dmft(model, t_max=100, checkpoint=path)
    np.testing.assert_array_equal(longer.t[: short.t.size], short.t)
    assert longer.energy(100) == pytest.approx(-1.13959635795, abs=1e-6)
    assert solve_dmft(model, t_max=50, checkpoint=path).energy(50) == longer.energy(50)
    longest = solve_dmft(model, t_max=4e4, checkpoint=path)
    assert longest.order.cell_nodes > longer.order.cell_nodes
    assert 10 not in longest.t
    assert theory.load(path).t[-1] == 4e4


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"model": MixedSpin({3: 0.5})}, "model"),
        ({"m0": -0.1}, "m0"),
        ({"tol": 1e-7}, "tol"),
        ({"temperature": 1.0}, "temperature"),
        ({"temperature": lambda t: math.exp(-t / 3.0001)}, "schedule"),
        ({"weights": {3: cooling}}, "weights"),
        ({"breakpoints": [0.5]}, "breakpoints"),
    ],
)
def test_a_file_from_other_settings_is_refused_and_left_alone(tmp_path, change, named):
    keywords = {"model": MODEL, "temperature": cooling, "m0": 0.1, "t_max": 1, "checkpoint": tmp_path / "run.npz"}
    solve_dmft(**keywords)
    before = keywords["checkpoint"].read_bytes()
    with pytest.raises(ValueError, match=f"holds a run with (an)?other {named}"):
        solve_dmft(**keywords | change | {"t_max": 2})
    assert keywords["checkpoint"].read_bytes() == before


@pytest.mark.parametrize(("at", "t_max"), [(700, 1e3), (45_000, 5e4)], ids=["one look", "many looks"])
def test_a_stored_run_is_probed_as_closely_as_a_new_one(tmp_path, at, t_max):
    keywords = {"model": MixedSpin({3: 0.5}), "t_max": t_max, "checkpoint": tmp_path / "run.npz"}
    stored = solve_dmft(**keywords, temperature=lambda t: 1.0)
    assert solve_dmft(**keywords, temperature=lambda t: 1.0).energy(t_max) == stored.energy(t_max)
    with pytest.raises(ValueError, match="another schedule"):
        solve_dmft(**keywords, temperature=lambda t: 1.0 + 2 * (at < t < at + 0.2))


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("Chapter 1")
    with pytest.raises(ValueError, match=r"thesis\.tex"):
        solve_dmft(MODEL, t_max=1, checkpoint=tmp_path / "thesis.tex")
    assert (tmp_path / "thesis.tex").read_text() == "Chapter 1"
