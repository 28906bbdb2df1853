import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ive, ndtr

import theory
from theory import MixedSpin, Optimizer, SpikedMatrixTensor, recovery
from theory.measure.recovery import grid
from theory.measure.recovery.dynamics import Steps
from theory.measure.recovery.spread import spread_at


def spiked(snr, deltap=1.0, p=3):
    return SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)


@pytest.fixture(scope="module")
def law():
    return recovery(spiked(2.5), N=10**6, t_max=40, optimizer=Optimizer(0.2))


@pytest.mark.parametrize(
    ("snr", "temperature", "t", "spread"), [(1, 0, 15, 3.00247), (2.5, 0, 15, 144.51), (2, 0.5, 8, 13.4943)]
)
def test_the_spread_has_its_reference_values(snr, temperature, t, spread):
    found = recovery(spiked(snr), N=10**12, t_max=t, temperature=temperature).spread([0, t])
    assert found == pytest.approx([1, spread], rel=1e-4)


def test_the_spread_in_a_paramagnet_obeys_equipartition():
    law = recovery(MixedSpin({3: 0.1}, signal={2: 0.5}), N=10**12, t_max=20, temperature=2)
    assert law.spread(20) ** 2 == pytest.approx(1 / (1 - 1 / 2), rel=1e-4)  # 1/(1 − λ/T)
    assert (law.probability(20), law.quantile(0.01), law.mirror) == (0, math.inf, 0)


def test_on_a_matrix_the_spread_is_that_of_its_eigenvectors():
    """x(t) ∝ exp(tY) x(0), so the spread squared is ⟨x*, exp(2tY) x*⟩ over the mean of exp(2tY) on the bulk."""
    snr, t = 4.0, np.array([0.7, 3.0, 40.0])  # the last lies past the growth at which the spread settles
    angle = np.pi * (np.arange(400) + 0.5) / 400
    bulk, outlier = 2 * math.sqrt(snr) * np.cos(angle), snr + 1
    weights = 2 * np.sin(angle) ** 2 / 400 / (outlier - bulk)
    along = (1 - 1 / snr) + np.exp(2 * t[:, None] * (bulk - outlier)) @ weights
    edge = 4 * math.sqrt(snr) * t
    expected = np.sqrt(along * np.exp(2 * t * outlier - edge) * edge / (2 * ive(1, edge)))
    assert recovery(spiked(snr, math.inf), N=10**4, t_max=40).spread(t) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "optimizer", [Optimizer(0.1, temperature=0.3), Optimizer(0.03, momentum=0.7, nesterov=True, constraint="soft")]
)
def test_the_spread_of_an_optimizer_is_that_of_its_literal_recursion(optimizer, monkeypatch):
    """One coordinate of the run, as a row of coefficients on its start and its forces, with the signal's pull added."""
    model, n = spiked(2), 90
    run = theory.solve_discrete(model, optimizer, steps=n)
    G, gamma = -np.diff(run.chi, append=0), optimizer.inertia(1)[1]
    ahead = np.eye(n + 1) * (1 + gamma) - np.eye(n + 1, k=-1) * gamma
    ahead[0, 0] = 1
    gain = np.linalg.inv(np.eye(n + 1) - 2 * G @ ahead)
    expected = np.sqrt(np.diag(gain @ run.C @ gain.T))
    law = recovery(model, N=10**20, t_max=run.t[-1], optimizer=optimizer)
    assert law.spread(run.t[[0, 1, 37, n]]) == pytest.approx(expected[[0, 1, 37, n]], rel=1e-9)
    monkeypatch.setattr(Steps, "every_step", False)  # the panels that a long run needs
    assert spread_at(Steps.solved(model, optimizer, n, precise=True), n) == pytest.approx(expected[n], rel=1e-4)


def test_above_the_line_a_run_is_the_infinite_one_from_a_normal_start(law):
    def run(m0):
        return theory.solve_discrete(law.model, law.optimizer, m0=m0, steps=200)

    width = law.spread(40) / (run(1e-30).m[-1] / 1e-30) / math.sqrt(law.N)
    for z in 0.3, 0.8, 2.0:
        m = run(z * width).m
        assert law.probability(0.2 * np.interp(0.5, m[m < 0.7], np.arange((m < 0.7).sum()))) == pytest.approx(
            ndtr(-z), abs=0.005
        )


def test_the_mirror_state_is_counted_where_it_reaches_the_level(law):
    assert law.probability(40, sign=-1) == 0
    assert law.mirror == pytest.approx(0.5, abs=0.02)
    low = recovery(law.model, N=law.N, t_max=40, optimizer=law.optimizer, level=0.1)
    assert low.probability(40, sign=-1) > 0.45
    assert low.quantile(0.25, sign=1) < low.quantile(0.25, sign=-1)  # the tensor pushes towards the signal


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.floats(0.001, 0.4))
def test_the_quantile_inverts_the_probability(law, u):
    assert law.probability(law.quantile(u)) == pytest.approx(u, abs=1e-9)


def test_the_ends_of_the_law(law):
    assert law.quantile([0, 0.6, 1]).tolist() == [0, math.inf, math.inf]
    assert law.probability([[0], [1]]).tolist() == [[0], [0]]
    assert (np.diff(law.probability(np.linspace(0, 40, 500))) >= -1e-15).all()


@pytest.mark.parametrize("rate", [1e-6, 1e6])
def test_the_law_does_not_depend_on_the_unit_of_time(law, rate):
    terms = law.model.Q_terms
    model = MixedSpin({k: a * rate**2 for k, a in terms.items()}, {k: a * rate for k, a in terms.items()})
    other = recovery(model, N=law.N, t_max=40 / rate, optimizer=Optimizer(0.2 / rate))
    assert other.probability(law.t / rate) == pytest.approx(law.probability(law.t), abs=1e-3)


@pytest.mark.parametrize("p", [3, 8])
def test_a_strong_tensor_escapes_at_once_from_the_start_that_it_finds(p):
    """Before the noise has moved it, u = m√N obeys du/dt = κ u^(p−1), which ends at t = u₀^(2−p)/((p − 2) κ)."""
    N, kappa, t = 10**10, 1e4, np.array([0.1, 0.5, 2, 10]) * 1e-4
    law = recovery(MixedSpin({p: 1 / p}, {p: kappa * N ** (p / 2 - 1) / p}), N=N, t_max=t[-1])
    expected = ndtr(-(((p - 2) * kappa * t) ** (1 / (2 - p)))) * (1 if p % 2 else 2)
    assert law.probability(t) == pytest.approx(expected, abs=0.006)


def test_a_schedule_is_read_only_as_far_as_needed_and_is_saved(tmp_path):
    steps = [0.02, 0.04, *[0.1] * 30]
    law = recovery(spiked(6), N=10**4, t_max=3.06, optimizer=Optimizer(lambda t: steps[t]))
    law.save(tmp_path / "law.npz")
    opened = theory.load(tmp_path / "law.npz")
    assert (opened.spread(2.0), opened.probability(2.0)) == (law.spread(2.0), law.probability(2.0))
    assert 0.3 < opened.to_pandas()["probability"].iloc[-1] < 1


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("N must be at least 1000", {"N": 500}),
        ("N must be at least 10000", {"N": 5000, "level": 0.1}),
        ("N must be a whole", {"N": 10000.5}),
        ("level must be below 1", {"level": 1}),
        ("t_max must", {"t_max": 0}),
        ("temperature would be ignored", {"temperature": 0.0, "optimizer": Optimizer(0.1)}),
        ("too many steps", {"optimizer": Optimizer(1e-9)}),
        ("has a field", {"model": MixedSpin({3: 1}, {1: 1})}),
        (
            "owe that to late noise",
            {"model": MixedSpin({3: 0.01}, {2: 0.48}), "temperature": 1, "level": 0.1, "t_max": 40},
        ),
    ],
)
def test_a_bad_request_is_refused(words, changes):
    with pytest.raises(ValueError, match=words):
        recovery(**{"model": spiked(2), "N": 10**4, "t_max": 5} | changes)


def test_activated_escapes_are_not_followed_beyond_the_grid(monkeypatch):
    monkeypatch.setattr(grid, "MOST_CELLS", 60)
    with pytest.raises(ValueError, match="t_max must be at most"):
        recovery(MixedSpin({3: 0.1}, {3: 1000}), N=10**8, t_max=30, temperature=1)


def test_bad_questions_are_refused(law):
    for call in lambda: law.probability(41), lambda: law.quantile(2), lambda: law.probability(1, sign=0):
        with pytest.raises(ValueError, match="must be"):
            call()
