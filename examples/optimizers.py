"""Batches lower the threshold, down to that of AMP at the best size.

Momentum leaves it where it is, and shortens the time to recovery above it.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import theory

quick = "--quick" in sys.argv
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")

fractions = np.geomspace(0.07, 1, 3 if quick else 120)
for label, kind, more in ("fresh", "fresh", {}), ("persistent, keep = 0.5", "persistent", {"keep": 0.5}):
    optimizers = [theory.Optimizer(0.1, batches=theory.Batches(kind, fraction=b, **more)) for b in fractions]
    left.plot(fractions, [theory.critical_snr(each, p=3, deltap=1.0) for each in optimizers], label=label)
left.axhline(2, color="0.4", ls="--", label="gradient flow")
left.axhline(1, color="0.4", ls=":", label="AMP")
left.set(xscale="log", xlabel="batch fraction", ylabel=r"threshold $1/\Delta_2$", ylim=(0.9, 3.5))
left.set_xticks(ticks := [0.07, 0.1, 0.2, 0.5, 1], map(str, ticks))
left.set_title(r"$p = 3$, $\Delta_p = 1$, step 0.1", fontsize="medium")
left.legend(frameon=False)

model = theory.SpikedMatrixTensor.from_snr(3, snr=3.0, deltap=1.0)
m0, steps, momenta = (0.1, 120, [0.3, 0.6]) if quick else (1e-3, 700, np.linspace(0, 0.95, 20))
for label, nesterov in ("heavy ball", False), ("Nesterov", True):
    optimizers = [theory.Optimizer(0.02, momentum=beta, nesterov=nesterov) for beta in momenta]
    runs = [theory.solve_discrete(model, each, m0=m0, steps=steps) for each in optimizers]
    right.plot(momenta, [np.argmax(run.m > 0.5) or np.nan for run in runs], "o-", ms=3, label=label)
right.set(xlabel="momentum", ylabel="steps to reach $m = 0.5$", ylim=0)
right.set_title(rf"$1/\Delta_2 = 3$, step 0.02, from $m_0 = {m0:g}$", fontsize="medium")
right.legend(frameon=False)
figure.savefig("optimizers.png")
