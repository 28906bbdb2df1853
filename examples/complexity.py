"""The complexity of minima against the overlap. As the signal grows, the spurious minima disappear."""

import matplotlib.pyplot as plt

import theory

theory.plot_complexity(p=3, deltap=1.0)
plt.savefig("complexity.png")
