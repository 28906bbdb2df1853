import csv
import re

import numpy as np
import pytest
from scipy.stats import ks_2samp
from single_index_runs import square_loss

import simulate
import theory
from simulate.cli.main import main
from theory import Batches, Optimizer, PhaseRetrieval, SingleIndex, SolverError

SQUARE = "(h - y)**2/2"


def test_lazy_runs_have_the_law_of_dense_ones_after_every_direction_is_known():
    model, optimizer = SingleIndex(2, loss="(tanh(h) - y)**2"), Optimizer(0.1, temperature=0.1)
    settings = {"N": 4, "steps": 5, "trials": 200, "check_step": False}
    dense, lazy = (
        simulate.descend(model, optimizer, method=method, seed=seed, **settings)
        for seed, method in enumerate(("dense", "lazy"))
    )
    for name in "m", "energy", "mu":
        assert ks_2samp(getattr(dense, name)[:, -1], getattr(lazy, name)[:, -1]).pvalue > 1e-3


def test_a_long_lazy_run_follows_marchenko_and_pastur():
    optimizer = Optimizer(0.02)
    run = simulate.descend(SingleIndex(1.5, loss=SQUARE), optimizer, N=20_000, m0=0.2, steps=200, seed=0)
    assert run.method == "lazy"
    np.testing.assert_allclose([run.m[0], run.energy[0]], square_loss(1.5, optimizer, 0.2, 200), atol=0.025)  # 3/√N


@pytest.mark.parametrize("method", ["dense", "lazy"])
@pytest.mark.parametrize(("step", "batches"), [(0.1, None), (0.03, Batches("reshuffled", fraction=0.25))])
def test_thrown_samples_raise_and_name_a_step_that_works(step, batches, method):
    def energy(step, **keywords):
        settings = {"N": 500, "m0": 0.2, "steps": 15, "seed": 0, "method": method} | keywords
        return simulate.descend(PhaseRetrieval(4, a0=1), Optimizer(step, batches=batches), **settings).energy[0]

    assert energy(step, check_step=False).max() > 50
    with pytest.raises(SolverError, match="rarest samples diverge") as error:
        energy(step)
    advice = float(re.search("below (.*?),", str(error.value))[1])
    assert energy(advice).argmax() == 0
    assert energy(10 * advice, check_step=False).max() > 50


def test_a_small_run_that_only_heats_up_does_not_raise():
    runs = simulate.descend(PhaseRetrieval(4, a0=1), Optimizer(0.002, temperature=30), N=5, m0=1, trials=10, seed=0)
    assert runs.energy.max() > 10  # above a random start, with 20 samples


def test_the_hessian_and_the_response_of_a_perfect_fit():
    # At x = x* the Hessian is AᵀA, whose mean inverse eigenvalue is 1/(α − 1).
    settings = {"N": 100, "m0": 1, "steps": 60, "hessian": True, "response_from": 0, "seed": 0}
    run = simulate.descend(SingleIndex(4, loss=SQUARE), Optimizer(0.1), **settings)
    assert [run.hessian.min(), run.hessian.mean(), run.hessian.max()] == pytest.approx([1, 4, 9], rel=0.15)
    assert run.chi[0, -1] == pytest.approx(1 / 3, rel=0.25)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: simulate.descend(x, Optimizer(), N=50, method="lazy", hessian=True), "cannot serve hessian"),
        (lambda x: simulate.descend(x, Optimizer(), N=50, method="lazy", response_from=0), "cannot serve response"),
        (lambda x: simulate.descend(x, Optimizer(), N=10**14), "GB"),
        (lambda x: simulate.descend(x, Optimizer(), N=3), "no sample"),
        (lambda x: simulate.amp(x, N=50), "model must"),
        (
            lambda x: simulate.prediction(
                simulate.descend(theory.MixedSpin({2: 1}), Optimizer(), N=5, steps=1), samples=2000
            ),
            "^samples is only",
        ),
    ],
)
def test_what_cannot_be_served_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call(PhaseRetrieval(0.1))


def test_the_command_draws_the_runs_over_the_theory(tmp_path):
    flags = f"descend --alpha 3 --steps 5 --trials 4 --N 300 --samples 1024 --jobs 1 --out {tmp_path}".split()
    assert main([*flags, "--loss", SQUARE]) == 0
    last = list(csv.DictReader((tmp_path / "descend.csv").read_text().splitlines()))[-1]
    runs = simulate.load(tmp_path / "descend.npz")
    m = square_loss(3, runs.algorithm, 0.3, 5)[0, -1]
    assert abs(float(last["m_theory"]) - m) < float(last["m_theory_error"]) < 0.01
    assert float(last["m"]) == pytest.approx(m, abs=0.05)
    assert runs.model == SingleIndex(3, loss=SQUARE)


@pytest.mark.parametrize(
    "flags", ["--a0 1", "--alpha 2 --snr 2", "--alpha 2 --label z", "--alpha 2 --a0 1 --loss h", "--alpha 2 --loss x"]
)
def test_the_command_refuses_flags_that_do_not_make_one_model(flags, tmp_path, capsys):
    assert main(["descend", *flags.split(), "--out", str(tmp_path)]) == 2
    assert flags.split()[-2].lstrip("-") in capsys.readouterr().err
