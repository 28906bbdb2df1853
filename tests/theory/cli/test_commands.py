import csv
import shlex

import known_values
import pytest

import theory
from theory.cli import dmft
from theory.cli.formula import schedule
from theory.cli.main import main

COLUMNS = {"C(t,0)": "C_t_0", "C(t,t/2)": "C_t_half", "R(t,t/2)": "R_t_half"}


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command in an empty folder; returns its exit code and the rows of its CSV."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            code = main(shlex.split(line) + ["--jobs", "1"] * line.startswith(("dmft", "escape")))
        except SystemExit as stop:
            code = stop.code
        return code, [row for path in tmp_path.glob("*.csv") for row in csv.DictReader(path.read_text().splitlines())]

    return run


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("mirror_state", "--delta2 0.25 --deltap 1 --m0 -1e-1 --confirm"),
        ("cooling", "--p 4 --snr 2 --deltap 1 --m0 0.2 --temperature 'exp(-t/2)'"),
        ("tensor_annealing", "--snr 1.5 --deltap 0.5 --m0 0.05 --temperature 1 --annealing 5 2"),
        ("thermal_start", "--mixture 3:0.5 4:0.5 --start-temperature 0.9 --checkpoint kept.npz"),
        (
            "authors_annealing",
            "--snr 2 --deltap .5 --m0 1e-4 --temperature 1 --weights '3:1/201 if t<=1 else 1/(1+200*exp(-t/10))'",
        ),
    ],
)
def test_the_csv_reproduces_a_known_run(command, tmp_path, name, flags):
    known = known_values.DYNAMICS[name]["values"]
    code, rows = command(f"dmft {flags} --times " + " ".join(str(row["t"]) for row in known))
    assert code == 0
    for row, values in zip(rows, known, strict=True):
        for key in values.keys() - {"error"}:
            assert float(row[COLUMNS.get(key, key)]) == pytest.approx(values[key], abs=1e-5)
    assert theory.load(tmp_path / "dmft.npz").mu(known[-1]["t"]) == float(rows[-1]["mu"])
    assert (tmp_path / "dmft.png").stat().st_size > 10_000 < (tmp_path / "dmft.pdf").stat().st_size


def test_a_list_of_values_in_which_one_run_fails(command, tmp_path, monkeypatch, capsys):
    def solve(**keywords):
        if keywords["model"].snr == 2:
            raise theory.SolverError("No luck.")
        return theory.solve_dmft(**keywords)

    monkeypatch.setattr(dmft, "solve_dmft", solve)
    code, rows = command("dmft --snr 1 2 8 --deltap 1 --m0 0.1 --stop-at-m 0.5 --times 0 20")
    assert code == 1
    assert "1 of 3 runs failed" in capsys.readouterr().err
    assert [(row["snr"], row["mu"] == "nan", row["note"][:7]) for row in rows[1::2]] == [
        ("1.0", False, ""),
        ("2.0", True, "No luck"),
        ("8.0", True, "The run"),
    ]
    assert sorted(path.name for path in tmp_path.glob("*.npz")) == ["dmft_snr_1.0.npz", "dmft_snr_8.0.npz"]


def test_a_run_that_stops_leaves_its_valid_part(command, tmp_path, monkeypatch, capsys):
    def solve(checkpoint=None, **keywords):
        assert checkpoint in (None, str(tmp_path / "kept.npz"))  # a worker on a cluster is in another folder
        raise theory.SolverError("No luck.", theory.solve_dmft(**keywords | {"t_max": 1.5}))

    monkeypatch.setattr(dmft, "solve_dmft", solve)
    code, rows = command("dmft --snr 2 --deltap 1 --m0 0.1 --t-max 10 --checkpoint kept.npz --confirm")
    assert (code, "No luck" in capsys.readouterr().err) == (1, True)
    assert {(float(row["t"]) > 1.5, row["mu"] == "nan", row["note"]) for row in rows} == {
        (False, False, ""),
        (True, True, "No luck."),
    }
    by_time = {float(row["t"]): float(row["mu"]) for row in rows}
    assert (max(by_time), by_time[1.5]) == (10, theory.load(tmp_path / "dmft.npz").mu(1.5))
    assert (tmp_path / "dmft.png").exists()


@pytest.mark.slow
def test_the_escape_time_fit_lands_below_the_threshold(command, tmp_path, capsys):
    code, rows = command("escape --p 3 --deltap 1 --m0 1e-10")
    result = theory.load(tmp_path / "escape.npz")
    assert code == 0
    assert result.divergence == pytest.approx(1.96, abs=0.005)
    assert result.measured.snr == pytest.approx(2, abs=result.measured.error)
    assert [float(row["time"]) for row in rows] == result.times.tolist()
    assert f"diverges at snr = {result.divergence:.3f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("dmft --snr 2", "--deltap"),
        ("dmft --snr 2 --deltap 1 --mixture 3:1", "either"),
        ("dmft --snr 2 --deltap 1 --p 2", "p must"),
        ("dmft --delta2 0 --deltap 1", "delta2 must"),
        ("dmft --snr 2 --deltap 1 --m0 0.1 -1.5", "m0 must"),
        ("dmft --snr 2 --deltap 1 --temperature -1", "temperature must"),
        ("dmft --snr 2 --deltap 1 --temperature 1-t", "temperature at t"),
        ("dmft --snr 2 --deltap 1 --temperature 'open(1)'", "not 'open'"),
        ("dmft --snr 2 --deltap 1 --temperature 'exp(-t'", "neither"),
        ("dmft --snr 2 3 --deltap 1 2", "Only one"),
        ("dmft --mixture 3=1", "ORDER:VALUE"),
        ("dmft --mixture 3:1 --t-max 10 --times 20", "times must"),
        ("dmft --mixture 3:1 --stop-at-m 2", "stop_at_m must"),
        ("dmft --mixture 3:1 --tol small", "--tol"),
        ("complexity --deltap -1", "deltap must"),
        ("complexity --m0 2", "m0 must"),
        ("equations --snr 2", "--deltap"),
        ("equations --series -1", "order must"),
        ("escape --deltap 1 --m0 0", "m0 must"),
        ("escape --deltap 1 --snr 3 4", "snr must"),
    ],
)
def test_bad_arguments_get_one_line_and_exit_code_2(command, tmp_path, capsys, line, named):
    assert command(line)[0] == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert named in message
    assert not list(tmp_path.iterdir())


def test_formulas_are_arithmetic():
    assert schedule("1/4") == 0.25
    assert schedule("2^-t if 1 < t <= 3 else max(t, pi)")(2.0) == 0.25
    assert (
        theory.solve_dmft(
            theory.MixedSpin({2: 0.5}), temperature=schedule("1/(1 + exp(900 + t))"), t_max=1
        ).temperature_at(1)
        == 0
    )
    for text in "t.real", "__import__('os')", "[t][0]", "9^9^9^9":
        with pytest.raises(ValueError, match="formula"):
            schedule(text)


def test_the_complexity_command(tmp_path, capsys):
    assert main(["complexity", "--snr", "1.5", "2.3", "2.7", "--t-max", "100", "--out", str(tmp_path)]) == 0
    rows = csv.DictReader((tmp_path / "complexity.csv").read_text().splitlines())
    (row,) = (row for row in rows if (row["snr"], row["m"]) == ("2.3", "0.3"))
    assert float(row["minima"]) == pytest.approx(-0.00894575142438, abs=1e-12)
    assert "-1.56793" in capsys.readouterr().out
    assert (tmp_path / "complexity.png").exists()


def test_the_equations_command(tmp_path, capsys):
    assert main(["equations", "--out", str(tmp_path)]) == 0
    assert "marginality: Eq(chi**2*Q''(q), 1)" in capsys.readouterr().out
    assert r"\section*{Kac-Rice exponent}" in (tmp_path / "equations.tex").read_text()
    assert main(["equations", "--mixture", "2:0.5", "--series", "3", "--out", str(tmp_path)]) == 0
    assert "mu: (0, 2, 0, -4/3)" in capsys.readouterr().out  # 2 I₂(4t)/I₁(4t)


@pytest.mark.parametrize("flags", ["--t-max 1e-6 --m0 1", "--t-max 5 --infinitesimal", "--t-max 5 --m0 0 -0.1"])
def test_the_figure_copes_with_unusual_runs(command, flags):
    code, rows = command(f"dmft --snr 2 --deltap 1 {flags}")
    assert (code, float(rows[0]["C_t_0"])) == (0, 1)
