"""A sweep as a Dataset and as a table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import theory

GRID = {"a": [2, 3, -1], "b": [10, 20]}


@pytest.fixture
def written(tmp_path):
    """The Dataset, as it comes back from a file."""

    def through_a_file(function, grid=GRID):
        result = theory.sweep(function, grid)
        result.to_pandas()
        result.to_xarray().to_netcdf(tmp_path / "sweep.nc", engine="scipy")
        data = xr.load_dataset(tmp_path / "sweep.nc", engine="scipy")
        result.to_xarray().to_netcdf(tmp_path / "sweep4.nc")
        xr.testing.assert_equal(data, result.to_xarray())
        return data

    return through_a_file


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (lambda y: y, {"value": 60}),
        (lambda y: {"y": y, "more": {"z": -y, "none": None}}, {"y": 60, "more.z": -60}),
        (lambda y: (y, "odd"), {"value[0]": 60, "value[1]": "odd"}),
        (lambda y: {"y": np.eye(2) * y, "list": [y, 1]}, {"y": [[60, 0], [0, 60]], "list": [60, 1]}),
        (lambda y: f"λ = {y}", {"value": "λ = 60"}),
        (lambda y: {"E/N": y}, {"E_over_N": 60}),
        (lambda y: {"<m>": y, "% ok": 1, "a\nb ": 2}, {"value.<m>": 60, "value.% ok": 1, "a_b_": 2}),
        (lambda y: {"E/N": y, "E_over_N": 1}, {"E_over_N": 60, "value.E_over_N": 1}),
        (lambda y: pd.Series({"x": 1, "y": y}), {"x": 1, "y": 60}),
        (lambda y: pd.Series([1, y], index=["x", "x"]), {"value": [1, 60]}),
        (lambda y: {"f": pd.DataFrame({"x": [1], "y": y}), "d": xr.DataArray([y])}, {"f": [[1, 60]], "d": [60]}),
        (lambda y: {"y": y + 1j}, {"y_real": 60, "y_imag": 1}),
        (lambda y: {"a": y, "failure": 1, "value.a": 2}, {"value.a": 60, "value.failure": 1, "value.value.a": 2}),
        (lambda y: {"y": y if y < 50 else "large"}, {"y": np.nan, "value.y": "large"}),
        (lambda y: np.ones(1 + (y < 50)), {"value": [1, np.nan]}),
        (lambda y: {"y": [np.ones(1), "x"], "f": np.sin}, {"y[0]": [1], "y[1]": "x", "f": "sin"}),
    ],
)
def test_any_value_lands_on_its_point_and_a_failure_keeps_its_message(written, value, expected):
    data = written(lambda a, b: value(a * b) if a > 0 else 1 / 0)
    assert set(data.data_vars) == {*expected, "failure"}
    for name, part in expected.items():
        np.testing.assert_array_equal(data[name].sel(a=3, b=20), part)
        failed = data[name].sel(a=-1)
        assert (failed == "").all() if isinstance(part, str) else failed.isnull().all()
    assert data["failure"].sel(b=10).values.tolist() == ["", "", "ZeroDivisionError: division by zero"]


def test_results_keep_their_own_dimensions(written):
    model = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1)
    data = written(theory.state_evolution, {"model": model, "m0": [0.5, 1], "steps": 2})
    assert float(data["m"].sel(m0=1, step=1)) == 0.75  # Q′(1)/(1 + Q′(1))
    assert (data.attrs["fixed_steps"], data.attrs["fixed_model"]) == (2, repr(model))
    data = written(theory.state_evolution, {"model": model, "m0": 1, "steps": [1, 2]})
    np.testing.assert_array_equal(data["step"], [[0, 1, np.nan], [0, 1, 2]])
    assert data["m"].dims == data["step"].dims
    data = written(lambda step: theory.state_evolution(model, 1, 1), {"step": [7]})
    assert float(data["m"].sel({"step": 7, "value.step": 1})) == 0.75


def test_any_axis_can_be_selected_on(written):
    models = [theory.MixedSpin({3: 1.0}), theory.MixedSpin({4: 1.0})]
    grid = {
        "model": models,
        "f": [np.sin, lambda: 0, lambda: 1],
        "N": [10**10],
        "seed": [2**63 + 1],
        "a0": [None, 0.5],
        "failure": ["=x"],
        "mode": True,
    }
    data = written(lambda model, **_: theory.energies(model), grid)
    point = data.sel(model=str(models[1]), f="<lambda> #2", N=10**10, seed=str(2**63 + 1), a0=0.5, failure="=x")
    assert (float(point["threshold"]), point["value.failure"]) == (pytest.approx(-(3**0.5)), "")


def test_the_table_is_long_and_arrays_of_other_shapes_join_it_by_name():
    result = theory.sweep(lambda a, b: {"y": a * b, "u": [a, b], "v": [b, a], "w": np.ones(5)}, GRID)
    table = result.to_pandas()
    assert list(table) == ["a", "b", "u_0", "y", "u", "v", "failure"]
    assert table.query("a == 3 and b == 20")[["y", "u", "v"]].values.tolist() == [[60, 3, 20], [60, 20, 3]]
    assert len(result.to_pandas("w")) == 30
    assert theory.sweep(lambda a, b: 1 / 0, GRID).to_pandas()["failure"].str.contains("Zero").all()


def test_the_table_of_runs_has_each_runs_rows_once():
    def run(steps):
        model = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1)
        return theory.solve_discrete(model, theory.Optimizer(0.1), m0=0.3, steps=steps)

    result = theory.sweep(run, {"steps": [2, 4, -1]})
    table = result.to_pandas()
    assert table["steps"].tolist() == [2] * 3 + [4] * 5 + [-1]
    assert table["m"].tolist()[:-1] == [*run(2).m, *run(4).m]
    assert len(result.to_pandas("C")) == 3**2 + 5**2 + 1
    both = theory.sweep(lambda n: {"a": run(n), "b": run(1), "u": [1, 2]}, {"n": [2]})
    assert (len(both.to_pandas()), len(both.to_pandas("b.m"))) == (3, 2)


def test_padding_makes_no_row_and_a_true_nan_keeps_its_own():
    table = theory.sweep(lambda n: {"y": n, "u": np.full(n, np.nan)}, {"n": [1, 3, 0]}).to_pandas()
    assert table["y"].tolist() == [1, 3, 3, 3, 0]


@pytest.mark.parametrize("kind", ["M8[ns]", "m8[ns]", "M8[D]"])
def test_an_axis_of_times_stays_one(written, kind):
    times = np.array([1, 2]).astype(kind)
    assert {x.dtype for x in theory.sweep(lambda t: 0, {"t": times}).grid["t"]} == {times.dtype}
    assert written(lambda t: float(t == times[1]), {"t": times})["value"].sel(t=times[1]) == 1


def test_a_sweep_of_format_1_has_its_tables():
    result = theory.load(Path(__file__).parents[3] / "references" / "format_1" / "sweep.npz")
    assert (float(result.to_xarray()["sum"].sel(x=2, y=1.5)), len(result.to_pandas())) == (3.5, 6)  # 2 points failed
