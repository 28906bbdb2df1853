"""The complexity of minima against the overlap, on average and in a typical landscape.

As the signal grows, the spurious minima disappear.
"""

import matplotlib.pyplot as plt

import theory

_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, average in zip(axes, ("annealed", "quenched"), strict=True):
    theory.plot_complexity(p=3, deltap=1.0, snr=[1.5, 2.3, 2.7], ax=ax, average=average)
plt.savefig("complexity.png")
