"""Time the quenched complexity, and check its zero against the ground state of random models.

    python benchmarks/complexity.py

A map has 100 × 100 overlaps and energies around the minima. Its time includes the tests of exactness, with a ground
state for each overlap.
"""

import time

import numpy as np
from scipy.optimize import brentq

import theory
from theory.equilibrium.state import equilibrium
from theory.runtime.io.tables import table

MODELS = {
    "p = 3, snr 1.5": theory.SpikedMatrixTensor.from_snr(3, snr=1.5, deltap=1.0),
    "p = 4, snr 2.3, weak tensor": theory.SpikedMatrixTensor.from_snr(4, snr=2.3, deltap=4.0),
    "3 + 4 in a field": theory.MixedSpin({3: 0.5, 4: 0.5}, signal={1: 0.9}),
    "3 + 16": theory.MixedSpin({3: 0.5, 16: 1 / 32}),
    "2 + 3 + 7 + 20": theory.MixedSpin({2: 0.2, 3: 0.2, 7: 0.1, 20: 0.02}, signal={2: 0.4}),
}


def seconds(function, *arguments, **keywords):
    start = time.process_time()
    function(*arguments, **keywords)
    return time.process_time() - start


def maps(model):
    """Each on overlaps of its own, so that none gains from another's ground states."""
    rough, times = np.sqrt(1 - model.Q(1.0, 1) / model.Q(1.0, 2)), []
    depth = equilibrium(model, m=0.0).energy * np.linspace(1.02, 0.9, 100)[:, None]
    for n, keywords in enumerate(({}, {"average": "quenched"}, {"average": "quenched", "index": 2})):
        m = rough * np.linspace(-0.8, 0.9 + n / 100, 100)
        times.append(seconds(theory.complexity, model, m, depth - model.P(m), **keywords))
    return *(f"{x:.2g}" for x in times), f"{times[1] / times[0]:.0f}"


def zero_errors(count, rng):
    """Of glassy ground states with one step: the distance to the zero of Σ(e), and Σ there. The rest must be bounds."""
    errors = []
    while len(errors) < count:
        mixture = {int(k): np.exp(rng.uniform(-2, 0)) / k for k in rng.integers(2, 21, rng.integers(1, 4))}
        model = theory.MixedSpin(mixture, {int(k): rng.normal(0, 0.7) / k for k in rng.integers(1, 5, 2)})
        state = equilibrium(model)
        points = theory.typical_points(model, state.m, state.energy, "minima")
        assert points.exact == (state.phase in ("replica symmetric", "1 step")), model
        if state.phase == "1 step":

            def sigma(e, model=model, m=state.m):
                return theory.complexity(model, m, e, average="quenched")

            zero = brentq(sigma, state.energy - 1e-7, state.energy + 1e-7, xtol=1e-15)
            errors.append((abs(zero - state.energy), abs(points.complexity)))
    return np.max(errors, axis=0)


if __name__ == "__main__":
    theory.complexity(theory.MixedSpin({5: 1.0}), 0.1, average="quenched")  # the imports
    header = "seconds for a map", "annealed", "quenched", "quenched, index 2", "quenched/annealed"
    print(table(header, [(name, *maps(model)) for name, model in MODELS.items()]))
    print(f"One point: {seconds(theory.typical_points, MODELS['3 + 4 in a field'], 0.3) * 1e3:.0f} ms")
    energy, sigma = zero_errors(200, np.random.default_rng(0))
    print(f"200 ground states of one step: the zero of Σ is within {energy:.1g}, and Σ there within {sigma:.1g}.")
