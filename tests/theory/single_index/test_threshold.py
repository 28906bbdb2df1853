import csv

import numpy as np
import pytest

import theory
from theory.cli.main import main
from theory.single_index import threshold
from theory.single_index.growth import perturbation
from theory.single_index.hessian import Law, spectrum


def test_the_perturbation_becomes_the_outlier_of_the_hessian():
    # Far above the threshold the flow hardly moves the outlier's overlap, so that of a random start is close.
    found = perturbation(theory.PhaseRetrieval(40, a0=1), np.array([0, 0.1]), pairs=2**13, seed=0, number=0)
    start = spectrum(Law.random_start(), 40, a0=1)
    assert found["strength"][0] == pytest.approx(start.strength, rel=0.05)
    assert found["overlap"].tolist() == pytest.approx([1, start.outlier_overlap], abs=0.06)
    assert found["growth"][1] > 5
    below = perturbation(theory.PhaseRetrieval(3, a0=1), np.array([2.0]), pairs=2**11, seed=0, number=0)
    assert below["overlap"][0] < 0.1


@pytest.fixture
def known_threshold(monkeypatch):
    """Runs with a threshold of 5 − 1/t^(2/3), and noise."""

    def made_up(model, times, pairs, seed, number):
        lead = model.alpha - 5 + times ** (-2 / 3)
        odds = np.maximum(lead + np.random.default_rng([seed, number]).normal(0, 0.03), 0)
        return {"growth": lead * times, "overlap": odds / (1 + odds), "strength": 1 + lead / 5}

    monkeypatch.setattr(threshold, "perturbation", made_up)


@pytest.mark.usefixtures("known_threshold")
@pytest.mark.parametrize("seed", range(3))
def test_the_extrapolation_finds_a_known_threshold(seed):
    found = theory.critical_alpha(0.01, seed=seed)
    assert abs(found.alpha - 5) < found.error < 0.2
    assert found.hessian == pytest.approx(5)
    np.testing.assert_allclose(found.hessian_drift, 5 - found.t ** (-2 / 3))
    assert found.random_start == pytest.approx(2.851, abs=1e-3)


@pytest.mark.usefixtures("known_threshold")
def test_the_command_leaves_the_plain_loss_without_a_value(tmp_path):
    assert main(["critical-alpha", "--a0", "1", "plain", "--jobs", "1", "--out", str(tmp_path)]) == 0
    sharp, plain = csv.DictReader((tmp_path / "critical_alpha.csv").read_text().splitlines())
    assert float(sharp["alpha"]) == pytest.approx(5, abs=0.2)
    assert (plain["a0"], plain["alpha"], plain["hessian"]) == ("plain", "nan", "nan")
    assert "plain,2.0,4." in (tmp_path / "critical_alpha_drift.csv").read_text()


@pytest.mark.parametrize("keywords", [{"a0": 1e-5}, {"a0": "1"}, {"samples": 100}, {"seed": -1}])
def test_a_bad_argument_is_named(keywords):
    with pytest.raises(ValueError, match=f"^{next(iter(keywords))} must"):
        theory.critical_alpha(**keywords)
