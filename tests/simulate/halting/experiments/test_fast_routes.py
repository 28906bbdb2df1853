"""Each fast route against the literal iteration: on the same problem where there is one, and otherwise in law."""

import math

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simulate import halting
from simulate.halting.experiments import cg as conjugate_gradient
from simulate.halting.experiments import couplings, quartic
from simulate.halting.experiments import qr as deflation
from simulate.halting.experiments import spin_glass as glass
from simulate.halting.experiments.eigenbasis import Eigenbasis
from simulate.halting.experiments.mnist.digits import located
from simulate.halting.trials import Limits, first_passages
from theory.runtime.jobs.threads import one_thread
from theory.runtime.seeds import trial_rng


@pytest.fixture(autouse=True)
def _small_matrices_are_quicker_on_one_thread():
    with one_thread():
        yield


def limits(*eps):
    return Limits(np.array(eps), 10_000, 7)


def assert_same_law(ours, theirs, slack=0.0):
    a, b = (halting.HaltingTimes.measured(times).moments()[0] for times in (ours, theirs))
    assert abs(a.mean - b.mean) < 4 * math.hypot(a.mean_error, b.mean_error) + slack * b.mean
    assert abs(a.sd - b.sd) < 4 * math.hypot(a.sd_error, b.sd_error)


@pytest.mark.parametrize(("N", "trials"), [(6, 40), (20, 150), (60, 30), (150, 5)])
def test_qr_on_a_bernoulli_matrix_halts_with_the_literal_iteration(N, trials):
    eps = [3.1, 0.31, 1e-3, 1e-10, 1e-20]
    ours = halting.qr(N, "BE", eps=eps, trials=trials, seed=1, max_steps=300)
    matrices = [literal.hermitian(trial_rng(1, n), N, "BE") for n in range(trials)]
    times, dropped = np.stack([literal.halting(literal.qr(A), eps, 300) for A in matrices], 1)
    np.testing.assert_array_equal(ours.times, times)
    assert np.mean(np.isclose(ours.accuracy[:, 3], dropped[:, 3], rtol=1e-3, atol=1e-15, equal_nan=True)) > 0.9


@pytest.mark.parametrize("depth", [3, 9, 30, 55, 69])
def test_a_split_below_the_window_is_not_missed(depth):
    """One gap in an otherwise crowded spectrum, so that the matrix splits there first."""
    rng = np.random.default_rng(depth)
    spectrum = rng.uniform(1, 1.2, 70) * rng.choice([-1, 1], 70) * np.where(np.arange(70) < depth, 1, 10)
    U = stats.ortho_group.rvs(70, random_state=rng)
    A = (U * spectrum) @ U.T
    ours, theirs = deflation.deflation_times(A, limits(1e-3, 1e-9)), literal.halting(literal.qr(A), [1e-3, 1e-9])
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)
    assert ours[0, 1] < 20


def test_a_multiple_of_an_orthogonal_matrix_is_given_up_at_once():
    endless = Limits(np.array([3.0, 1e-10]), 10**12, 10**12)
    np.testing.assert_array_equal(deflation.deflation_times(np.array([[1.0, 1], [1, -1]]), endless)[0], [0, np.nan])


def test_a_singular_matrix_deflates_at_once():
    A = literal.hermitian(np.random.default_rng(0), 30, "GOE")
    assert deflation.deflation_times(A - np.linalg.eigvalsh(A)[15] * np.eye(30), limits(1e-10))[0, 0] == 1


@given(st.integers(3, 40), st.integers(0, 100))
def test_the_last_rows_of_the_eigenvectors_rebuild_the_corner_of_the_matrix(N, seed):
    A = literal.hermitian(np.random.default_rng(seed), N, "GOE")
    basis = Eigenbasis(A)
    rows = np.concatenate([basis.last_rows(0, 2), basis.last_rows(2, N)])
    np.testing.assert_allclose((rows * basis.spectrum) @ rows.T, A[::-1, ::-1], atol=1e-12)


@pytest.mark.parametrize("ensemble", ["GOE", "GUE", "QUE"])
def test_qr_from_the_spectrum_has_the_law_of_the_literal_iteration(ensemble):
    rng, functions, eps = np.random.default_rng(0), literal.quartic_functions(10), [0.1, 1e-6]
    theirs = [literal.halting(literal.qr(literal.hermitian(rng, 10, ensemble, functions)), eps)[0] for _ in range(600)]
    for pair in zip(halting.qr(10, ensemble, eps=eps, trials=2000, seed=0).times.T, np.transpose(theirs), strict=True):
        assert_same_law(*pair)


@pytest.mark.parametrize(("N", "trials"), [(2, 4000), (9, 2000), (150, 300)])
def test_the_quartic_trace_follows_its_gamma_law(N, trials):
    """By scaling, tr A⁴ is Gamma(N²/4)."""
    rng = np.random.default_rng(0)
    traces = [(quartic.eigenvalues(N, rng) ** 4).sum() for _ in range(trials)]
    assert stats.kstest(traces, stats.gamma(N**2 / 4).cdf).pvalue > 1e-3
    assert stats.kstest(traces, stats.gamma(N**2 / 4 + 0.25 * N).cdf).pvalue < 1e-3


@pytest.mark.parametrize("N", [2, 31, 400, quartic.MAX_N])
def test_the_quartic_recurrence_and_envelope_are_exact(N):
    basis = quartic.basis(N)
    squares = np.append(0, basis.b[1:] ** 2)
    freud = 4 * squares[1:-1] * (squares[:-2] + squares[1:-1] + squares[2:])  # Freud's equation says that this is n
    np.testing.assert_allclose(freud, np.arange(1, N - 1), rtol=1e-9)
    cells = np.random.default_rng(0).integers(basis.ceiling.size, size=3000)
    quartic._functions(basis.b, (basis.edges[cells] + basis.edges[cells + 1]) / 2, phi := np.empty((N, 3000)))
    assert ((phi**2).sum(0) <= basis.ceiling[cells]).all()
    assert max(basis.ceiling[0], basis.ceiling[-1]) < 1e-20


@given(st.integers(2, 40), st.sampled_from(["PBE", "LOE", "LUE"]), st.integers(0, 100))
def test_packed_cg_follows_the_literal_iteration_on_a_well_conditioned_system(N, ensemble, seed):
    A, b = literal.linear_system(np.random.default_rng(seed), N, 40 * N, ensemble)
    real = np.ascontiguousarray(A.real, np.float32 if ensemble == "PBE" else float)
    matrix = conjugate_gradient.packed(real, A.imag.copy() if ensemble == "LUE" else None)
    run = conjugate_gradient.Iteration(matrix, np.array([b.real, b.imag][: 1 + (ensemble == "LUE")]))
    theirs = literal.halting(literal.cg(A, b), [1.0, 1e-5])
    np.testing.assert_allclose(first_passages(run, limits(1.0, 1e-5)), theirs, rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize(
    ("M", "ensemble", "method"), [(228, "LOE", "tridiagonal"), (228, "LUE", "tridiagonal"), (200, "LOE", "dense")]
)
def test_cg_by_its_default_route_has_the_law_of_the_literal_iteration(M, ensemble, method):
    rng, ours = np.random.default_rng(0), halting.cg(200, M, ensemble, trials=600, seed=0)
    theirs = [literal.halting(literal.cg(*literal.linear_system(rng, 200, M, ensemble)), [1e-10]) for _ in range(150)]
    assert ours.settings["method"] == method
    assert_same_law(ours.times, np.array(theirs)[:, 0, 0], slack=0.005)
    assert np.median(ours.accuracy) == pytest.approx(np.median(np.array(theirs)[:, 1]), rel=0.2)


@pytest.mark.parametrize("settings", [(500, 500, "LOE"), (500, 543, "LUE"), (500, 544, "PBE"), (50, 100, "LOE")])
def test_the_tridiagonal_model_stays_where_it_keeps_the_law(settings):
    assert halting.cg(*settings, trials=1, max_steps=1).settings["method"] == "dense"
    with pytest.raises(ValueError, match="right law only"):
        halting.cg(*settings, method="tridiagonal")


def test_cg_takes_the_dense_matrix_where_round_off_shapes_the_law():
    routes = [halting.cg(200, eps=eps, trials=1).settings["method"] for eps in (1e-16, [1e-10, 1e-20])]
    assert routes == ["tridiagonal", "dense"]
    with pytest.raises(ValueError, match="right law only"):
        halting.cg(200, eps=1e-20, method="tridiagonal")


@pytest.mark.parametrize(
    ("law", "variance", "excess"), [("gaussian", 1, 0), ("bernoulli", 0.5, -2), ("uniform", 0.4368, -1.2)]
)
def test_packed_couplings_are_sums_of_the_printed_laws(law, variance, excess):
    sums = couplings.drawn(couplings.LAWS[law], 30, 600, np.random.default_rng(0)) * couplings.LAWS[law].unit
    terms = couplings.orderings(30)
    assert terms.sum() == 30**3
    assert not sums[:, terms == 0].any()
    for n in 1, 3, 6:
        sample = sums[:, terms == n].ravel()
        assert abs(sample.mean()) < 4 * math.sqrt(n * variance / sample.size)
        assert sample.var() == pytest.approx(n * variance, rel=6 / math.sqrt(sample.size))
        assert stats.kurtosis(sample) == pytest.approx(excess / n, abs=20 / math.sqrt(sample.size))


@pytest.mark.parametrize(("N", "fields", "tangent"), [(17, 1, True), (32, 1, False), (24, 3, True), (41, 1, True)])
def test_the_packed_descent_follows_the_literal_one(N, fields, tangent):
    """The literal couplings put each packed sum on the sorted index, which gives the same energy."""
    law, eps, rng = couplings.LAWS["gaussian"], [2.0, 0.3, 0.005, 1e-9], np.random.default_rng(N)
    for _ in range(4):
        tensors, J, w = (
            couplings.drawn(law, N, fields, rng),
            np.zeros((fields, N, N, N)),
            literal.glass(rng, N, "gaussian")[1],
        )
        i, j, k = np.indices(J.shape[1:])
        J[:, (i >= j) & (j >= k)] = tensors[:, couplings.orderings(N) > 0] * law.unit / math.sqrt(fields)
        landscape = glass.Landscape.of(tensors, law.unit / (N * math.sqrt(fields)), N, np.float32)
        times, ratios = first_passages(glass.Descent(landscape, 1.0, w.copy(), 0.1, tangent), limits(*eps))
        expected, energies = literal.halting(literal.descent(J, w, 0.1, tangent), eps, 10_000)
        np.testing.assert_allclose(times, expected, atol=1)  # single precision can move a crossing by a step
        np.testing.assert_allclose(ratios * -1.632993, energies, rtol=1e-5)
    times = first_passages(glass.DescentByEnergy(landscape, 1.0, w.copy(), 0.1, tangent), limits(0.1, 1e-3, 1e-8))[0]
    states = literal.descent(J, w, 0.1, tangent, stop="energy_change")
    np.testing.assert_array_equal(times, literal.halting(states, [0.1, 1e-3, 1e-8], 10_000)[0])


@pytest.mark.parametrize(
    ("step", "batch", "eps", "sizes"),
    [
        (0.02, 100, [0.7, 0.1], {}),
        (0.2, 100, [0.7, 0.005], {}),
        (0.02, 1, [0.03, 0.005], {}),
        (0.1, 7, [0.03], {"samples": 30, "hidden": 70}),
        (0.2, 100, [0.9, 0.03], {"stop": "gradient"}),
        (0.1, 30, [1.0, 0.01, 1e-3], {"stop": "cost_change", "samples": 30, "hidden": 70}),
    ],
)
def test_training_in_the_span_of_the_images_halts_with_backpropagation(step, batch, eps, sizes):
    ours = halting.mnist(step=step, eps=eps, batch_size=batch, data="sample", trials=6, seed=2, **sizes)
    runs = [literal.training(trial_rng(2, n), located("sample").digits(), step, batch, **sizes) for n in range(6)]
    times, accuracy = np.stack([literal.halting(run, eps) for run in runs], 1)
    np.testing.assert_array_equal(ours.times, times)
    np.testing.assert_array_equal(ours.accuracy, accuracy)
