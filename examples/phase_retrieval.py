"""Gradient descent solves phase retrieval from a number of samples that is proportional to the dimension."""

import sys

from simulate import phase_retrieval
from simulate.plots.phase_retrieval import plot_scans

if "--quick" in sys.argv:
    scans = [phase_retrieval.scan(16, [2, 12], steps=200, trials=4, seed=0)]
else:
    scans = [phase_retrieval.scan(N, range(2, 17, 2), trials=16, seed=0, n_jobs=-1) for N in (64, 128, 256)]
plot_scans(scans).savefig("phase_retrieval.png")
