import csv

import pytest
from matplotlib.figure import Figure

import theory
from theory.cli.main import main


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_command_writes_the_state_and_both_scans(tmp_path, capsys):
    words = "equilibrium --mixture 3:0.5 --signal 1:-0.5 --temperature 0.3 --points 5 --max-temperature 2 --out"
    assert main([*words.split(), str(tmp_path)]) == 0
    assert "-0.82214556" in capsys.readouterr().out
    state, *rows = read(tmp_path / "equilibrium.csv")
    assert (state["phase"], float(state["m"])) == ("1 step", pytest.approx(-0.45096, abs=1e-5))
    lowest = min(float(row["free_energy"]) for row in rows if row["scan"] == "m")
    assert lowest == pytest.approx(-0.8221455659, abs=1e-10)
    assert [float(row["temperature"]) for row in rows if row["scan"] == "temperature"] == [0, 0.5, 1, 1.5, 2]
    assert float(read(tmp_path / "equilibrium_x.csv")[0]["chi"]) == pytest.approx(1.13217, abs=1e-5)
    assert theory.load(tmp_path / "equilibrium.npz").m == float(state["m"])
    assert min((tmp_path / f"equilibrium.{suffix}").stat().st_size for suffix in ("png", "pdf")) > 10_000


@pytest.mark.parametrize("flag", ["--m 2", "--temperature -1", "--points 2", "--max-temperature 0"])
def test_a_bad_flag_is_named_and_nothing_is_written(flag, tmp_path, capsys):
    assert main(["equilibrium", "--mixture", "3:1", *flag.split(), "--out", str(tmp_path)]) == 2
    assert f"{flag.split()[0][2:].replace('-', '_')} must" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_plots_show_each_step_and_each_phase():
    model = theory.MixedSpin({3: 0.5, 16: 1 / 32})
    assert len(set(theory.plot_parisi(theory.equilibrium(model), Figure().add_subplot()).lines[0].get_ydata())) == 2
    states = (theory.equilibrium(model, temperature) for temperature in (1, 0, 0.3))
    lines = theory.plot_free_energy(states, "temperature", Figure().add_subplot()).lines
    assert [line.get_label() for line in lines] == ["2 steps", "1 step", "replica symmetric"]


def test_the_plots_refuse_what_they_cannot_draw():
    state = theory.equilibrium(theory.MixedSpin({3: 0.5}))
    for name, arguments in ("states", (state, "m")), ("states", ([], "m")), ("against", ([state], "q")):
        with pytest.raises(ValueError, match=f"^{name} must"):
            theory.plot_free_energy(*arguments)
    with pytest.raises(ValueError, match=r"^state must"):
        theory.plot_parisi([state])
