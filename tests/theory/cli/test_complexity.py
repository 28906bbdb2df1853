import csv

import pytest

from theory.cli.main import main


def test_a_count_is_printed_and_drawn_for_both_averages(tmp_path, capsys):
    line = "complexity --mixture 3:0.5 4:0.5 --kind stationary --m 0.3 --mu 6.05 --energy -1.67"
    assert main([*line.split(), "--out", str(tmp_path)]) == 0
    assert "-0.0386483" in capsys.readouterr().out
    rows = list(csv.DictReader((tmp_path / "complexity.csv").read_text().splitlines()))
    (row,) = (row for row in rows if (row["along"], row["m"]) == ("m", "0.3"))
    assert float(row["annealed"]) > float(row["quenched"]) == pytest.approx(-0.0386483098, abs=1e-9)
    assert {row["m"] for row in rows if row["along"] == "energy"} == {"0.3"}
    assert (tmp_path / "complexity.pdf").exists()


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("--mixture 3:1 --m0 0.1", "--m0 belongs"),
        ("--index 1 --t-max 5", "--t-max belongs"),
        ("--mixture 3:1 --snr 2", "either"),
        ("--signal 1:1", "either"),
        ("--snr 1 --delta2 1", "either"),
        ("--deltap 1 2", "one value"),
        ("--mixture 3:1 --energy -1.6 --mu 4", "mu must"),
        ("--mixture 3:1 --energy low", "--energy takes"),
        ("--energy 2:-1", "energy must"),
        ("--kind minima --index 2", "index must"),
        ("--m 1.5", "m must"),
    ],
)
def test_bad_flags_are_named(tmp_path, capsys, flags, named):
    assert main(["complexity", *flags.split(), "--out", str(tmp_path)]) == 2
    assert named in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
