"""Time the static theory: a 500 × 500 grid of Σ(m, e), 200 points of every line, and ground states.

python benchmarks/statics.py
"""

import time

import numpy as np

import theory
from theory.lines import LINES
from theory.runtime.io.tables import table


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return f"{time.perf_counter() - start:.3f}"


if __name__ == "__main__":
    orders, m, energy = (3, 4, 9), np.linspace(-1, 1, 500), np.linspace(-3, 0, 500)[:, None]
    models = [theory.SpikedMatrixTensor.from_snr(p, snr=2.3, deltap=0.7) for p in orders]
    complexity, rng = theory.complexity, np.random.default_rng(0)
    rows = [
        (f"grid of {kind}", *(seconds(complexity, x, m, energy, kind) for x in models))
        for kind in ("minima", "stationary")
    ]
    for line in LINES:  # other points for each line, so that none gains from another's cache
        rows.append((line, *(seconds(theory.critical_snr, line, p, np.exp(rng.uniform(-4, 2, 200))) for p in orders)))
    weak = [theory.SpikedMatrixTensor.from_snr(p, snr=2.0, deltap=4.0) for p in orders]  # beyond one step for p > 3
    rows.append(("energies", *(seconds(theory.energies, model) for model in weak)))
    print(table(("seconds", *(f"p = {p}" for p in orders)), rows))
