import csv
import math
import os
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import xarray
from matplotlib.figure import Figure

import phase_diagrams
from phase_diagrams import calculation
from phase_diagrams.cli import main
from phase_diagrams.diagram import Point, Trials
from theory import SolverError, critical_snr
from theory.measure import threshold


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_main_job(python, tmp_path):
    done = python(
        "-m", "phase_diagrams", "--p", 3, "--points", 2, "--store", "kept", env=os.environ | {"DISPLAY": ":99"}
    )
    assert done.returncode == 0, done.stderr
    assert "phase_diagram_p3.pdf" in done.stdout
    assert (tmp_path / "phase_diagram_p3.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "phase_diagram_p3.pdf").read_bytes().startswith(b"%PDF")
    rows = rows_of(tmp_path / "phase_diagram_p3.csv")
    assert list(rows[0])[:6] == ["line", "method", "temperature", "deltap", "snr", "error"]
    for line, factor in (
        ("gradient_flow", lambda b: 0.5 + math.sqrt(0.25 + 2 * b)),
        ("langevin", lambda b: max(1, math.sqrt(2 * b))),
    ):
        on_line = [row for row in rows if row["line"] == line]
        assert [row["method"] for row in on_line].count("dmft") == 2
        for row in on_line:
            assert abs(float(row["snr"]) - factor(1 / float(row["deltap"]))) < float(row["error"]) + 1e-12

    resumed = phase_diagrams.compute(p=3, points=2, store=tmp_path / "kept")
    resumed.to_csv(tmp_path / "again.csv")
    assert rows_of(tmp_path / "again.csv") == rows


@pytest.mark.parametrize("p", [3, 4, 8])
def test_the_figure_shows_each_region_where_it_is(p):
    before = dict(matplotlib.rcParams)
    diagram, ax = phase_diagrams.compute(p=p, dmft=False), Figure().add_subplot()
    assert diagram.plot(ax) is ax
    assert dict(matplotlib.rcParams) == before

    def regions_at(deltap, snr):
        inside = [c for c in ax.collections if any(path.contains_point((deltap, snr)) for path in c.get_paths())]
        return {region.get_label().replace("\n", " ") for region in inside}

    low, high = diagram.deltap[0] * 1.1, diagram.deltap[1] / 1.1
    flow, langevin = (critical_snr(line, p, low) for line in ("gradient_flow", "langevin"))
    assert regions_at(low, 0.9) == {"hard"}
    assert regions_at(high, 0.9) == {"impossible"}
    assert regions_at(low, 1.01 * flow) == {"easy"}
    assert regions_at(low, 1.01 * langevin) == {"easy, but not for gradient flow"}
    assert regions_at(low, 0.99 * langevin) == {"easy, but neither for gradient flow nor for Langevin"}
    (line,) = (line for line in ax.lines if line.get_label() == "maximum likelihood")
    np.testing.assert_array_equal(line.get_ydata()[::9], critical_snr("maximum_likelihood", p, line.get_xdata()[::9]))
    assert ("hybrid-hard" in regions_at(low, 1.005)) == (p > 3)
    assert ("re-entrant window of Langevin" in regions_at({3: 0.4, 4: 0.4, 8: 0.1}[p], 1.1)) == (p > 3)


def test_a_diagram_comes_back_whole(tmp_path):
    diagram = phase_diagrams.compute(p=5, deltap=(0.1, 1), temperature=[0.5, 0, 1.2], dmft=False)
    diagram.save(tmp_path / "diagram.npz")
    loaded = phase_diagrams.load(tmp_path / "diagram.npz")
    assert (loaded.p, loaded.deltap, loaded.temperatures, repr(loaded)) == (5, (0.1, 1), (0.5, 1.2), repr(diagram))
    curve = loaded.curve("langevin", 1.2)
    np.testing.assert_array_equal(curve.snr, critical_snr("langevin", 5, curve.deltap, temperature=1.2))


@pytest.mark.parametrize(("error", "code"), [(SolverError, 1), (threshold.Declined, 0)])
def test_a_point_without_a_value_keeps_its_place_and_its_reason(tmp_path, monkeypatch, capsys, error, code):
    def fail(*_, **__):
        raise error("No luck.")

    monkeypatch.setattr(calculation, "measure_threshold", fail)
    assert main(["--p", "4", "--jobs", "1", "--out", str(tmp_path)]) == code
    measured = [row for row in rows_of(tmp_path / "phase_diagram_p4.csv") if row["method"] == "dmft"]
    assert [(row["snr"], row["note"]) for row in measured] == [("nan", "No luck.")] * 12
    assert "No luck." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--p 2", "p must"),
        ("--p three", "--p"),
        ("--deltap 0 1", "deltap"),
        ("--deltap -1e-3 1", "deltap"),
        ("--deltap 2 1", "deltap"),
        ("--deltap nan 1", "deltap"),
        ("--temperature 1 -1", "temperature"),
        ("--temperature nan", "temperature"),
        ("--jobs 0", "--jobs"),
        ("--out file/below", "--out"),
        ("--store file", "store"),
    ],
)
def test_bad_arguments_get_one_line_and_exit_code_2(python, tmp_path, arguments, named):
    (tmp_path / "file").touch()
    done = python("-m", "phase_diagrams", *arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert named in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_slow_growth_lies_between_amp_and_gradient_flow(tmp_path):
    diagram = phase_diagrams.compute(p=3, temperature=0, dmft=False, slow_growth=100, points=1)
    diagram.to_csv(tmp_path / "diagram.csv")
    (row,) = (row for row in rows_of(tmp_path / "diagram.csv") if row["line"] == "slow_growth")
    assert 1 < float(row["snr"]) < critical_snr("gradient_flow", 3, float(row["deltap"]))
    assert "t = 100" in row["note"]
    assert any(
        "slow growth at $t = 100$" in text.get_text()
        for text in diagram.plot(Figure().add_subplot()).get_legend().texts
    )


def test_finite_runs_recover_above_the_line_and_fail_below_it(tmp_path, capsys):
    assert main(["--no-dmft", "--simulate", "--points", "1", "--jobs", "1", "--out", str(tmp_path)]) == 0
    rows = [row for row in rows_of(tmp_path / "phase_diagram_p3.csv") if row["method"] == "simulation"]
    ratios = [float(row["snr"]) / critical_snr("gradient_flow", 3, float(row["deltap"])) for row in rows]
    clear = [
        (ratio > 1, float(row["recovered"])) for ratio, row in zip(ratios, rows, strict=True) if abs(ratio - 1) > 0.3
    ]
    assert clear == [(False, 0), (False, 0), (True, 1), (True, 1)]
    assert "N = 1e+06, uniform start, t = " in capsys.readouterr().out


def test_the_tables_hold_the_rows_of_the_csv(tmp_path):
    stored = phase_diagrams.load(Path(__file__).parents[1] / "references" / "format_1" / "diagram.npz")
    declined = Point(line="langevin", temperature=1.0, deltap=0.4, status="declined", note="Δₚ is at the nose.")
    trials = Trials(deltap=1.0, snr=4.0, recovered=1.0, m=0.88, N=10**6, m0=0.004, t=25.2)
    assert "maximum likelihood" not in [line.get_label() for line in stored.plot(Figure().add_subplot()).lines]
    for diagram in stored, replace(stored, points=(declined,), trials=(trials,)):
        diagram.to_csv(tmp_path / "diagram.csv")
        diagram.to_xarray().to_netcdf(tmp_path / "diagram.nc", engine="scipy")
        rows, table = rows_of(tmp_path / "diagram.csv"), diagram.to_pandas()
        data = xarray.load_dataset(tmp_path / "diagram.nc", engine="scipy")
        assert (list(table), data.attrs["p"]) == (["point", *rows[0]], 3)
        for name in rows[0]:
            cells = [row[name] if name in ("line", "method", "note") else float(row[name] or "nan") for row in rows]
            np.testing.assert_equal(table[name].tolist(), cells)
            np.testing.assert_equal(data[name].values.tolist(), cells)


def test_what_would_be_ignored_is_refused():
    diagram = phase_diagrams.compute(p=4, deltap=(1, 2), temperature=0.5, dmft=False)
    assert diagram.curve("gradient_flow", 0) is diagram.curve("gradient_flow")
    for words, call in {
        "points must": lambda: phase_diagrams.compute(dmft=False, points=3),
        "dmft must": lambda: phase_diagrams.compute(dmft="no"),
        "temperature must be left out": lambda: diagram.curve("amp", 0.5),
        "temperature must be 0": lambda: diagram.curve("gradient_flow", 0.5),
        "at temperature 0;": lambda: diagram.curve("langevin", 0),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()
