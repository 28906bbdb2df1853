"""Optimizers whose step, temperature or momentum is a function of the step number."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import simulate
import theory
from theory import MixedSpin, Optimizer, SolverError, SpikedMatrixTensor, solve_discrete

MODEL = SpikedMatrixTensor(3, delta2=0.5, deltap=1)
SCHEDULED = Optimizer(
    lambda t: 0.02 * min(t + 1, 5), temperature=lambda t: 1 / (1 + t), momentum=lambda t: 0.5 * (t > 2), nesterov=True
)


def exact(optimizer, steps=8):
    return solve_discrete(MODEL, optimizer, m0=0.3, steps=steps)


def simulated(optimizer, steps=8, **keywords):
    return simulate.descend(MODEL, optimizer, m0=0.3, steps=steps, seed=0, **{"N": 10**6} | keywords)


@given(
    st.lists(st.tuples(st.floats(1e-3, 0.4), st.floats(0, 2), st.floats(0, 0.9)), min_size=1, max_size=9), st.booleans()
)
def test_on_a_matrix_a_schedule_acts_on_each_eigenvalue(rows, nesterov):
    """A state is a combination of the start and the kicks, with coefficients that depend on the eigenvalue."""
    angles = np.pi * np.arange(1, 13) / 13
    eigenvalues, weights = 2 * np.cos(angles), 2 / 13 * np.sin(angles) ** 2  # Gauss's rule for the semicircle
    x = before = np.eye(len(rows) + 1, 1) * np.ones(12)
    forces = [0.0]
    for t, (step, temperature, beta) in enumerate(rows):
        ahead = x + beta * (x - before) + step * eigenvalues * (x + nesterov * beta * (x - before))
        ahead[t + 1] = math.sqrt(2 * temperature * step)
        x, before = ahead / math.sqrt((ahead**2).sum(axis=0) @ weights), x
        forces.append((x**2).sum(axis=0) @ (weights * eigenvalues))
    steps, temperatures, momenta = zip(*rows, strict=True)
    optimizer = Optimizer(
        steps.__getitem__,
        temperature=temperatures.__getitem__,
        momentum=momenta.__getitem__,
        nesterov=nesterov,
        constraint="plain",
    )
    run = solve_discrete(MixedSpin({2: 0.5}), optimizer, steps=len(rows), check_step=False)
    np.testing.assert_allclose(run.energy, -np.array(forces) / 2, atol=1e-12)
    np.testing.assert_allclose(run.mu, np.add(forces, [*temperatures, np.nan]), atol=1e-12)  # that list has ended
    np.testing.assert_allclose(run.t, np.cumsum([0, *steps]), rtol=1e-14)


def test_uneven_steps_and_a_cooling_tend_to_the_continuous_theory():
    counts, values = np.array([40, 60, 90, 140, 200]), []
    for n in counts:
        times = np.linspace(0, 1, n + 1) * np.linspace(1, 2, n + 1)
        optimizer = Optimizer(np.diff(times).item, temperature=np.exp(-times).item)
        run = exact(optimizer, n)
        values.append((run.t[-1], run.m[-1], run.energy[-1], run.mu[-1]))
    flow = theory.solve_dmft(MODEL, m0=0.3, temperature=lambda t: math.exp(-t), t_max=2)
    limit = np.polynomial.polynomial.polyfit(40 / counts, values, 4)[0]
    np.testing.assert_allclose(limit, [2, flow.m(2), flow.energy(2), flow.mu(2)], atol=2e-5)


@pytest.mark.parametrize("run", [exact, simulated])
def test_a_constant_function_is_its_number(run):
    functions = Optimizer(lambda t: 0.1, temperature=lambda t: 0.2, momentum=lambda t: t / (t + 3))
    numbers = Optimizer(0.1, temperature=0.2, momentum="t/(t+3)")
    assert (functions.scheduled, numbers.scheduled) == (True, False)
    one, other = run(functions, 10), run(numbers, 10)
    for name in "m", "mu", "C":
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    np.testing.assert_allclose(one.t, other.t, rtol=1e-15)


@pytest.mark.parametrize("run", [exact, simulated])
@pytest.mark.parametrize(
    ("name", "bad"),
    [("step", 0), ("step", math.inf), ("temperature", -1), ("temperature", math.nan), ("momentum", 1)]
    + [("momentum", x) for x in (-0.1, None, "0.5", 0.5j, [0.5], np.ones(2) / 2)],
)
def test_a_bad_value_is_named_with_its_step_before_the_first_update(run, name, bad):
    diverging = Optimizer(1e9, constraint="soft")
    with pytest.raises(ValueError, match=f"^{name} at step 37 must"):
        run(replace(diverging, **{name: lambda t: bad if t >= 37 else 0.5}), 50)


def test_a_function_that_fails_is_named_and_a_huge_request_never_calls_it():
    optimizer = Optimizer(lambda t: 0.1 / t)
    for run in exact, simulated:
        with pytest.raises(ValueError, match=r"^step fails at step 0: ZeroDivisionError"):
            run(optimizer)
        with pytest.raises(ValueError, match="GB"):
            run(optimizer, 10**12)
    with pytest.raises(ValueError, match="noise_at"):
        _ = optimizer.noise


def test_a_function_is_read_once_so_that_a_random_one_has_a_theory():
    rng = np.random.default_rng(0)
    runs = simulated(Optimizer(lambda t: rng.uniform(0.01, 0.2)), N=10**12, trials=2)
    np.testing.assert_allclose(np.diff(runs.t), np.random.default_rng(0).uniform(0.01, 0.2, 8))
    assert abs(runs.energy - simulate.prediction(runs)["energy"]).max() < 2e-5


@pytest.mark.parametrize(("run", "field"), [(exact, "optimizer"), (simulated, "algorithm")])
def test_a_result_keeps_its_schedules_in_files_and_tables(tmp_path, run, field):
    (result := run(SCHEDULED)).save(tmp_path / "run.npz")
    loaded = simulate.load(tmp_path / "run.npz")
    optimizer = getattr(loaded, field)
    assert {optimizer} == {getattr(result, field)}
    assert (optimizer.scheduled, optimizer.step(2), repr(loaded)) == (True, 0.06, repr(result))
    np.testing.assert_array_equal(run(optimizer).mu, result.mu)
    with pytest.raises(ValueError, match=r"^step fails at step 8.*0 to 7"):
        run(optimizer, 9)
    table = loaded.to_pandas()
    np.testing.assert_allclose(table["step"], [*np.diff(result.t), np.nan])
    np.testing.assert_allclose(table["temperature"], 1 / np.arange(1, 10))


def test_a_store_goes_by_the_values_of_a_schedule(tmp_path):
    def run(late, **keywords):
        return simulated(Optimizer(lambda t: 0.1 if t < 7 else late), trials=2, **keywords).m

    first = run(0.1, store=tmp_path)
    assert (run(0.1, store=tmp_path) == first).all()
    assert len(list(tmp_path.iterdir())) == 2
    assert (run(0.05, store=tmp_path) == run(0.05)).all()
    assert len(list(tmp_path.iterdir())) == 4


def test_a_sweep_over_schedules_runs_in_workers_resumes_and_saves(tmp_path):
    grid = {"model": MODEL, "optimizer": [Optimizer(lambda t, a=a: a / (1 + t)) for a in (0.1, 0.2)], "steps": 3}
    first = theory.sweep(solve_discrete, grid, n_jobs=2, store=tmp_path / "store", key="v1")
    theory.sweep(solve_discrete, grid, store=tmp_path / "store", key="v1").save(tmp_path / "sweep.npz")
    loaded = theory.load(tmp_path / "sweep.npz")
    assert len(list((tmp_path / "store").iterdir())) == 2
    np.testing.assert_allclose(loaded.array("t")[:, -1], [1.1 / 6, 2.2 / 6])
    assert loaded.to_xarray().identical(first.to_xarray())
    assert loaded.values[1].optimizer.step(1) == 0.1
    with pytest.raises(ValueError, match="holds no code"):
        exact(loaded.grid["optimizer"][0])


def test_the_drawn_semicircle_takes_the_last_temperature_out_of_mu():
    def panels(temperature):
        runs = simulated(Optimizer(temperature=temperature), N=10, hessian=True)
        return simulate.plot_runs(runs, figure=Figure()).axes

    cold, heated_too_late = panels(0), panels(lambda t: 5.0 * (t == 8))
    assert heated_too_late[-2].get_ylabel() == "temperature"
    np.testing.assert_allclose(heated_too_late[-1].lines[0].get_xdata(), cold[-1].lines[0].get_xdata())
    assert not panels(np.zeros(8).item)[-1].lines  # the last μ is not known


@pytest.mark.parametrize(
    ("steps", "momentum", "stable"),
    [  # the edge of a constant step is at 0.243 without momentum, and at 0.46 with 0.9
        ((0.05, 0.3), 0, True),
        ((0.12, 0.5), 0, True),
        ((0.1,) * 9 + (3,), 0, True),
        ((0.05, 0.5), 0, False),
        ((0.01, 0.3), 0, False),
        ((0.1, 0.1, 3), 0, False),
        ((0.05, 0.05, 0.3), 0.9, False),
    ],
)
def test_uneven_steps_are_refused_exactly_if_the_run_does_not_settle(steps, momentum, stable):
    optimizer = Optimizer(lambda t: steps[t % len(steps)], momentum=momentum)
    free = solve_discrete(MODEL, optimizer, m0=0.3, steps=150, check_step=False)
    assert (free.energy[-10:].max() < theory.recovered_state(MODEL).energy + 1e-3) == stable
    if stable:
        assert (exact(optimizer, 150).m == free.m).all()
    else:
        with pytest.raises(SolverError, match="oscillates"):
            exact(optimizer, 150)


@pytest.mark.parametrize("check_step", [True, False])
def test_rounding_that_a_late_instability_amplifies_is_never_a_result(check_step):
    model, optimizer = SpikedMatrixTensor(3, delta2=0.25, deltap=math.inf), Optimizer(lambda t: 0.006 * (t + 1))
    assert solve_discrete(model, optimizer, m0=0.3, steps=55).energy[-1] == pytest.approx(-2.5, abs=1e-6)
    with pytest.raises(SolverError, match="edge"):
        solve_discrete(model, optimizer, m0=0.3, steps=66, check_step=check_step)


def test_a_step_that_fades_to_nothing_in_a_bath_is_no_divergence():
    runs = simulated(Optimizer(lambda t: 0.1 * 1e-6**t, temperature=1), N=100)
    assert runs.m[0, -1] == pytest.approx(runs.m[0, 3], abs=1e-7)
    assert len(runs.to_pandas()) == 9  # though its last times are equal
