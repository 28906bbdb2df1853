"""The DMFT runs that the benchmarks time. Release 0.2.0 can run them too."""

import math

import numpy as np

import theory

PURE, MIXED = theory.MixedSpin({3: 0.5}), theory.MixedSpin({3: 0.5, 4: 0.5})
CASES = {
    "pure 3-spin": {"model": PURE},
    "3+4-spin": {"model": MIXED},
    "3-spin, T = 0.3": {"model": PURE, "temperature": 0.3},
    "escape": {"model": theory.SpikedMatrixTensor.from_snr(3, snr=2.5, deltap=1), "m0": 1e-10},
}


def from_table(points, t_max, noise):
    """Cooling from 0.9 to 0.33, straight between the points, each of which is raised by up to ``noise``."""
    t = np.linspace(0, t_max, points)
    values = 0.3 + 0.6 * np.exp(-3 * t / t_max) + noise * np.random.default_rng(0).random(points)
    return {"model": PURE, "t_max": t_max, "temperature": lambda time: float(np.interp(time, t, values))}


QUENCHES = {
    f"{name} to 1e{power}": CASES[name] | {"t_max": 10.0**power}
    for name, powers in {"pure 3-spin": (3, 4), "escape": (3, 4), "3+4-spin": (6,)}.items()
    for power in powers
}
SCHEDULES = {
    "linear cooling to 1e4": {"model": PURE, "t_max": 1e4, "temperature": lambda t: max(1 - t / 1e4, 0)},
    "0.3 + 0.1 sin t to 300": {"model": PURE, "t_max": 300, "temperature": lambda t: 0.3 + 0.1 * math.sin(t)},
    "noisy table of 60 to 100": from_table(60, 100, 0.1),
    "smooth table of 60 to 300": from_table(60, 300, 0),
    "noisy table of 1,000 to 100": from_table(1000, 100, 0.1),
    "smooth table of 1,000 to 300": from_table(1000, 300, 0),
}
