import csv

import pytest

from theory.cli.main import main

MODEL = ["recovery", "--snr", "6", "--deltap", "1", "--jobs", "1", "--t-max", "5"]


def test_the_command_writes_a_law_for_each_size(tmp_path, capsys):
    assert main([*MODEL, "--N", "1e4", "1e6", "--step", "0.1", "--out", str(tmp_path)]) == 0
    with (tmp_path / "recovery.csv").open() as file:
        at_two = [float(row["probability"]) for row in csv.DictReader(file) if float(row["t"]) == 2]
    assert 1 > at_two[0] > at_two[1] + 0.2  # the larger run is slower
    assert (tmp_path / "recovery.png").read_bytes().startswith(b"\x89PNG")
    assert "recovery.pdf" in capsys.readouterr().out


@pytest.mark.parametrize(("flags", "words"), [("--N 100", "N must be"), ("--N 1e4 --momentum 0.5", "needs --step")])
def test_bad_flags_are_refused(flags, words, tmp_path, capsys):
    assert main([*MODEL, *flags.split(), "--out", str(tmp_path)]) == 2
    assert words in capsys.readouterr().err
