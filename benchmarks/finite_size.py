"""The packed gradient against NumPy and against the speed of memory; lazy runs; the discrete theory.

    python benchmarks/finite_size.py

All on one thread. The last row needs 3 GB.
"""

import resource
import time

import numpy as np

import simulate
import theory
from simulate.tensor import PackedTensor
from theory.runtime.io.tables import table
from theory.runtime.jobs.threads import one_thread

MODEL = theory.SpikedMatrixTensor(p=3, delta2=0.5, deltap=1.0)


def best(function, repeats):
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def gradient(p, N, repeats, with_numpy):
    """NumPy contracts the full array in double precision. The plain read is the faster of two reductions."""
    rng, packed = np.random.default_rng(0), PackedTensor(p, N, np.float32)
    x, flat = rng.standard_normal(N), rng.random(dtype=np.float32, out=packed.c).ravel()
    ours = best(lambda: packed.gradient(x), repeats)
    read = min(best(lambda: flat @ flat, repeats), best(flat.view(np.uint32).max, repeats))
    ratio = ""
    if with_numpy:
        full = rng.random((N ** (p - 1), N))

        def contract():
            result = full @ x
            while result.size > N:
                result = result.reshape(-1, N) @ x

        ratio = f"{best(contract, repeats) / ours:.0f}"
    return p, N, f"{flat.nbytes / 1e6:.0f}", f"{1e3 * ours:.2f}", ratio, f"{read / ours:.0%}"


if __name__ == "__main__":
    with one_thread():
        rows = [
            gradient(*case) for case in ((3, 300, 30, True), (3, 1000, 8, False), (4, 70, 30, True), (4, 230, 8, False))
        ]
    print(table(("p", "N", "MB", "gradient, ms", "times NumPy", "of a plain read"), rows), end="\n\n")
    langevin, quartic = theory.Optimizer(0.1, temperature=0.5), theory.SpikedMatrixTensor(p=4, delta2=0.5, deltap=1.0)
    jobs = {
        "200 lazy steps, p = 3": (3, lambda: simulate.descend(MODEL, langevin, N=10**10, m0=0.3, steps=200, seed=0)),
        "60 lazy steps, p = 4": (3, lambda: simulate.descend(quartic, langevin, N=10**10, m0=0.3, steps=60, seed=0)),
        "1,000 steps of theory": (3, lambda: theory.solve_discrete(MODEL, langevin, m0=0.3, steps=1000)),
        "30 dense steps, N = 1500": (
            1,
            lambda: simulate.descend(MODEL, langevin, N=1500, m0=0.3, steps=30, method="dense"),
        ),
    }
    print(table(("job", "seconds"), [(name, f"{best(job, repeats):.2f}") for name, (repeats, job) in jobs.items()]))
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")
