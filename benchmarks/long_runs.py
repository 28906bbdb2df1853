"""A million steps of an optimizer, on one thread: time, memory and error.

    python benchmarks/long_runs.py [--steps N] [--confirm | --thresholds | --mass]

The error is the largest gap in m, the energy, μ, C and χ from the exact recursion over the first 3,000 steps. With
--confirm it is that from a run at a tenth of the tolerance, over all steps. --thresholds measures six thresholds, and
--mass takes a heavy ball in continuous time to t = 1e5.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

import theory
from theory import Batches, Optimizer
from theory.runtime.io.tables import table

OPTIMIZERS = {
    "plain": Optimizer(0.1),
    "heavy ball 0.5": Optimizer(0.05, momentum=0.5),
    "heavy ball 0.9": Optimizer(0.01, momentum=0.9),
    "Langevin": Optimizer(0.1, temperature=0.3),
    "persistent SGD": Optimizer(0.05, batches=Batches("persistent", fraction=0.5, keep=0.8)),
}
STARTS = {"glass": (1.0, 0.01), "escape": (2.5, 1e-10)}  # 1/Δ₂ and m0, at p = 3 and Δₚ = 1
MEASURED = [
    (3, 1.0, OPTIMIZERS["Langevin"]),
    (3, 1.0, OPTIMIZERS["persistent SGD"]),
    (3, 1.0, Optimizer(0.1, batches=Batches("fresh", fraction=0.125))),
    (3, 1.0, Optimizer(0.05, momentum=0.5, batches=Batches("fresh", fraction=0.25))),
    (3, 1.0, Optimizer(0.03, momentum=0.7, nesterov=True, batches=Batches("fresh", fraction=0.5))),
    (4, 0.5, Optimizer(0.05, batches=Batches("fresh", fraction=0.25))),
]


def gap(run, other):
    steps = np.unique(np.geomspace(1, other.m.size, 200).astype(int)) - 1
    series = (getattr(run, name)[: other.m.size] - getattr(other, name) for name in ("m", "energy", "mu"))
    planes = (
        getattr(run, name)[np.ix_(steps, steps)] - getattr(other, name)[np.ix_(steps, steps)] for name in ("C", "chi")
    )
    return max(abs(x).max() for x in (*series, *planes))


def long_run(name, start, steps, confirm):
    """In a process of its own, for its peak memory."""
    (snr, m0), optimizer = STARTS[start], OPTIMIZERS[name]
    model = theory.SpikedMatrixTensor.from_snr(3, snr=snr, deltap=1)
    threadpool_limits(1)
    theory.solve_discrete(model, optimizer, m0=m0, steps=1501, tol=1e-2)  # load the compiled code
    began = time.process_time()
    run = theory.solve_discrete(model, optimizer, m0=m0, steps=steps)
    final, seconds = run.m[-1], time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    settings = {"steps": steps, "tol": 1e-7} if confirm else {"steps": 3000, "tol": 0}
    error = gap(run, theory.solve_discrete(model, optimizer, m0=m0, **settings))
    return name, start, f"{final:.4f}", len(run.history.z), f"{seconds:.1f}", f"{peak:.0f}", f"{error:.0e}"


def threshold(p, deltap, optimizer):
    began = time.process_time()
    measured, line = theory.measure_threshold(p, deltap, optimizer=optimizer), theory.critical_snr(optimizer, p, deltap)
    return (
        f"{line:.5f}",
        f"{measured.snr / line - 1:.1e}",
        f"{measured.error / line:.1e}",
        f"{time.process_time() - began:.0f}",
    )


def heavy_ball(mass):
    model, began = theory.MixedSpin({3: 0.5}), time.process_time()
    excess = theory.solve_dmft(model, mass=mass, t_max=1e5).energy(1e5) - theory.threshold_states(model).energy
    return mass, f"{excess:.2e}", f"{time.process_time() - began:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=10**6)
    for flag in "--confirm", "--thresholds", "--mass":
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    if arguments.thresholds:
        print(table(("line", "relative miss", "error bar", "seconds"), [threshold(*case) for case in MEASURED]))
    elif arguments.mass:
        print(table(("mass", "above the threshold energy", "seconds"), [heavy_ball(mass) for mass in (0.1, 1, 5)]))
    else:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            cases = [(name, start, arguments.steps, arguments.confirm) for name in OPTIMIZERS for start in STARTS]
            rows = [pool.submit(long_run, *case).result() for case in cases]
        print(table(("optimizer", "run", "final m", "strips", "seconds", "peak MB", "error"), rows))
