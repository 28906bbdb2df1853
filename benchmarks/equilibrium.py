"""Time `equilibrium` and the maximum-likelihood line on one core, and check them against other parts of the package.

python benchmarks/equilibrium.py [speed] [agreement] [finite]
"""

import math
import sys
import time

import numpy as np

import simulate
import theory
from theory.runtime.io.tables import table


def timed(function, *arguments, **keywords):
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def random_terms(rng, lowest, draw):
    return {int(k): draw() for k in rng.choice(np.arange(lowest, 21), rng.integers(1, 5), replace=False)}


def speed():
    rng, rows = np.random.default_rng(0), []
    theory.equilibrium(theory.MixedSpin({3: 1.0}))  # imports
    for name, signal, fixed in ("fixed m", True, True), ("best m", True, False), ("no signal", False, False):
        for warm in False, True:
            results = []
            for _ in range(200):
                mixture = random_terms(rng, 2, lambda: math.exp(rng.uniform(-5, 0)))
                model = theory.MixedSpin(mixture, random_terms(rng, 1, rng.normal) if signal else None)
                temperature = warm * rng.uniform(0, 0.7) * math.sqrt(model.Q(1.0))
                results.append(timed(theory.equilibrium, model, temperature, rng.uniform(-1, 1) if fixed else None))
            ms = np.percentile([1e3 * seconds for _, seconds in results], [50, 100]).round(1).tolist()
            rows.append((name, "T > 0" if warm else "T = 0", *ms, f"{max(x.gap for x, _ in results):.1e}"))
    print(table(("200 mixtures", "", "median ms", "largest ms", "largest gap"), rows), end="\n\n")

    rows = []
    theory.critical_snr("maximum_likelihood", 3, 1.0)  # imports
    for p in 3, 4, 9, 1000:
        deltap = np.geomspace(0.9 / p**2, 15 / p, 50)
        line, other = (
            timed(theory.critical_snr, name, p, deltap)[1] for name in ("maximum_likelihood", "trivialization")
        )
        rows.append((p, round(line, 3), round(line / other, 2)))
    print(table(("p", "seconds for 50 points of the line", "over trivialization"), rows), end="\n\n")


def agreement():
    rng, worst = np.random.default_rng(1), 0.0
    for _ in range(200):
        model = theory.SpikedMatrixTensor.from_snr(
            int(rng.integers(3, 21)), snr=rng.uniform(0, 3), deltap=math.exp(rng.uniform(-5, 1))
        )
        planted = -model.Q(1.0) / 2 - theory.free_entropy(model, theory.bayes_optimal(model).m)
        worst = max(worst, abs(theory.equilibrium(model, 1.0).free_energy - planted))
    model = theory.MixedSpin({3: 0.5, 4: 0.1}, signal={1: 2.5})
    descent = theory.solve_discrete(model, theory.Optimizer(step=0.1), steps=400)
    state = theory.equilibrium(model)
    rows = [
        ("free_entropy, 200 spiked models at T = 1", worst),
        ("energy of a descent in a strong field", abs(descent.energy[-1] - state.energy)),
        ("its overlap", abs(descent.m[-1] - state.m)),
    ]
    print(table(("against", "largest difference"), [(name, f"{x:.1e}") for name, x in rows]), end="\n\n")


def finite(instances=40, starts=60):
    """The best of many descents lies about ln(N)/(2yN) above the ground state, with y the slope of the complexity."""
    model, rows = theory.MixedSpin({3: 0.5}), []
    state, optimizer = theory.equilibrium(model), theory.Optimizer(step=0.1, momentum=0.7)
    for N in 8, 16, 32:
        landscapes = (simulate.Instance.sample(model, N, seed=seed) for seed in range(instances))
        runs = (simulate.descend(x, optimizer, steps=100, trials=starts, seed=0, check_step=False) for x in landscapes)
        best = np.array([run.energy[:, -1].min() for run in runs])
        drift = math.log(N) / (2 * state.y(0.5) * N)
        rows.append((N, best.mean(), best.std(ddof=1) / math.sqrt(instances), best.mean() - state.energy, drift))
    print(table(("N", "best descent", "error", f"above {state.energy:.5f}", "ln(N)/(2yN)"), rows))


if __name__ == "__main__":
    for part in speed, agreement, finite:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
