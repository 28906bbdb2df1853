import csv
import math
from dataclasses import fields
from itertools import permutations

import numpy as np
import pytest
from matplotlib.figure import Figure

import simulate
import theory
from simulate.cli.main import main
from theory import Batches, MixedSpin, Optimizer, SolverError, SpikedMatrixTensor

MODEL = SpikedMatrixTensor(p=3, delta2=0.25, deltap=1.0)
DESCENT = Optimizer(step=0.1)


@pytest.fixture(scope="module")
def data():
    """A signal, and its matrix and tensor, by plain NumPy."""
    rng, N = np.random.default_rng(0), 160
    signal = rng.standard_normal(N)
    signal /= np.linalg.norm(signal)
    arrays = []
    for spike, variance in (np.outer(signal, signal), 0.25), (np.einsum("i,j,k", *[signal] * 3), 1.0):
        noise, k = rng.standard_normal(spike.shape), spike.ndim
        noise = sum(noise.transpose(axes) for axes in permutations(range(k))) / math.factorial(k)
        arrays.append(spike + math.sqrt(k * variance / N) * noise)
    return signal, *arrays


def test_a_users_own_arrays_give_the_predicted_overlap(data):
    signal, matrix, tensor = data
    instance = simulate.Instance.from_data(MODEL, matrix=matrix, tensor=tensor)
    descents, amps = (
        simulate.descend(instance, DESCENT, steps=300, trials=8, seed=0),
        simulate.amp(instance, trials=8, seed=0),
    )
    # One instance fluctuates by about 0.4/√N.
    assert descents.best @ signal == pytest.approx(theory.recovered_state(MODEL).m, abs=0.06)
    assert amps.best @ signal == pytest.approx(theory.bayes_optimal(MODEL).m_amp, abs=0.08)
    x = descents.x[0]
    assert descents.energy[0, -1] == pytest.approx(-x @ matrix @ x / 0.5 - tensor @ x @ x @ x / 3, abs=1e-5)
    assert np.isnan(descents.m).all()
    known = simulate.Instance.from_data(MODEL, matrix=matrix, tensor=tensor, signal=5 * signal)
    assert simulate.descend(known, DESCENT, start=descents.best, steps=1).m[0] == pytest.approx(
        descents.best @ signal, abs=1e-5
    )


def test_wrong_arrays_are_named(data):
    _, matrix, tensor = data
    lopsided = tensor.copy()
    lopsided[3, 1, 2] += 0.01
    for words, arrays in {
        r"tensor must be a real array of shape \(160, 160, 160\)": {"matrix": matrix, "tensor": tensor[0]},
        "matrix must be a real array": {"matrix": matrix[1:], "tensor": tensor},
        "tensor must be symmetric": {"matrix": matrix, "tensor": lopsided},
        "matrix must be finite": {"matrix": matrix * np.nan, "tensor": tensor},
        "tensor must be given": {"matrix": matrix},
    }.items():
        with pytest.raises(ValueError, match=words):
            simulate.Instance.from_data(MODEL, **arrays)


@pytest.mark.parametrize("method", ["dense", "lazy"])
def test_the_landscape_has_the_models_mean_and_variance_at_small_N(method):
    model, N, trials = MixedSpin({2: 0.3, 4: 0.5}, signal={3: 0.7}), 5, 1500
    energy = simulate.descend(
        model, Optimizer(1e-3), N=N, m0=0.6, steps=1, trials=trials, seed=0, method=method
    ).energy[:, 0]
    assert energy.mean() == pytest.approx(-model.P(0.6), abs=4 * math.sqrt(0.8 / N / trials))
    assert N * energy.var() == pytest.approx(0.8, rel=4 * math.sqrt(2 / trials))


@pytest.mark.parametrize(("method", "batches"), [("lazy", None), ("dense", Batches("persistent"))])
def test_a_trial_is_the_same_however_it_is_run(tmp_path, method, batches):
    keywords = {
        "model": MODEL,
        "optimizer": Optimizer(0.05, temperature=0.2, batches=batches),
        "N": 30,
        "steps": 10,
        "method": method,
    }
    first = simulate.descend(**keywords, trials=2, seed=7, store=tmp_path / "store")
    again = simulate.descend(**keywords, trials=4, seed=first.seed, n_jobs=2)
    resumed = simulate.descend(**keywords, trials=4, seed=first.seed, store=tmp_path / "store")
    resumed.save(tmp_path / "runs.npz")
    loaded = simulate.load(tmp_path / "runs.npz")
    assert (again.C[:2] == first.C).all()
    assert (loaded.m == again.m).all()
    assert loaded.algorithm == keywords["optimizer"]
    assert len({*again.m[:, 0]}) == 4


def test_a_step_past_the_edge_is_an_error_unless_it_is_wanted():
    model = SpikedMatrixTensor(p=3, delta2=0.5, deltap=1.0)

    def simulation(optimizer, **keywords):
        return simulate.descend(model, optimizer, N=10**8, m0=0.3, steps=100, seed=0, **keywords).energy[0, -1]

    def exact(optimizer, **keywords):
        return theory.solve_discrete(model, optimizer, m0=0.3, steps=100, **keywords).energy[-1]

    for run in simulation, exact:  # the edge is at 2/(μ + 4) = 0.243
        assert run(Optimizer(0.24)) == pytest.approx(theory.recovered_state(model).energy, abs=1e-3)
        for optimizer in (
            Optimizer(0.25),
            Optimizer(50),
            Optimizer(0.2, momentum=0.8, nesterov=True),
            Optimizer(0.2, constraint="soft"),
        ):
            with pytest.raises(SolverError, match="try a step below"):
                run(optimizer)
        assert -0.1 < run(Optimizer(50), check_step=False) < 0


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"N": 10**5, "method": "dense"}, 'GB.*method="lazy"'),
        ({"N": 10**12, "hessian": True}, 'GB.*method="lazy" without hessian'),
        ({"N": 10**9, "steps": 10**5}, "GB.*solve_discrete"),
        ({"N": 10**5, "steps": 10**5, "method": "dense"}, "would not fit either"),
        ({"N": 50, "trials": 10**9}, "GB"),
        ({"N": 50, "method": "lazy", "optimizer": Optimizer(batches=Batches("fresh"))}, "cannot serve batches"),
        ({}, "N must"),
        ({"N": 50, "m0": 2}, "m0 must"),
        ({"N": 50, "optimizer": 0.1}, "optimizer must"),
        ({"N": 50, "seed": -1}, "seed must"),
        ({"N": 50, "hessian": "no"}, "hessian must"),
        ({"N": 50, "check_step": 0}, "check_step must"),
    ],
)
def test_impossible_requests_are_refused_at_once(keywords, words):
    with pytest.raises(ValueError, match=words):
        simulate.descend(**{"model": MODEL, "optimizer": DESCENT} | keywords)


@pytest.mark.parametrize("line", ["descend --momentum t/(t+3) --step 0.02 --response-from 2", "amp --estimator ml"])
def test_the_commands_write_the_theory_beside_the_runs(tmp_path, line):
    flags = f"{line} --snr 2 --deltap 1 --N 1e12 --steps 10 --trials 2 --jobs 1 --out".split()
    assert main([*flags, str(tmp_path)]) == 0
    rows = list(csv.DictReader((tmp_path / f"{flags[0]}.csv").read_text().splitlines()))
    assert len(rows) == 11
    for name in "m", "cosine":
        assert float(rows[-1][name]) == pytest.approx(float(rows[-1][f"{name}_theory"]), abs=2e-5)
    assert simulate.load(tmp_path / f"{flags[0]}.npz").N == 10**12


def test_the_command_takes_formulas_and_a_field(tmp_path):
    flags = "descend --mixture 3:0.5 --signal 1:-2 --N 1e12 --steps 10 --trials 2 --jobs 1 --step 0.01*(t+1)"
    assert main([*flags.split(), "--temperature", "2^-t", "--momentum", "1/4", "--out", str(tmp_path)]) == 0
    last = np.genfromtxt(tmp_path / "descend.csv", delimiter=",", names=True)[-1]
    assert (last["t"], last["temperature"]) == pytest.approx((0.55, 2**-10))
    assert last["m"] == pytest.approx(last["m_theory"], abs=2e-5)
    assert last["m"] < -0.3  # from +0.3
    assert simulate.load(tmp_path / "descend.npz").algorithm.step(9) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "flags",
    [
        "--N 1e6 --method dense",
        "--momentum 1",
        "--batches cyclic --fraction 0.3",
        "--N 20.5",
        "--fraction 0.25",
        "--keep 0.8",
        "--batches fresh --keep 0.8",
        "--stiffness 10",
        "--nesterov",
        "--step 0.1/t",
        "--step 0.1-0.01*t",
        "--temperature warm",
        "--momentum t/20",
    ],
)
def test_bad_flags_get_one_line_and_exit_code_2(tmp_path, capsys, flags):
    assert main(["descend", "--snr", "2", "--deltap", "1", "--out", str(tmp_path), *flags.split()]) == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_an_instance_and_its_run_may_share_a_seed():
    instance = simulate.Instance.sample(MODEL, 100, seed=1)
    assert simulate.descend(instance, DESCENT, m0=0.3, steps=1, seed=1).m[0, 0] == pytest.approx(0.3)
    assert abs(simulate.descend(instance, DESCENT, steps=1, seed=1).m[0, 0]) < 0.4


def test_amp_goes_on_from_a_start_that_has_no_prediction():
    instance = simulate.Instance.sample(MODEL, 50, seed=0)
    for scale, m in (0.7, 0.7), (1e200, 1):
        runs = simulate.amp(instance, start=scale * instance.signal, steps=1)
        assert runs.m[0, 0] == pytest.approx(m)
    assert simulate.prediction(runs) == {}


def test_the_step_check_goes_by_what_the_run_does(data):
    signal, matrix, _ = data
    model, corner = SpikedMatrixTensor(3, delta2=0.25, deltap=math.inf), np.diag(np.eye(len(matrix))[0])

    def descend(array, optimizer=DESCENT):
        return simulate.descend(
            simulate.Instance.from_data(model, matrix=array, signal=signal), optimizer, steps=300, seed=0
        )

    assert descend(matrix + 0.7 * np.eye(len(matrix))).m[0, -1] == pytest.approx(descend(matrix).m[0, -1], abs=1e-5)
    with pytest.raises(SolverError, match="oscillates"):
        descend(matrix - 5 * corner)
    with pytest.raises(SolverError, match="oscillates"):  # a stiff direction that both parts of the data feel
        descend(matrix - 8 / len(matrix), Optimizer(0.07, batches=Batches("cyclic", fraction=0.5)))
    for scale in 0, 0.1, 3, 1e200:
        with pytest.raises(ValueError, match="times as large"):
            descend(scale * matrix)


@pytest.mark.parametrize(("snr", "N", "step"), [(3, 60, 0.01), (300, 6, 1e-4)])
def test_two_cyclic_parts_at_a_small_step_end_where_the_full_data_do(snr, N, step):
    # At a small N and a large snr, the parts differ more by their share of the signal than by their noise.
    instance = simulate.Instance.sample(SpikedMatrixTensor.from_snr(3, snr=snr, deltap=1), N, seed=0)
    cyclic, full = (
        simulate.descend(instance, Optimizer(step, batches=batches), m0=0.3, steps=600, seed=0)
        for batches in (Batches("cyclic", fraction=0.5), None)
    )
    assert cyclic.m[0, -1] == pytest.approx(full.m[0, -1], abs=2e-3)


@pytest.mark.parametrize("name", ["tangent", "plain", "soft", "bayes", "ml"])
def test_the_cosine_is_that_of_the_angle_and_a_file_without_it_gives_what_it_can(name):
    instance, keywords = simulate.Instance.sample(MODEL, 20, seed=0), {"m0": 0.3, "steps": 210, "seed": 0}
    if name in ("bayes", "ml"):
        runs = simulate.amp(instance, estimator=name, **keywords)
    else:
        runs = simulate.descend(instance, Optimizer(0.02, constraint=name), **keywords)
    assert runs.cosine[0, -1] == pytest.approx(runs.best @ instance.signal / np.linalg.norm(runs.best))
    old = simulate.Runs(**{x.name: getattr(runs, x.name) for x in fields(runs) if x.name != "cosine"})
    known = ~np.isnan(old.cosine[0])
    assert known.sum() == (201 if name in ("soft", "bayes") else 211)
    np.testing.assert_allclose(old.cosine[0, known], runs.cosine[0, known], atol=1e-12)


def test_an_estimate_of_zero_has_no_cosine():
    runs = simulate.amp(MODEL, N=20, m0=0, steps=2, seed=0)
    assert np.isnan([runs.cosine[0], simulate.prediction(runs)["cosine"]]).all()


def test_the_drawn_semicircle_follows_a_state_off_the_sphere():
    model, optimizer = SpikedMatrixTensor(3, delta2=0.25, deltap=4), Optimizer(0.03, constraint="soft", stiffness=2)
    runs = simulate.descend(model, optimizer, N=100, m0=0.6, steps=100, trials=4, hessian=True, seed=0)
    edges = simulate.plot_runs(runs, figure=Figure()).axes[-1].lines[0].get_xdata()[[0, -1]]
    assert runs.mean("m")[-1] > 1.5
    assert edges == pytest.approx(runs.mean("hessian")[[0, -1]], abs=0.06 * np.ptp(edges))
