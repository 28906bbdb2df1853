"""The solver's linearisation against finite differences."""

import math
from functools import partial

import numpy as np
import pytest

from theory import MixedSpin, SpikedMatrixTensor, solve_dmft
from theory.dmft import equations, overlap
from theory.dmft.attempt import Attempt
from theory.dmft.collocation.layout.mesh import Mesher
from theory.dmft.collocation.newton.blocks import Hats, hats
from theory.dmft.collocation.newton.jacobian import Linearisation
from theory.dmft.collocation.newton.linear import Preconditioner, gmres
from theory.dmft.collocation.newton.sweep import NO_FACTORS
from theory.dmft.solve import prepare
from theory.dmft.system import ScaledResponse


def next_strip(model, **settings):
    """The unsolved strip that follows a run."""
    run = solve_dmft(model, **settings)
    defaults = dict.fromkeys(("stop_at_m", "weights", "breakpoints", "start_temperature"))
    problem, _ = prepare(
        model, **defaults | {"m0": 0, "tol": 1e-6, "infinitesimal": False, "extra_order": 0} | settings
    )
    past, step = run.history, 0.3
    settings = {"order": run.order, "zone_per_step": 2.5, "self_similar": False}
    mesher = Mesher(past=past.pasts[0], last_row=partial(overlap.last_row, past, constant=True), **settings)
    return Attempt(problem, past, mesher.cells(step), past.end + step, 0.0)


def assert_linearised(strip, system):
    """The residuals change by J d along a direction d, so solving J x = that change must give d back."""
    linear, rng, (_, times, nodes) = Linearisation(strip, system), np.random.default_rng(0), strip.F.shape
    moves_z = linear.update()[-times:].any()
    dF, dz, h = rng.normal(size=strip.F.shape), rng.normal(size=times) * moves_z, 1e-6
    values = []
    for shift in h, -2 * h, h:
        strip.F += shift * dF
        strip.z += shift * dz
        values.append((linear.update(), strip.multiplier.copy()))
    change, d_multiplier = ((up - down) / (2 * h) for up, down in zip(*values[:2], strict=True))
    x = gmres(Preconditioner(linear), change, np.ones(change.size), 1e-12, 0.0)
    direction = np.concatenate([dF.ravel(), d_multiplier, dz])
    np.testing.assert_allclose(x, direction, atol=1e-6)  # central differences at this step are good to 1e-8
    assert nodes > strip.zone  # the strip has cells of every kind


CASES = {
    "signal": (MixedSpin({2: 0.3, 4: 0.4}, {2: 0.6, 3: -0.3}), {"m0": -0.6, "temperature": 0.4}),
    "infinitesimal": (SpikedMatrixTensor(3, delta2=0.5, deltap=1), {"infinitesimal": True, "temperature": 0.0}),
    "start": (MixedSpin({3: 0.5, 4: 0.5}), {"start_temperature": 1.5, "temperature": 0.2, "weights": {3: math.sqrt}}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_linearisation_is_the_derivative_of_the_equations(case):
    model, settings = CASES[case]
    attempt = next_strip(model, t_max=3.0, **settings)
    assert_linearised(attempt.strip, attempt.dynamics)


@pytest.mark.parametrize("case", CASES)
def test_the_coarse_matrix_is_the_projection_of_that_derivative(case):
    model, settings = CASES[case]
    attempt = next_strip(model, t_max=3.0, **settings)
    strip, rng = attempt.strip, np.random.default_rng(0)
    linear, (Z, Y) = Linearisation(strip, attempt.dynamics), hats(strip.plane, strip.memory.zone_cells, 3)
    linear.update()
    shares, border = rng.normal(size=(2, strip.t.size, len(Y))), rng.normal(size=len(linear.corner))
    by_fields = linear.sweep(NO_FACTORS, residual := np.zeros(linear.shape), shares @ Z.T, border)
    product = np.append(-residual @ Y.T, by_fields + linear.corner @ border)
    ours = linear.coarse(Hats(Z, Y)) @ np.append(shares, border)
    np.testing.assert_allclose(ours, product, atol=1e-6 * abs(product).max())  # parts of it are singles


def test_so_is_that_of_the_scaled_response():
    attempt = next_strip(CASES["infinitesimal"][0], t_max=3.0, m0=0.1, temperature=lambda t: 15.0, tol=1e-3)
    strip, scaled = attempt.strips
    assert_linearised(scaled, ScaledResponse(attempt.dynamics.solved(), np.full(strip.t.size, 15.0), strip.micro))


def test_a_new_term_is_linearised_with_no_further_code(monkeypatch):
    def plus(name, term):
        plain = getattr(equations, name)
        monkeypatch.setattr(equations, name, lambda at, *rest: plain(at, *rest) + term(at, *rest))

    model, settings = CASES["signal"]
    attempt = next_strip(model, t_max=3.0, **settings)
    plus("memory_kernel", lambda at: at.R**2 * np.exp(-at.lag - at.C))
    plus("noise_kernel", lambda at: np.tanh(at.R * at.C))
    plus("multiplier", lambda at, memory: np.sqrt(2 + at.m * at.C_start))
    plus("drift_of_C", lambda at, mu, memory: at.R * at.C_past_start / (2 + at.m_past) + 2**at.C_start / mu)
    plus("drift_of_R", lambda at, mu, memory: np.log(2 + at.C * at.m) - at.m_past * mu**2 / 10)
    plus("drift_of_log_m", lambda at, mu, memory: at.m * mu)
    assert_linearised(attempt.strip, attempt.dynamics)


@pytest.mark.parametrize(
    ("name", "equation", "words"),
    [
        ("drift_of_R", lambda at, mu, memory: -mu * at.R + 2 * memory.Sigma_R, "any factor into a kernel"),
        ("noise_kernel", lambda at: at.C * at.m, "but not on z"),
        ("noise_kernel", lambda at: np.sin(at.C), "not sin"),
    ],
)
def test_a_term_that_the_method_cannot_hold_is_refused(monkeypatch, name, equation, words):
    monkeypatch.setattr(equations, name, equation)
    with pytest.raises(TypeError, match=words):
        solve_dmft(CASES["signal"][0], m0=0.1, t_max=1)
