"""What every command promises."""

import os
import resource
import subprocess
import sysconfig
from pathlib import Path

import pytest

from phase_diagrams.cli import main as phase_diagrams
from simulate.cli.main import main as simulate
from theory.cli.main import main as theory

REPEATING = ["phase_diagrams", "theory dmft", "theory escape"]
REPEATING += [f"simulate {name}" for name in ("descend", "amp", "phase-retrieval", "qr", "cg", "spin-glass", "mnist")]
REPEATING += ["simulate recovery"]
COMMANDS = [*REPEATING, "theory", "theory complexity", "theory equations", "simulate", "simulate timings"]
OVERSIZED = [
    "phase_diagrams --points 100000",
    "theory dmft --snr 2 --deltap 1 --t-max 1e300",
    "theory equations --series 1000",
    "simulate descend --snr 2 --deltap 1 --N 2500 --method dense",
    "simulate descend --snr 2 --deltap 1 --N 1e10 --steps 3000 --temperature 0.1",
    "simulate descend --snr 2 --deltap 1 --N 1e10 --steps 100000",
    "simulate recovery --snr 2 --deltap 1 --max-steps 100000",
    "simulate amp --snr 2 --deltap 1 --trials 100000000",
    "simulate amp --snr 2 --deltap 1 --N 10 --steps 1000001 --trials 1 --jobs -1",
    "simulate phase-retrieval --N 20000",
    "simulate qr --N 15000",
    "simulate qr --N 2000 --ensemble QUE",
    "simulate qr --trials 100000000",
    "simulate cg --N 20000",
    "simulate spin-glass --N 2000",
    "simulate spin-glass --N 400 --fields 1000",
    "simulate mnist --data sample --hidden 10000000",
]


def call(command):
    package, *arguments = command.split()
    try:
        return {"phase_diagrams": phase_diagrams, "simulate": simulate, "theory": theory}[package](arguments)
    except SystemExit as exit:
        return exit.code


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_a_bad_flag_gets_one_line(command, capsys):
    assert call(f"{command} --help") == 0
    text = capsys.readouterr().out
    assert f"python -m {command}" in text.split("\nexample")[1]
    assert [flag in text for flag in ("--jobs", "--store", "--scheduler")] == [command in REPEATING] * 3
    assert call(f"{command} --no-such-flag") == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_oversized_requests_are_refused_under_a_cap_of_8_gb(python, tmp_path):
    script = (
        "import pkgutil, sys\n"
        "for package, *flags in map(str.split, sys.argv[1:]):\n"
        "    print(pkgutil.resolve_name(package + ('.cli:main' if '_' in package else '.cli.main:main'))(flags))"
    )
    done = python("-c", script, *OVERSIZED, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9,) * 2))
    assert done.stdout.split() == ["2"] * len(OVERSIZED), done.stderr
    assert len(done.stderr.splitlines()) == len(OVERSIZED)
    assert "does not fit in memory" not in done.stderr  # each was refused before it allocated anything
    assert not list(tmp_path.iterdir())


def test_a_descent_whose_theory_would_not_fit_is_refused_before_it_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("theory.runtime.jobs.capacity.free_memory", lambda: 1e9)
    assert call(f"simulate descend --snr 2 --deltap 1 --N 10 --steps 4000 --jobs -1 --out {tmp_path}") == 2
    assert "The theory of 4000 steps" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_console_script_draws_beside_a_shadowing_file_and_with_a_stale_display(tmp_path):
    for name in "theory", "simulate":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    script = Path(sysconfig.get_path("scripts"), "spiked-phase-diagrams")
    environment = os.environ | {"DISPLAY": "stale", "MPLBACKEND": "TkAgg"}
    subprocess.run([script, "--no-dmft"], cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert (tmp_path / "phase_diagram_p3.png").stat().st_size > 10_000


def test_drawing_changes_no_setting_of_matplotlib(tmp_path):
    import matplotlib

    before = matplotlib.rcParams.copy()
    (tmp_path / "times.txt").write_text("1\n2\n4\n")
    assert call(f"simulate timings {tmp_path}/times.txt --out {tmp_path}") == 0
    assert dict.items(matplotlib.rcParams) == dict.items(before)
