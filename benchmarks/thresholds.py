"""Measured thresholds against the analytic line.

    python benchmarks/thresholds.py [--random COUNT] [--jobs N]

The exit code is 1 if a value misses the line by more than its error bar, or by 0.01% at T = 0. On the grid, which keeps
away from the noses of the lines, the limit at T > 0 is 0.03%; at random points it is 0.3%.
"""

import argparse
import sys
import time

import numpy as np

import theory
from theory.runtime.io.tables import table
from theory.runtime.jobs.workers import Workers

GRID = [(p, deltap, heat) for p in (3, 4, 5) for heat in (0.0, 0.5) for deltap in (0.2, 1.0, 4.0)]
GRID += [(3, 0.2, 1.0), (3, 1.0, 1.0), (3, 4.0, 1.0), (4, 0.2, 1.0), (4, 0.4, 1.0), (5, 0.1, 1.0), (5, 0.2, 1.0)]
GRID += [(3, 0.2, 1.5), (3, 0.3, 1.5), (4, 0.2, 1.2)]


def random_point(seed):
    """Crowded towards T = 1, where the measurement is hardest."""
    rng = np.random.default_rng([seed, 1])
    heat = float(rng.choice([0, rng.uniform(0, 1), rng.uniform(0.5, 1), 1, rng.uniform(1, 2)]))
    return (
        int(rng.choice([3, 4, 5, 8, 12])),
        float(np.exp(rng.uniform(np.log(0.05), np.log(10 if heat < 1 else 1)))),
        heat,
    )


def measure(p, deltap, temperature, warm_limit):
    start = time.perf_counter()
    measured = theory.measure_threshold(p, deltap, temperature=temperature)
    exact = float(theory.critical_snr("langevin", p, deltap, temperature=temperature))
    miss, bar = 100 * (measured.snr / exact - 1), 100 * measured.error / exact
    verdict = "ok" if abs(miss) < min(bar, warm_limit if temperature else 0.01) else "WRONG"
    return exact, round(miss, 4), round(bar, 4), len(measured.runs), round(time.perf_counter() - start, 1), verdict


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", type=int, metavar="COUNT", help="random points instead of the grid")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    points = [random_point(seed) for seed in range(arguments.random)] if arguments.random else GRID
    tasks = [
        {"p": p, "deltap": deltap, "temperature": heat, "warm_limit": 0.3 if arguments.random else 0.03}
        for p, deltap, heat in points
    ]
    outcomes = Workers(n_jobs=arguments.jobs, progress=True).map(measure, tasks, label="Points")
    rows = [point + (x.value or ("",) * 5 + (x.failure,)) for point, x in zip(points, outcomes, strict=True)]
    print(table(("p", "deltap", "T", "analytic", "miss, %", "error bar, %", "runs", "seconds", ""), rows))
    sys.exit(any(row[-1] == "WRONG" for row in rows))
