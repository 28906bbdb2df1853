"""Means, spreads and accuracies against literal programs that were written and run apart from this package."""

import json
import math
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from simulate import halting

ROWS = json.loads((Path(__file__).parents[3] / "references" / "halting.json").read_text())["rows"]
KEYWORDS = {"ensemble": "ensemble", "N": "N", "M": "M", "law": "couplings", "eta": "step"}
KEYWORDS |= {"fields": "fields", "tangent_step": "tangent_step"}
EXPERIMENTS = {
    "qr": (halting.qr, {}),
    "cg": (halting.cg, {}),
    "spin_gd": (halting.spin_glass, {}),
    "spin_sgd": (halting.spin_glass, {}),
    "mnist_gd": (halting.mnist, {"data": "sample"}),
    "mnist_sgd": (halting.mnist, {"data": "sample", "batch_size": 1}),
}
FLOORS = {"gaussian": -1.63299, "bernoulli": -1.63299 * 0.5**0.5, "uniform": -1.63299 * 1.5 ** (1 / 3) / 3**0.5}


def setting(row):
    return row["experiment"], {keyword: row[name] for name, keyword in KEYWORDS.items() if name in row}


CASES = [(*key, list(rows)) for key, rows in groupby(ROWS, setting)]


@pytest.mark.parametrize(
    ("name", "settings", "rows"), CASES, ids=[f"{name}{[*how.values()]}" for name, how, _ in CASES]
)
def test_an_experiment_has_the_reference_statistics(name, settings, rows):
    function, more = EXPERIMENTS[name]
    result = function(**settings, **more, eps=[row["eps"] for row in rows], trials=rows[0]["n"], seed=0)
    for row, ours, accuracy in zip(rows, result.moments(), result.accuracy.T, strict=True):
        slack = 0.005 * (name == "cg")  # the order of sums moves the times of CG
        assert ours.unhalted == 0
        assert abs(ours.mean - row["mean"]) < 4 * math.hypot(ours.mean_error, row["mean_se"]) + slack * row["mean"]
        assert abs(ours.sd - row["sd"]) < 4 * math.hypot(ours.sd_error, row["sd_se"]) + slack * row["sd"]
        for measure, scale in ("energy_per_spin", FLOORS.get(row.get("law"))), ("test_accuracy", 1):
            if f"{measure}_mean" in row:
                assert abs(np.mean(accuracy) * scale - row[f"{measure}_mean"]) < 4 * 2**0.5 * row[f"{measure}_se"]
