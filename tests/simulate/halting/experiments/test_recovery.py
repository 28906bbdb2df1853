import csv
import math
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import simulate
from simulate import halting
from simulate.cli.main import main
from simulate.halting.prediction import largest_gap, predicted_law
from theory import Batches, MixedSpin, Optimizer, SolverError, SpikedMatrixTensor

MODEL = SpikedMatrixTensor.from_snr(3, snr=6, deltap=1.0)


@pytest.fixture(scope="module")
def sample():
    return halting.recovery(MODEL, Optimizer(0.1, momentum=0.5), N=10**6, trials=100, seed=0)


@pytest.mark.parametrize(
    ("optimizer", "N"),
    [
        (Optimizer(0.1), 10**4),
        (Optimizer(lambda t: 0.02 + 0.001 * t, temperature=0.2, constraint="soft", stiffness=3), 1000),
        (Optimizer(0.05, batches=Batches("fresh", fraction=0.5)), 20),
    ],
)
def test_the_times_are_those_of_whole_descents_and_survive_a_file(optimizer, N, tmp_path):
    levels, keywords = [0.3, 0.01, 0.6, 0.999], {"N": N, "trials": 4, "seed": 1}
    halting.recovery(MODEL, optimizer, level=levels, max_steps=40, store=tmp_path, **keywords).save(tmp_path / "a.npz")
    result, runs = halting.load(tmp_path / "a.npz"), simulate.descend(MODEL, optimizer, steps=40, **keywords)
    expected = np.transpose([runs.time_to(level) for level in levels])
    np.testing.assert_allclose(result.times, np.where(np.isinf(expected), np.nan, expected), rtol=1e-9)
    assert result.unhalted[0] < result.unhalted[-1] == 4
    assert (result.settings["model"], result.to_xarray().attrs["N"]) == (MODEL, N)


def test_a_store_tells_models_and_schedules_apart(tmp_path):
    cases = (MODEL, lambda t: 0.1), (MODEL, lambda t: 0.05), (replace(MODEL, delta2=0.1), lambda t: 0.05)
    keywords = {"N": 10**4, "trials": 1, "seed": 0, "max_steps": 99, "store": tmp_path}
    assert len({halting.recovery(model, Optimizer(step), **keywords).mean for model, step in cases}) == 3


def test_the_times_follow_their_own_law_and_no_other(sample):
    assert largest_gap(sample, predicted_law(sample)) < 0.163  # the 1% level of Kolmogorov and Smirnov
    assert largest_gap(sample, predicted_law(replace(sample, settings={**sample.settings, "N": 10**7}))) > 0.163
    assert np.mean(sample.accuracy < 0) == pytest.approx(0.5, abs=0.15)


def test_the_histogram_and_the_curve_hold_the_share_that_recovers(sample):
    half = replace(sample, times=np.where(sample.accuracy > 0, sample.times, np.nan))
    ax = halting.plot_recovery([sample, half], Figure().add_subplot(), laws=[predicted_law(sample), None])
    areas = [bars.get_data().values @ np.diff(bars.get_data().edges) for bars in ax.patches]
    assert areas == pytest.approx([1, np.mean(sample.accuracy > 0)])
    assert np.trapezoid(*ax.lines[0].get_data()[::-1]) == pytest.approx(1, abs=0.04)
    with pytest.raises(ValueError, match="must come from"):
        halting.plot_recovery(halting.HaltingTimes.measured([1, 2]))


@pytest.mark.parametrize(("p", "temperature"), [(3, 0), (3, 0.1), (4, 0), (6, 0.1)])
def test_the_default_wait_is_one_that_a_lazy_run_serves(p, temperature):
    model = MixedSpin({p: 0.2}, signal={1: 5.0})
    result = halting.recovery(model, Optimizer(0.05, temperature=temperature), N=10**8, trials=1, seed=0)
    assert result.mean == pytest.approx(math.atanh(0.5) / 5, rel=0.15)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"level": 1}, "level must"),
        ({"level": []}, "level must"),
        ({"level": [[0.5]]}, "level must"),
        ({"N": 2}, "N must"),
        ({"model": simulate.Instance.sample(MODEL, 5)}, "model must"),
        ({"max_steps": 10**5}, "limit of 8 GB"),
        ({"store": "unused"}, "seed"),
    ],
)
def test_refusals(keywords, words):
    with pytest.raises(ValueError, match=words):
        halting.recovery(**{"model": MODEL, "optimizer": Optimizer(0.1), "N": 10**8} | keywords)


def test_a_step_that_is_too_long_is_an_error():
    with pytest.raises(SolverError, match="try a step below"):
        halting.recovery(MODEL, Optimizer(2.0), N=10**12, trials=1, seed=0)


def test_the_command_compares_sizes_and_optimizers_and_goes_on_without_a_law(tmp_path, capsys):
    flags = ["recovery", "--snr", "6", "--deltap", "1", "--trials", "6", "--jobs", "1", "--out", str(tmp_path)]
    assert main([*flags, "--N", "30", "1e5"]) == 0
    rows = list(csv.DictReader((tmp_path / "recovery_times.csv").read_text().splitlines()))
    assert [float(row["mean"]) for row in rows] == [one.mean for one in simulate.load(tmp_path / "recovery_times.npz")]
    assert [float(row["gap_to_theory"] or "nan") < 1 for row in rows] == [False, True] * 2
    printed = capsys.readouterr().out
    assert [printed.count(words) for words in ("Across N", "Across optimizers", "No predicted law")] == [2, 2, 2]
    assert main([*flags, "--momentum", "0", "--nesterov"]) == 2
