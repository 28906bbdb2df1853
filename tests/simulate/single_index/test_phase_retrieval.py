import csv

import numpy as np
import pytest
from known_values import DISCRETE

from simulate import phase_retrieval
from simulate.cli.main import main
from simulate.phase_retrieval import Law, Loss


def test_the_thresholds_of_a_random_start():
    for case in DISCRETE["phase_retrieval"]:
        a0, alpha = case["parameters"]["a0"], case["values"]["alpha_bbp_at_random_start"]
        assert phase_retrieval.bbp_threshold(a0=a0) == pytest.approx(alpha, abs=1e-6)
        assert phase_retrieval.spectrum(Law.random_start(), alpha, a0=a0).strength == pytest.approx(1, abs=1e-5)
    assert phase_retrieval.bbp_threshold(
        Law(*np.random.default_rng(0).standard_normal((2, 200_000))), a0=0.1
    ) == pytest.approx(2.167, rel=0.03)


@pytest.mark.parametrize("a0", [None, 0.3])
def test_the_loss_has_its_derivatives(a0):
    loss, (h, y) = Loss(a0), np.random.default_rng(0).standard_normal((2, 20))
    for function, derivative in (loss.value, loss.slope), (loss.slope, loss.curvature):
        np.testing.assert_allclose(
            (function(h + 1e-6, y) - function(h - 1e-6, y)) / 2e-6, derivative(h, y), rtol=1e-6, atol=1e-7
        )


def test_a_real_hessian_has_the_predicted_outlier():
    runs = phase_retrieval.descend(400, 10, a0=1.0, steps=0, orthogonal=True, hessian=True, trials=8, seed=0)
    predicted = phase_retrieval.spectrum(Law.random_start(), 10, a0=1.0)
    pairs = (runs.lowest_overlap, predicted.outlier_overlap), (runs.eigenvalues[:, 0], predicted.outlier)
    for sample, value in pairs:
        assert abs(sample.mean() - value) < 4 * sample.std(ddof=1) / np.sqrt(8) < 0.15 * abs(value)
    assert runs.eigenvalues[:, 1].mean() == pytest.approx(predicted.lower_edge, rel=0.1)


@pytest.mark.parametrize("a0", [None, 0.1])
def test_descent_fails_with_few_samples_and_succeeds_with_many(a0):
    few, many = (phase_retrieval.descend(256, alpha, a0=a0, steps=2000, trials=3, seed=0) for alpha in (2, 10))
    assert (few.success, many.success) == (0, 1)


def test_the_command_finds_where_the_threshold_states_turn_unstable(tmp_path, capsys):
    flags = [
        "phase-retrieval",
        "--N",
        "96",
        "--alpha",
        "7",
        "16",
        "--trials",
        "3",
        "--steps",
        "1500",
        "--jobs",
        "1",
        "--out",
    ]
    assert main([*flags, str(tmp_path)]) == 0
    low, high = csv.DictReader((tmp_path / "phase_retrieval.csv").read_text().splitlines())
    assert float(low["strength"]) < 1 < float(high["strength"])
    assert 9 < float(capsys.readouterr().out.splitlines()[-2].split()[1]) < 13


def test_a_large_a0_is_the_plain_loss_on_a_slower_clock():
    # The bulk then ends at g = 1/4, where u → (3h² − y²)/a0 and α = 1/E[u (1 − y²)] = a0/2.
    assert phase_retrieval.bbp_threshold(a0=1e5) == pytest.approx(5e4, rel=1e-3)
    assert phase_retrieval.descend(64, 20, a0=1000, trials=2, seed=0).success == 1
    for call in phase_retrieval.bbp_threshold, lambda: phase_retrieval.spectrum(Law.random_start(), 10):
        with pytest.raises(ValueError, match="a0 must be given"):
            call()
    with pytest.raises(ValueError, match="law must"):
        phase_retrieval.bbp_threshold(0.01)


def test_a_scan_survives_end_points_that_fit_every_sample():
    scan = phase_retrieval.scan(32, [0.5, 12], steps=500, trials=2, seed=0)
    assert scan.success.tolist() == [0, 1]
    assert np.isnan(scan.strength).tolist() == [True, False]
