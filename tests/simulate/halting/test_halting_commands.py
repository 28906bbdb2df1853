import csv
import io
import os
import sys
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import simulate
from simulate import halting
from simulate.cli.main import main
from theory.runtime.io.tables import table


def test_the_command_prints_the_moments_and_keeps_names_as_text(tmp_path, capsys):
    times, paths = (
        np.random.default_rng(0).gumbel(5, 1, 500),
        [tmp_path / name for name in ("=1+1 $_{a$.txt", "_b.txt")],
    )
    for path in paths:
        np.savetxt(path, times)
    assert main(["timings", *map(str, paths), "--out", str(tmp_path)]) == 0
    printed = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines() if line)
    expected = {
        "n": 500,
        "mean": times.mean(),
        "sd": times.std(),
        "skewness": stats.skew(times),
        "kurtosis": stats.kurtosis(times) + 3,
    }
    assert {name: float(printed[name]) for name in expected} == pytest.approx(expected, rel=1e-5)
    assert (tmp_path / "timings_analysis.csv").read_text().splitlines()[1].startswith("'=1+1 $_{a$.txt,")
    assert main(["timings", str(tmp_path / "absent.txt"), "--out", str(tmp_path)]) == 2


def test_the_command_tells_a_position_from_a_name_that_is_a_number(tmp_path, capsys):
    (path := tmp_path / "sizes.csv").write_text("trial,3,200\n0,1,10\n1,2,30\n2,6,20\n")
    for column, name in ("3", "200"), ("name=3", "3"):
        assert main(["timings", str(path), "--column", column, "--out", str(tmp_path)]) == 0
        assert f"File sizes.csv, {name}\n" in capsys.readouterr().out


def test_the_commands_suit_the_step_to_the_batch_and_name_the_eps_that_was_given(tmp_path, capsys, monkeypatch):
    assert main(["qr", "--eps", "1e-200", "--out", str(tmp_path)]) == 2
    assert "1e-200" in capsys.readouterr().err
    steps = []
    monkeypatch.setattr("simulate.cli.halting._run", lambda run, arguments, groups, *rest: steps.append(list(groups)))
    for size in "1", "10":
        main(["mnist", "--data", "sample", "--batch-size", size])
    assert steps == [["step 0.02"], ["step 0.02", "step 0.2"]]


@pytest.mark.parametrize(
    "flags",
    [
        "qr --N 20 --ensemble BE QUE",
        "cg --N 20 --M 30 --eps 1e-3 1e-6",
        "spin-glass --N 12 --step 0.1 --fields 2 --stop energy_change",
        "mnist --data sample --step 0.2 --eps 0.7 0.1",
    ],
)
def test_an_experiments_command_writes_what_it_prints(flags, tmp_path, capsys):
    assert main([*flags.split(), "--trials", "60", "--jobs", "1", "--out", str(tmp_path)]) == 0
    stem = tmp_path / flags.split()[0].replace("-", "_")
    first, rows = (
        simulate.load(f"{stem}.npz")[0],
        list(csv.DictReader(stem.with_suffix(".csv").read_text().splitlines())),
    )
    assert [float(row["mean"]) for row in rows if row["label"] == first.label] == first.mean.tolist()
    assert "kurtosis" in capsys.readouterr().out
    assert stem.with_suffix(".png").stat().st_size > 10_000


def test_the_commands_tolerances_for_sgd_follow_the_batch_and_the_step(monkeypatch):
    found = []
    monkeypatch.setattr("simulate.cli.halting._run", lambda run, arguments, groups, *rest: found.append(rest[:2]))
    for flags in "--batch-size 1", "--batch-size 50", "--batch-size 50 --step 0.2 0.002":
        main(["mnist", "--data", "sample", *flags.split()])
    assert found == [([0.03, 0.01, 0.005], 0.03), ([0.005, 0.0025], 0.005), ([0.0005, 0.00025], 0.0005)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse a file name that is not UTF-8")
def test_any_name_of_a_file_column_or_group_reaches_every_output(tmp_path, monkeypatch):
    paths = [tmp_path / name for name in (os.fsdecode(b"caf\xe9.csv"), "計測.csv")]
    for path in paths:
        path.write_bytes("組,時間\n甲,1\n甲,3\n".encode() + b"\xe4,2\n\xf6,5\n\xe4,4\n\xf6,7\n")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    with warnings.catch_warnings(action="error"):
        assert main(["timings", *map(str, paths), "--by", "組", "--out", str(tmp_path)]) == 0
    rows = list(csv.DictReader((tmp_path / "timings_analysis.csv").read_text(encoding="utf-8").splitlines()))
    labels = [f"{name}.csv, 組 = {group}" for name in (r"caf\udce9", "計測") for group in ("甲", r"\xe4", r"\xf6")]
    assert [(row["file"], row["column"], float(row["mean"])) for row in rows] == [
        (label, "時間", mean) for label, mean in zip(labels, [2, 3, 6] * 2, strict=True)
    ]
    assert rb"File \u8a08\u6e2c.csv" in sys.stdout.buffer.getvalue()


def test_labels_are_drawn_as_text_and_tell_the_samples_apart():
    names = ["計測", "時間", "caf\udce9", "$x_{$", "_a", "a\tb\0", "Ωж é", "long " * 40, "same", "same", ""]
    figure = Figure(layout="constrained")
    with warnings.catch_warnings(action="error"):
        ax = halting.plot_fluctuations([halting.HaltingTimes.measured([1, 2], x) for x in names], figure.add_subplot())
        figure.savefig(io.BytesIO(), format="pdf")
    shown = [text.get_text() for text in ax.get_legend().get_texts()]
    assert len(set(shown)) == len(names)
    assert (shown[0], shown[6]) == (r"1: \u8a08\u6e2c", "7: Ωж é")


def test_a_character_is_drawn_if_any_font_of_the_users_has_it():
    sample, found = halting.HaltingTimes.measured([1, 2], "ᶁ"), []  # STIX has this letter
    for families in ["cmr10"], ["cmr10", "STIXGeneral"]:
        with matplotlib.rc_context({"font.family": families, "axes.formatter.use_mathtext": True}):
            found += halting.plot_fluctuations(sample, Figure().add_subplot()).get_legend_handles_labels()[1]
    assert found == [r"\u1d81", "ᶁ"]


def test_a_table_keeps_its_columns_under_wide_and_control_characters():
    assert table(("計測", "n"), [("a\nb", 1), ("abc", 2)]).splitlines() == ["計測  n", r"a\nb  1", "abc   2"]
