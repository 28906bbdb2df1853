import pytest

from theory.cli.main import main


@pytest.mark.parametrize("flag", ["--temperature", "--m0", "--start-temperature"])
def test_a_setting_of_the_series_needs_a_series(flag, tmp_path, capsys):
    assert main(["equations", flag, "0.7", "--out", str(tmp_path)]) == 2
    assert f"Give --series, or leave out {flag}" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("flags", "energy"), [("--thermal-start", "-1/(2*T_0)"), ("--start-temperature 2", "-1/4")])
def test_a_thermal_start_has_the_energy_of_the_paramagnet(flags, energy, tmp_path, capsys):
    assert main(["equations", "--mixture", "3:0.5", "--series", "0", *flags.split(), "--out", str(tmp_path)]) == 0
    assert f"energy: ({energy},)" in capsys.readouterr().out


def test_a_flag_of_the_optimizer_takes_a_number_or_stays_a_symbol(tmp_path, capsys):
    flags = "--mixture 3:0.5 --signal 1:0.5 --mass --batch-fraction 0.25 --persistence --series 2"
    assert main(["equations", *flags.split(), "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "m: (0, 0, 1/(4*M))" in printed  # h t²/2M
    assert "kinetic: (0, 0, 25/(4*M))" in printed  # [h² + Q′(1)/b] t²/M
    assert "Stationary limit" not in printed
    tex = (tmp_path / "equations.tex").read_text()
    assert (tex.count(r"\tau"), tex.count(r"\text{kinetic:}")) == (1, 2)
