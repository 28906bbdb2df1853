from pathlib import Path

import numpy as np
import pytest
import xarray

import simulate
import theory

STORED = Path(__file__).parents[1] / "references" / "format_1"


@pytest.mark.parametrize(
    ("name", "rows", "dimensions"),
    [
        ("runs", 12, {"m": ("trial", "t"), "cosine": ("trial", "t"), "hessian": ("trial", "rank")}),
        ("discrete", 6, {"cosine": ("t",), "C": ("t", "s"), "chi": ("t", "s")}),
        ("descents", 1, {"m": ("trial",), "y": ("trial", "sample"), "eigenvalues": ("trial", "rank")}),
        ("scan", 2, {"success": ("alpha",), "strength_error": ("alpha",)}),
    ],
)
def test_a_result_becomes_a_table_and_a_netcdf_file(tmp_path, name, rows, dimensions):
    result = simulate.load(STORED / f"{name}.npz")
    result.to_xarray().to_netcdf(tmp_path / "data.nc", engine="scipy")
    data = xarray.load_dataset(tmp_path / "data.nc", engine="scipy")
    for variable, expected in dimensions.items():
        assert data[variable].dims == expected
        np.testing.assert_array_equal(data[variable], getattr(result, variable))
    assert len(result.to_pandas()) == rows


def test_a_long_run_has_its_correlation_at_the_kept_times():
    instance = simulate.Instance.sample(theory.MixedSpin({2: 0.5}), 5, seed=0)
    optimizer = theory.Optimizer(0.125, temperature=0.1)
    runs = simulate.descend(instance, optimizer, start=np.ones(5), steps=400, response_from=3, seed=0)
    assert runs.to_xarray()["C"].sel(trial=0, t_kept=50, s=0) == pytest.approx(runs.x.sum() / np.sqrt(5))
    assert list(runs.to_pandas()) == ["trial", "t", "m", "cosine", "energy", "mu", "chi"]
