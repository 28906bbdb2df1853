"""The derived statics against real random landscapes, and against the fast formulas."""

import math
from itertools import permutations

import numpy as np
import pytest
import sympy
from scipy.stats import foldnorm, norm

import theory
from theory import MixedSpin, SpikedMatrixTensor
from theory.amp.boundaries import critical_point
from theory.symbolic import notation
from theory.symbolic.free_entropy import inference
from theory.symbolic.kac_rice import kac_rice, shift
from theory.symbolic.notation import energy, overlap

MODEL = SpikedMatrixTensor(p=3, delta2=0.4, deltap=0.5)


@pytest.fixture(scope="module")
def law():
    return kac_rice()


def numeric(expression, *variables, model=MODEL):
    Q, P = (sympy.Add(*terms.values()) for terms in notation.exact_terms(model))
    return sympy.lambdify(variables, notation.specialised(expression, Q=Q, P=P), "numpy")


def data(rng, N, samples):
    """The matrix and the tensor of MODEL, with the signal along the first axis."""
    arrays = []
    for k, variance in (2, MODEL.delta2), (3, MODEL.deltap):
        noise = rng.standard_normal((samples, *[N] * k))
        Y = (
            sum(noise.transpose(0, *axes) for axes in permutations(range(1, k + 1)))
            / math.factorial(k)
            * math.sqrt(k * variance / N)
        )
        Y[(slice(None), *[0] * k)] += 1
        arrays.append(Y / (k * variance))
    return arrays


def local_geometry(matrix, tensor, m):
    """The energy, μ, and the gradient and Hessian on the sphere, whose first direction points to the signal."""
    frame = np.eye(matrix.shape[1])
    frame[:2, :2] = [[m, math.sqrt(1 - m * m)], [math.sqrt(1 - m * m), -m]]
    x, tangent = frame[0], frame[1:]
    contracted = tensor @ x
    gradient = -(2 * matrix + 3 * contracted) @ x
    mu = -gradient @ x
    hessian = -tangent @ (2 * matrix + 6 * contracted) @ tangent.T + mu[:, None, None] * np.eye(len(tangent))
    return -(matrix + contracted) @ x @ x, mu, gradient @ tangent.T, hessian


def test_sampled_landscapes_have_the_derived_law(law):
    N, m, samples = 4, 0.6, 40_000
    e, mu, gradient, hessian = local_geometry(*data(np.random.default_rng(0), N, samples), m)
    scale = math.sqrt(numeric(law.hessian_variance)())
    theta = (hessian[:, 1, 1] - hessian[:, 0, 0]) / scale
    for sample, mean in zip(
        (e, mu / scale, gradient[:, 0], theta), (*law.mean, law.gradient_mean, law.theta), strict=True
    ):
        assert abs(sample.mean() - numeric(mean, overlap)(m)) < 4 * sample.std() / math.sqrt(samples)
    # A variance is known to √(2/samples) = 0.7%.
    np.testing.assert_allclose(N * np.cov(e, mu / scale), numeric(law.covariance)(), rtol=0.03)
    assert N * gradient[:, 1].var() == pytest.approx(numeric(law.gradient_variance)(), rel=0.03)
    assert N * hessian[:, 0, 1].var() == pytest.approx(scale**2, rel=0.03)


def test_counted_stationary_points_on_a_circle_match_the_kac_rice_integral(law):
    samples, angle = 4000, np.linspace(0, 2 * np.pi, 721)
    (matrix, tensor), x = data(np.random.default_rng(1), 2, samples), np.array([np.cos(angle), np.sin(angle)])
    e = -np.einsum("nij,ia,ja->na", matrix, x, x) - np.einsum("nijk,ia,ja,ka->na", tensor, x, x, x)
    rise = np.diff(e)
    minima = (np.roll(rise, 1, axis=1) < 0) & (rise > 0)

    m, v2 = np.cos(angle[:-1]), numeric(law.hessian_variance)()
    curvature = math.sqrt(v2) * numeric(law.mean[1] - law.theta, overlap)(m)
    spread = math.sqrt(v2 * (2 + numeric(law.covariance[1, 1])()) / 2)  # a diagonal entry of the GOE, and μ
    density = norm.pdf(numeric(law.gradient_mean, overlap)(m), scale=math.sqrt(numeric(law.gradient_variance)() / 2))
    expected = density * (foldnorm.mean(abs(curvature) / spread, scale=spread) + curvature) / 2 * angle[1]
    for zone in m > 0.7, abs(m) <= 0.7, m < -0.7:
        counts = minima[:, zone].sum(axis=1)
        assert abs(counts.mean() - expected[zone].sum()) < 4 * counts.std() / math.sqrt(samples)


def test_a_large_hessian_has_the_predicted_bulk_and_outlier():
    N, m = 200, 0.5
    matrix, tensor = data(np.random.default_rng(2), N, 1)
    matrix[0, 0, 0] += 2  # a stronger signal in the same noise, so that the outlier stands clear at this size
    _, mu, _, hessian = local_geometry(matrix, tensor, m)
    values, vectors = np.linalg.eigh(hessian[0])
    spectrum = theory.hessian_spectrum(MixedSpin(MODEL.Q_terms, MODEL.P_terms | {2: 1.25 + 2}), mu=mu[0], m=m)
    assert (values[1], values[-1]) == pytest.approx((spectrum.lower_edge, spectrum.upper_edge), abs=0.3)  # N^(−2/3)
    assert values[0] == pytest.approx(spectrum.outlier, abs=0.6)  # three of its standard deviations
    assert vectors[0, 0] ** 2 == pytest.approx(spectrum.outlier_overlap, abs=0.1)
    assert (abs(values - mu) < 1).mean() == pytest.approx(2 * spectrum.density(mu[0]), abs=0.02)


@pytest.mark.parametrize("kind", ["minima", "stationary"])
@pytest.mark.parametrize("model", [MODEL, MixedSpin({2: 0.2, 3: 0.3, 5: 0.1}, signal={2: 1.5, 4: 0.2})])
def test_the_fast_complexity_is_the_maximum_of_the_derived_exponent(law, kind, model):
    t = np.linspace(-8, 8, 160_001)
    for e in None, -2.0, 0.5:
        exponent = numeric(
            law.exponent(minima=kind == "minima", with_energy=e is not None), overlap, energy, shift, model=model
        )
        for m in -0.8, 0.0, 0.3, 0.9:
            with np.errstate(invalid="ignore"):
                assert exponent(m, e, t).max() == pytest.approx(theory.complexity(model, m, e, kind), abs=1e-6)


def test_the_free_entropy_gives_the_fast_formulas():
    derived = inference()
    assert numeric(derived.state_evolution, overlap)(0.3) == pytest.approx(theory.state_evolution(MODEL, 0.3, 1).m[1])
    assert numeric(derived.free_entropy, overlap)(0.3) == pytest.approx(theory.free_entropy(MODEL, 0.3))
    for p in 3, 4, 7:
        assert tuple(map(float, derived.critical_point.subs(notation.p, p)[1:])) == pytest.approx(critical_point(p))
    for m, line in (0.2, "algorithmic_spinodal"), (0.6, "dynamic_spinodal"):
        deltap, snr = map(float, derived.spinodals.subs({notation.p: 5, overlap: m}))
        assert theory.critical_snr(line, 5, deltap) == pytest.approx(snr, rel=1e-12)
