"""``python -m theory dmft`` with a mass, batches or a field."""

import csv

import numpy as np
import pytest

import theory
from theory.cli.main import main


@pytest.fixture
def columns(tmp_path, monkeypatch):
    monkeypatch.setattr("theory.runtime.io.output.Outputs.save_figure", lambda *_: None)  # most of the time

    def run(flags):
        assert main(["dmft", *flags.split(), "--jobs", "1", "--out", str(tmp_path)]) == 0
        rows = list(csv.DictReader((tmp_path / "dmft.csv").read_text().splitlines()))
        return {name: np.array([float(row[name]) for row in rows]) for name in rows[0] if name != "note"}

    return run


def test_a_field_raises_m_from_0_or_through_it(columns):
    found = columns("--mixture 2:1e-10 --signal 1:1 --m0 0 -0.5 --times 0 0.4 0.8 2")
    t, m0 = found["t"], found["m0"]
    m, before = (np.tanh(time + np.arctanh(m0)) for time in (t, t / 2))  # the field alone
    with np.errstate(all="ignore"):
        expected = {"m": m, "log_m": np.log(abs(m)), "exponent": np.log2(m / before)}
        expected["log_growth"] = np.where(m0 == 0, np.nan, np.log(abs(m / m0)))
    assert np.isnan(expected["exponent"]).sum() == 2  # at m = 0, and across it
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-4, err_msg=name)


def test_the_flags_of_the_optimizer_reach_the_solver(columns, tmp_path):
    found = columns("--mixture 3:0.5 --mass 0 2 --batch-fraction 0.5 --persistence 3 --times 0 0.5")
    run = theory.solve_dmft(theory.MixedSpin({3: 0.5}), mass=2, batch_fraction=0.5, persistence=3, t_max=0.5)
    assert found["mass"].tolist() == [0, 0, 2, 2]
    assert found["R_t_half"][::2].tolist() == [1, 0]
    assert found["mu"][-1] == run.mu(0.5) == theory.load(tmp_path / "dmft_mass_2.0.npz").mu(0.5)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--mass 1 -1", "mass must"),
        ("--batch-fraction 1 0.5", "persistence must"),
        ("--persistence 1", "would ignore it"),
        ("--mass 1 2 --batch-fraction 0.5 --persistence 1 2", "Only one"),
    ],
)
def test_bad_flags_of_the_optimizer_are_refused(flags, words, tmp_path, capsys):
    assert main(["dmft", "--mixture", "3:0.5", *flags.split(), "--out", str(tmp_path)]) == 2
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
