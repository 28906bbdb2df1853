import csv
from dataclasses import replace

import numpy as np
import pytest

from simulate import phase_retrieval
from simulate.cli.main import main
from simulate.phase_retrieval import Law
from simulate.plots.phase_retrieval import plot_scans


def test_a_law_carries_its_loss():
    run = phase_retrieval.descend(64, 8, a0=0.1, orthogonal=True, hessian=True, seed=0)
    law, bare = run.law(0), Law(run.y[0], run.h[0])
    found = phase_retrieval.spectrum(law, alpha=8)
    assert found == phase_retrieval.spectrum(law) == phase_retrieval.spectrum(law, 8, a0=0.1)
    assert found == phase_retrieval.spectrum(bare, 8, a0=0.1)
    assert found.lower_edge == pytest.approx(run.eigenvalues[0, 1], abs=0.02 * np.ptp(run.eigenvalues))
    threshold = phase_retrieval.bbp_threshold(law)
    assert threshold == phase_retrieval.bbp_threshold(bare, a0=0.1)
    assert phase_retrieval.spectrum(replace(law, alpha=None), threshold).strength == pytest.approx(1)


@pytest.mark.parametrize("a0", [None, 0.1])
def test_settings_that_contradict_a_law_are_refused(a0):
    run = phase_retrieval.descend(16, 2.3, a0=a0, steps=0, seed=0)
    law = run.law(0)
    assert (phase_retrieval.spectrum(law, 2.3).alpha, law.m) == (37 / 16, run.m[0])
    for call in phase_retrieval.spectrum, phase_retrieval.bbp_threshold:
        with pytest.raises(ValueError, match="a0 = 1 contradicts"):
            call(law, a0=1)
    with pytest.raises(ValueError, match=r"alpha = 2\.35 contradicts"):
        phase_retrieval.spectrum(law, 2.35)


@pytest.mark.parametrize("keywords", [{"orthogonal": "no"}, {"hessian": 1}, {"step": 0.1, "steps": 0}])
def test_a_bad_or_idle_argument_is_named(keywords):
    with pytest.raises(ValueError, match=f"^{next(iter(keywords))} "):
        phase_retrieval.descend(8, 2, **keywords)


def test_one_figure_shows_one_loss():
    with pytest.raises(ValueError, match="same a0"):
        plot_scans([phase_retrieval.scan(8, [2], a0=a0, steps=1, trials=2, seed=0) for a0 in (None, 1)])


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
    assert phase_retrieval.descend(64, 20, a0=1000, trials=2, seed=0).success == 1


def test_a_scan_survives_end_points_that_fit_every_sample():
    scan = phase_retrieval.scan(32, [0.5, 12], steps=500, trials=2, seed=0)
    assert scan.success.tolist() == [0, 1]
    assert np.isnan(scan.strength).tolist() == [True, False]
