import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import simulate
from simulate import halting
from simulate.halting import HaltingTimes
from simulate.halting.statistics.curves import CURVES
from simulate.plots.halting import histogram

SMALL = {
    "qr": (partial(halting.qr, 25, "GUE"), [1e-8, 1e-2, 1e-5]),
    "cg": (partial(halting.cg, 20, 30, "LUE"), [1e-8, 1e-2, 1e-5]),
    "glass": (partial(halting.spin_glass, 15, "uniform", step=0.1), [1e-7, 0.7, 0.01]),
    "fields": (partial(halting.spin_glass, 15, fields=2, step=0.1), [1e-6, 0.7, 0.01]),
    "sgd": (partial(halting.mnist, data="sample", batch_size=2), [0.005, 0.1, 0.03]),
}


@pytest.mark.parametrize("name", SMALL)
def test_a_time_depends_only_on_its_seed_trial_and_tolerance(name, tmp_path):
    experiment, eps = SMALL[name]
    together = experiment(eps=eps, trials=8)
    assert together.times.shape == together.accuracy.shape == together.fluctuations.shape == (8, 3)
    for n, one in enumerate(eps):
        np.testing.assert_array_equal(experiment(eps=one, trials=5, seed=together.seed).times, together.times[:5, n])
    together.save(tmp_path / "times.npz")
    loaded = simulate.load(tmp_path / "times.npz")
    np.testing.assert_array_equal(loaded.times, together.times)
    assert (loaded.settings, loaded.seed, repr(loaded)) == (together.settings, together.seed, repr(together))


@given(st.lists(st.integers(0, 10**6), min_size=3, unique=True), st.integers(0, 5), st.floats(1e-6, 1e6))
def test_moments_are_scipys_and_leave_out_unhalted_runs(integers, unhalted, unit):
    times = unit * np.array(integers, float)
    sample = HaltingTimes.measured(np.append([np.nan] * unhalted, times))
    expected = times.mean(), times.std(), stats.skew(times), stats.kurtosis(times, fisher=False)
    assert (sample.mean, sample.sd, sample.skewness, sample.kurtosis) == pytest.approx(expected, rel=1e-7, abs=1e-7)
    assert sample.unhalted == unhalted == np.isnan(sample.fluctuations).sum()


def test_bootstrap_errors_are_those_of_a_normal_sample():
    n = 20_000
    found = HaltingTimes.measured(np.random.default_rng(0).normal(50, 2, n)).moments()[0]
    assert found[3::2] == pytest.approx(np.sqrt(np.array([4, 2, 6, 24]) / n), rel=0.15)


def test_unhalted_runs_are_counted_and_block_a_verdict():
    free, capped = (halting.qr(20, eps=[1e-4, 1e-10], trials=200, seed=0, max_steps=cap) for cap in (None, 30))
    np.testing.assert_array_equal(capped.times, np.where(free.times <= 30, free.times, np.nan))
    assert capped.mean[1] == pytest.approx(free.times[free.times[:, 1] <= 30, 1].mean())
    assert "did not halt" in halting.moment_test(capped).reason
    unstable = halting.spin_glass(40, step=0.5, trials=3, max_steps=300)
    assert unstable.unhalted == 3
    assert math.isnan(unstable.mean)
    assert "unhalted" in repr(unstable)


@pytest.mark.slow
def test_the_moment_test_accepts_cg_in_the_scaling_region_and_rejects_it_at_m_equal_n():
    def verdict(M, **trials):
        return halting.moment_test(halting.cg(500, M, name, trials=n, seed=0) for name, n in trials.items()).verdict

    assert verdict(544, LOE=2000, LUE=2000, PBE=600) == "universal"
    assert verdict(500, LOE=150, LUE=100) == "not universal"


def test_the_moment_test_knows_laws_apart_and_says_when_it_cannot():
    rng = np.random.default_rng(0)

    def verdict(size, *shapes):
        return halting.moment_test(
            [HaltingTimes.measured(rng.gamma(k, 1 + n, size)) for n, k in enumerate(shapes)]
        ).verdict

    assert [verdict(5000, 8, 8, 8), verdict(5000, 2, 30), verdict(60, 8, 8)] == [
        "universal",
        "not universal",
        "undecided",
    ]


def test_a_sample_that_misses_the_tail_is_not_taken_for_another_law():
    """Its own bootstrap gives such a sample small errors, and lower moments than a larger sample has."""
    rng = np.random.default_rng(0)
    groups = [*rng.lognormal(0, 0.7, (12, 4, 100)), *([rng.lognormal(size=n) for n in (60, 2000)] for _ in range(6))]
    assert {halting.moment_test(map(HaltingTimes.measured, group)).verdict for group in groups} == {"undecided"}


def test_only_tolerances_of_the_same_runs_are_paired():
    times = 5 + np.random.default_rng(10).gumbel(size=(2, 200))
    plain, ordered = (halting.moment_test(map(HaltingTimes.measured, rows)) for rows in (times, np.sort(times)))
    assert (plain.verdict, plain.reason) == ("undecided", ordered.reason)
    run = halting.qr(10, eps=[1e-8, 1e-8], trials=60, seed=0)
    first, second = run.by_tolerance()
    assert "0.00 ± 0.00" in halting.moment_test(run).reason
    assert halting.moment_test(first, replace(second, seed=1)).verdict == "undecided"


def test_masked_times_are_left_out():
    assert HaltingTimes.measured(np.ma.array([1.0, 2, 3, 1000], mask=[0, 0, 0, 1])).times.tolist() == [1, 2, 3]


def test_an_option_that_is_a_function_is_saved_by_name(tmp_path):
    halting.experiment(lambda x, f: [f(x), 0], lambda rng: 1, eps=0.8, trials=2, f=np.tanh).save(tmp_path / "times.npz")
    loaded = simulate.load(tmp_path / "times.npz")
    assert (loaded.settings["options"], loaded.mean) == ({"f": "tanh"}, 0)


def test_the_scan_tells_the_two_steps_of_mnist_apart():
    found = halting.scan(halting.mnist, step=[0.02, 0.2], eps=[0.1, 0.7, 0.05], data="sample", trials=500, seed=0)
    assert found.verdicts == ("universal", "not universal")
    assert found.region[0].all()
    assert not found.region[1, 0]


def contraction(x, step):
    while True:
        yield x, -x
        x *= 1 - step


def test_a_users_algorithm_gets_the_same_analysis(tmp_path):
    """From x = e^E, with E exponential, T is an exponential time rounded up, whose skewness is 2."""
    calls = tmp_path / "calls"

    def start(rng):
        with calls.open("a") as file:
            file.write(".")
        return math.exp(rng.exponential())

    run = partial(halting.experiment, contraction, start, trials=3000, store=tmp_path, key="v1")
    found = halting.scan(run, step=[0.05], eps=[0.9, 0.5], seed=0)
    result, rate = found.results[0], -math.log(0.95)
    assert found.verdicts == ("universal",)
    assert result.mean == pytest.approx((1 - np.log([0.9, 0.5])) / rate + 0.5, abs=4 / rate / 3000**0.5)
    assert result.skewness == pytest.approx(2, abs=0.5)
    assert result.accuracy_curve()["mean"] == pytest.approx([-0.9 * 0.975, -0.5 * 0.975], rel=2e-3)
    np.testing.assert_array_equal(run(step=0.05, eps=[0.9, 0.5], seed=0).times, result.times)
    assert calls.stat().st_size == 3000
    run(step=0.05, eps=[0.9, 0.5], seed=0, key="v2", trials=10)
    assert calls.stat().st_size == 3010


@pytest.mark.parametrize(
    ("name", "skewness", "kurtosis"), [("Bakhtin-Correll", 1.53514, 7), ("Gumbel", 1.13955, 5.4), ("normal", 0, 3)]
)
def test_the_curves_are_standardised_laws(name, skewness, kurtosis):
    z = np.linspace(-12, 40, 20_001)
    density = CURVES[name].pdf(z)
    assert [integrate.trapezoid(z**k * density, z) for k in range(5)] == pytest.approx(
        [1, 0, 1, skewness, kurtosis], abs=1e-5
    )
    np.testing.assert_allclose(integrate.cumulative_trapezoid(density, z, initial=0), CURVES[name].cdf(z), atol=1e-6)


def test_rounding_adds_no_distance_and_no_comb_to_a_histogram():
    exact = 9 - np.log(abs(np.random.default_rng(0).normal(size=20_000)))
    smooth, rounded = HaltingTimes.measured(exact), HaltingTimes.measured(exact.round(1))
    assert halting.distances(smooth)["normal"] == pytest.approx(stats.kstest(smooth.fluctuations, "norm").statistic)
    assert halting.distances(rounded)["Bakhtin-Correll"] < 0.01 < halting.distances(rounded)["Gumbel"]
    heights, edges = histogram(rounded)
    np.testing.assert_allclose(heights, np.diff(CURVES["Bakhtin-Correll"].cdf(edges)) / np.diff(edges), atol=0.04)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (partial(halting.qr, 1), "N must"),
        (partial(halting.qr, ensemble="goe"), "ensemble"),
        (partial(halting.qr, eps=[]), "eps"),
        (partial(halting.qr, eps=0), "eps"),
        (partial(halting.qr, trials=0), "trials"),
        (partial(halting.cg, 50, 49), "M must"),
        (partial(halting.cg, 10**6, 10**6), "GB"),
        (partial(halting.spin_glass, 10**5), "GB"),
        (partial(halting.spin_glass, step=-1), "step"),
        (partial(halting.spin_glass, 20, step=1e300), "step"),
        (partial(halting.mnist, data="sample", samples=2501), "samples"),
        (partial(halting.mnist, data="sample", batch_size=101), "batch_size"),
        (partial(halting.experiment, contraction, id, eps=1, store="."), "key"),
        (partial(halting.experiment, abs, lambda rng: 1.0, eps=1), "must yield"),
        (partial(halting.moment_test, np.ones(5)), "HaltingTimes.measured"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
