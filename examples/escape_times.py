"""The time to find the signal diverges at the threshold: for Langevin dynamics, and for gradient flow."""

import sys

import matplotlib.pyplot as plt

import theory

quick = "--quick" in sys.argv
figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
for ax, temperature in zip(axes, (1.0, 0.0), strict=True):
    sizes = {"snr": [3, 4, 5, 7], "m0": 1e-3} if quick else {"m0": 1e-10, "n_jobs": -1}
    escape = theory.escape_times(3, 1.0, temperature=temperature, **sizes)
    theory.plot_escape_times(escape, ax).set_title(f"T = {temperature:g}")
figure.savefig("escape_times.png")
