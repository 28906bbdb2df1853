"""The measurements that docs/halting-paper.md sets beside the paper's. They take 75 minutes on one core.

python benchmarks/halting_paper.py STORE [qr] [cg] [glass] [mnist] [stops]
"""

import sys

import numpy as np

from simulate import halting
from theory.runtime.io.tables import table

SHARED = {"seed": 0, "store": sys.argv[1], "n_jobs": -1}


def across_ensembles(results):
    for samples in zip(*(result.by_tolerance() for result in results), strict=True):
        print(halting.moment_test(samples), end="\n\n")


def curve(result):
    columns = result.accuracy_curve()
    print(result.label, table(list(columns), np.transpose(list(columns.values())).tolist()), sep="\n", end="\n\n")


def qr():
    across_ensembles([halting.qr(150, name, trials=16_000, **SHARED) for name in ("BE", "GOE", "GUE", "QUE")])


def cg():
    for M in 544, 500:
        names = ("LUE", "LOE", "PBE")
        across_ensembles([halting.cg(500, M, name, eps=[1e-8, 1e-10], trials=16_000, **SHARED) for name in names])
    curve(halting.cg(500, 500, "LOE", eps=0.1 ** np.arange(1, 13), trials=2000, **SHARED))


def glass():
    loose, tight = [2, 1, 0.7, 0.3], [0.1, 0.01, 0.005]
    gaussian = halting.spin_glass(400, eps=loose + tight, trials=1000, **SHARED)
    others = [halting.spin_glass(400, law, eps=loose, trials=1000, **SHARED) for law in ("bernoulli", "uniform")]
    print(halting.moment_test([result.by_tolerance()[3] for result in (gaussian, *others)]), end="\n\n")
    small = [halting.spin_glass(75, step=step, eps=loose + tight, trials=10_000, **SHARED) for step in (0.05, 0.2)]
    slow = halting.spin_glass(400, step=0.05, eps=loose, trials=300, **SHARED)
    for result in gaussian, *small, slow:
        print(result.settings, halting.moment_test(result), sep="\n")
        curve(result)
    for fields in 2, 5:
        print(halting.spin_glass(75, fields=fields, trials=4000, **SHARED), end="\n\n")


def mnist():
    for step, batch, eps in (0.02, 100, [0.7, 0.1]), (0.2, 100, [0.7, 0.1]), (0.02, 1, [0.03]):
        result = halting.mnist(
            step=step, batch_size=batch, eps=[*eps, 0.01, 0.005], data="sample", trials=5000, **SHARED
        )
        print(halting.moment_test(result))
        curve(result)


def stops():
    """The other rules: at the paper's own eps, and at those that match the gradients or the costs above."""
    for N, step, trials in (75, 0.05, 10_000), (75, 0.2, 10_000), (400, 0.2, 200):
        matched = [float(f"{step * x**2:.3g}") for x in (0.7, 0.3, 0.1)[: 2 if N > 75 else 3]]
        eps = sorted({2, 0.7, 0.3, 0.1, 0.01, 0.005, *matched})[::-1]
        result = halting.spin_glass(N, step=step, stop="energy_change", eps=eps, trials=trials, **SHARED)
        print(result.settings, result, sep="\n")
        curve(result)
    for step in 0.02, 0.2:
        gradients = np.array([0.9, 0.25, 0.03, 0.015])
        for stop, eps in ("gradient", gradients), ("cost_change", step * gradients**2):
            result = halting.mnist(step=step, stop=stop, eps=eps, data="sample", trials=1000, **SHARED)
            print(halting.moment_test(result))
            curve(result)


if __name__ == "__main__":
    for part in qr, cg, glass, mnist, stops:
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part()
