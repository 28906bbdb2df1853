"""Gradient flow falls to the threshold states, and finds the signal only if they are unstable towards it."""

import sys

import matplotlib.pyplot as plt

import theory

t_max = 100 if "--quick" in sys.argv else 1e4
figure, axes = plt.subplots(1, 3, figsize=(16, 4.6), layout="constrained")
for ax, snr in zip(axes, (1.5, 2.3), strict=False):  # either side of the threshold, 2
    model = theory.SpikedMatrixTensor.from_snr(p=3, snr=snr, deltap=1.0)
    theory.plot_minima(model, theory.solve_dmft(model, m0=1e-6, t_max=t_max), ax)
theory.plot_stability(p=3, ax=axes[2])
figure.savefig("threshold_states.png")
