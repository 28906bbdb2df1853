"""Times of recovery against the law of −ln|Z| and against their theory, as N grows. It takes 3 minutes on one core.

python benchmarks/halting_recovery.py STORE
"""

import sys

import numpy as np

import theory
from simulate import halting
from simulate.halting.prediction import largest_gap, predicted_law
from simulate.halting.statistics.result import moment_table
from theory.runtime.io.tables import table

MODEL, TRIALS = theory.SpikedMatrixTensor.from_snr(3, snr=6, deltap=1), 2500


def times(N, seed, **settings):
    optimizer = theory.Optimizer(0.1, **settings)
    return halting.recovery(MODEL, optimizer, N=N, trials=TRIALS, seed=seed, store=sys.argv[1], n_jobs=-1)


def distance(values):
    return halting.distances(halting.HaltingTimes.measured(values))["Bakhtin-Correll"]


if __name__ == "__main__":
    sizes = [times(10**k, seed=k) for k in (3, 4, 6, 9, 12)]
    others = [times(10**9, seed=0, momentum=0.5), times(10**9, seed=1, temperature=0.3)]
    rows = [
        (
            x.label,
            f"{distance(x.times):.3f}",
            f"{distance(x.times[x.accuracy > 0]):.3f}",
            f"{largest_gap(x, predicted_law(x)):.3f}",
        )
        for x in sizes + others
    ]
    print(moment_table(sizes + others), table(("", "to −ln|Z|", "with m > 0", "to the theory"), rows), sep="\n\n")
    for size in TRIALS, TRIALS // 2:
        exact = [distance(20 - np.log(abs(z))) for z in np.random.default_rng(0).standard_normal((200, size))]
        print(f"{size} draws of −ln|Z| itself: median and 95% of the distance", np.percentile(exact, [50, 95]).round(3))
    for name, group in ("N", sizes), ("N from 1e6", sizes[2:]), ("optimizers", [sizes[3], *others]):
        test = halting.moment_test(group)
        print(f"Across {name}: {test.verdict}; {test.reason}")
