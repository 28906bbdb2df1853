"""An overlap that a schedule drives far down, and brings back."""

import numpy as np
import pytest
import two_spin
import uniform_grid

import theory
from theory import MixedSpin, SpikedMatrixTensor, solve_dmft


def integral_of_mu(run):
    points, weights = np.polynomial.legendre.leggauss(12)
    ends = np.append(0, run.t)
    half = np.diff(ends)[:, None] / 2
    return np.cumsum((half * weights * run.mu(ends[:-1, None] + half * (1 + points))).sum(axis=1))


@pytest.mark.parametrize(
    ("temperature", "t_max", "depth"),
    [
        (lambda t: max(0.0, 12 - t / 4), 180, -110),
        # The first fall is only just a deep one.
        pytest.param(lambda t: 9.0 if t < 5 or 40 < t < 50 else 0.5, 110, -40, marks=pytest.mark.slow),
    ],
    ids=["ramp", "two falls"],
)
def test_a_linear_force_under_any_schedule(temperature, t_max, depth):
    # The noise does not move the mean of x, so m = m₀ S(t) exp(−∫μ) with the S of gradient flow.
    model = SpikedMatrixTensor.from_snr(3, snr=4, deltap=np.inf)
    run = solve_dmft(model, temperature=temperature, m0=-0.1, t_max=t_max)
    exact = np.log(0.1) + two_spin.log_spike(4, run.t) - integral_of_mu(run)
    np.testing.assert_allclose(run.log_m(run.t), exact, atol=1e-5, rtol=0)
    assert exact.min() < depth
    assert run.m(t_max) == pytest.approx(theory.recovered_state(model, temperature(t_max), sign=-1).m, abs=1e-5)


@pytest.mark.parametrize("signal", [{2: 1.25, 3: 0.3}, {2: 0.1}], ids=["outlier", "edge of the bulk"])
def test_a_deep_fall_agrees_with_a_uniform_grid(signal):
    mixture = {2: 1.25, 3: 0.3}
    run = solve_dmft(MixedSpin(mixture, signal), temperature=lambda t: 14.0, m0=0.3, t_max=2.5)
    steps = np.array([200, 260, 340, 440, 570, 740])
    logs = [np.log(uniform_grid.euler(mixture, signal, 14.0, 0.3, 2.5, n)[0]) for n in steps]
    assert run.history.scaled_R is not None
    assert run.log_m(2.5) == pytest.approx(np.polynomial.polynomial.polyfit(200 / steps, logs, 5)[0], abs=2e-5)


def test_ordinary_annealing_reaches_its_end_and_resumes_within_the_fall(tmp_path):
    model = SpikedMatrixTensor.from_snr(3, snr=2.5, deltap=1)
    settings = {"temperature": lambda t: 6 * (1 - t / 500), "m0": 0.01}
    solve_dmft(model, **settings, t_max=100, tol=1e-5, checkpoint=tmp_path / "run.npz")
    resumed = solve_dmft(model, **settings, t_max=500, tol=1e-5, checkpoint=tmp_path / "run.npz")
    # An overlap this small acts on nothing, and the value holds to 1e-7 at a higher order.
    assert resumed.log_m(500) == pytest.approx(-358.174045, abs=1e-3)
    assert resumed.energy(500) == pytest.approx(
        solve_dmft(model, **settings | {"m0": 0}, t_max=500).energy(500), abs=1e-5
    )
