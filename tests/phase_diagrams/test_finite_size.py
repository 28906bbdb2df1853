import csv

import pytest

import phase_diagrams
import theory
from phase_diagrams.cli import main


def test_the_line_at_finite_size_has_the_chance_that_it_names(tmp_path):
    flags = "--p 4 --no-dmft --temperature 0 --points 1 --N 1e3 --time 0.05 --probability 0.02 --jobs 1"
    assert main([*flags.split(), "--out", str(tmp_path)]) == 0
    with (tmp_path / "phase_diagram_p4.csv").open() as file:
        (row,) = (row for row in csv.DictReader(file) if row["line"] == "recovery")
    assert (row["N"], row["t"], row["probability"]) == ("1000", "0.05", "0.02")
    model = theory.SpikedMatrixTensor.from_snr(4, snr=float(row["snr"]), deltap=float(row["deltap"]))
    assert theory.recovery(model, N=1000, t_max=0.05).probability(0.05) == pytest.approx(0.02, abs=0.005)


@pytest.mark.parametrize(
    ("words", "keywords"),
    [("need N", {"time": 10}), ("N must be at least", {"N": 100}), ("probability must", {"N": 1e4, "probability": 2})],
)
def test_a_bad_budget_is_refused(words, keywords):
    with pytest.raises(ValueError, match=words):
        phase_diagrams.compute(**keywords)
