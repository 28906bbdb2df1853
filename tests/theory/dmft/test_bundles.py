"""Schedules that leave more marks than a row has cells."""

import math

import numpy as np
import pytest
from sampling import plane_points

import theory
from theory import MixedSpin, SpikedMatrixTensor, solve_dmft
from theory.dmft.collocation.layout import bundles

SPIKED = SpikedMatrixTensor.from_snr(3, snr=1.8, deltap=1.0)


def table(points, t_max, seed, low, high):
    """A random function that is straight between its points, and its integral."""
    t, values = np.linspace(0, t_max, points), np.random.default_rng(seed).uniform(low, high, points)

    def integral(end):
        grid = np.append(t[t < end], end)
        return np.trapezoid(np.interp(grid, t, values), grid)

    return lambda time: float(np.interp(time, t, values)), np.vectorize(integral)


@pytest.mark.parametrize(("points", "t_max"), [(40, 6), pytest.param(1000, 100, marks=pytest.mark.slow)])
def test_a_rough_weight_on_everything_is_still_a_change_of_clock(points, t_max, tmp_path):
    rate, clock = table(points, t_max, 0, 0.9, 1.1)
    run = solve_dmft(SPIKED, temperature=lambda t: 0.2 * rate(t), weights={2: rate, 3: rate}, m0=1e-3, t_max=t_max)
    assert run.history.plane.last_cells.size < 0.9 * points < run.breakpoints.size
    run.save(tmp_path / "run.npz")
    run, plain = theory.load(tmp_path / "run.npz"), solve_dmft(SPIKED, temperature=0.2, m0=1e-3, t_max=1.1 * t_max)
    t, s = (x.ravel()[:: 1 + x.size // 3000] for x in np.broadcast_arrays(*plane_points(run)))
    u, v = clock(t), clock(s)
    gaps = run.C(t, s) - plain.C(u, v), run.R(t, s) - plain.R(u, v), run.energy(t) - plain.energy(u)
    assert max(abs(gap).max() for gap in gaps) < 2e-6
    assert run.log_m(t_max) == pytest.approx(plain.log_m(clock(t_max)), abs=2e-6)


def heated(t):
    """The late pulse changes the old rows beyond what their bundles have learnt."""
    return 0.2 + 0.15 * math.sin(2 * t) + 1.5 * math.exp(-((t - 27) ** 2))


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (MixedSpin({3: 0.5, 5: 0.3}), {"temperature": heated, "start_temperature": 1.5, "t_max": 32}),
        pytest.param(SPIKED, {"temperature": heated, "m0": 0.01, "mass": 0.1, "t_max": 32}, marks=pytest.mark.slow),
        pytest.param(
            SPIKED,
            {"temperature": lambda t: 0.2 + 0.1 * math.sin(2 * t) + 6 * (20 < t < 28), "m0": 1e-3, "t_max": 40},
            marks=pytest.mark.slow,
            id="deep fall",
        ),
    ],
)
def test_bundles_agree_with_the_cells_that_they_replace(monkeypatch, model, settings):
    run = solve_dmft(model, **settings)
    monkeypatch.setattr(bundles, "FEW", math.inf)
    plain, s = solve_dmft(model, **settings), np.linspace(0, 15, 50)
    assert run.history.plane.cells["bundle"].any()
    assert max(run.difference(plain).values()) < 2e-6
    np.testing.assert_allclose(run.chi(run.t[-1], s), plain.chi(run.t[-1], s), atol=2e-6)
