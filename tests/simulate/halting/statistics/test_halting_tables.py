from pathlib import Path

import numpy as np
import pytest
import xarray
from scipy import stats

import simulate
from simulate import halting
from simulate.halting import HaltingTimes, ScalingScan

FORMAT_1 = Path(__file__).parents[3] / "references" / "format_1"


def written(result, folder):
    result.to_xarray().to_netcdf(folder / "result.nc", engine="scipy")
    return xarray.load_dataset(folder / "result.nc", engine="scipy")


def test_times_lie_on_trials_and_tolerances(tmp_path):
    result = halting.qr(8, eps=[1e-2, 1e-8], trials=5, seed=0)
    data, alone = written(result, tmp_path), halting.qr(8, eps=1e-8, trials=5, seed=0)
    assert data["times"].sel(eps=1e-8).values.tolist() == alone.to_pandas()["times"].tolist() == alone.times.tolist()
    assert (data.attrs["N"], data.attrs["ensemble"], alone.to_xarray().attrs["eps"]) == (8, "GOE", 1e-8)
    assert len(result.to_pandas()) == 10


def test_a_moment_test_has_a_row_for_each_sample_whatever_its_name(tmp_path):
    samples = [HaltingTimes.measured([1, 2, 6], "caf\udce9", 温度=3, mode="a"), HaltingTimes.measured([1, 3], "計測")]
    data = written(halting.moment_test(samples), tmp_path)
    assert data["label"].values.tolist() == [r"caf\udce9", "計測"]
    assert data["skewness"].values == pytest.approx([stats.skew([1, 2, 6]), 0])
    assert data.attrs["verdict"] == "undecided"
    assert [written(sample, tmp_path).attrs["label"] for sample in samples] == [r"caf\udce9", "計測"]


def test_a_scan_has_a_row_for_each_step_and_tolerance(tmp_path):
    found = halting.scan(halting.spin_glass, N=10, step=[0.05, 0.1], eps=[0.1, 0.5, 1], trials=4, seed=0)
    data, times = written(found, tmp_path), halting.spin_glass(10, step=0.1, eps=0.5, trials=4, seed=0).times
    assert data["times"].sel(step=0.1, eps=0.5).values.tolist() == times.tolist()
    assert data["mean"].sel(step=0.1, eps=0.5) == pytest.approx(times.mean())
    assert (len(found.to_pandas()), len(found.to_pandas("times")), data.attrs["N"]) == (6, 24, 10)
    with pytest.raises(ValueError, match="one for each step"):
        ScalingScan.of(np.array([0.1]), list(found.results))


@pytest.mark.parametrize("name", ["halting_times", "moment_test", "scaling_scan"])
def test_files_of_format_1_become_tables(name, tmp_path):
    result = simulate.load(FORMAT_1 / f"{name}.npz")
    assert written(result, tmp_path).data_vars
    assert len(result.to_pandas()) > 1
