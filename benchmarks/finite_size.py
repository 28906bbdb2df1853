"""The packed gradient against NumPy and against the speed of memory; lazy runs; the discrete theory.

    python benchmarks/finite_size.py
    python benchmarks/finite_size.py long

The second measures long lazy descents, and takes two minutes. All on one thread. The last row needs 3 GB.
"""

import resource
import sys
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


def long_descents():
    optimizer, rows = theory.Optimizer(0.1), []
    simulate.descend(MODEL, optimizer, N=10**12, steps=500)  # compiles
    for snr, m0, steps, tolerance in (
        (1.5, 0.0, 1000, None),
        (1.5, 0.0, 10_000, None),
        (2.1, 0.01, 10_000, None),
        (3.0, 0.3, 10_000, None),
        *((2.6, 1e-3, 600, tolerance) for tolerance in (1e-3, 1e-4, 1e-5)),
    ):
        model, start = theory.SpikedMatrixTensor.from_snr(3, snr=snr, deltap=1.0), time.process_time()
        N = 10**12 if tolerance is None else 10**15
        run = simulate.descend(model, optimizer, N=N, m0=m0, steps=steps, tolerance=tolerance, seed=0)
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        exact = theory.solve_discrete(model, optimizer, m0=m0, steps=steps)
        errors = abs(run.energy[0] - exact.energy).max(), abs(run.m[0] - exact.m).max()
        rows.append((snr, m0, steps, run.tolerance, f"{seconds:.2f}", f"{peak:.2f}", *(f"{x:.1e}" for x in errors)))
    print(table(("snr", "m0", "steps", "tolerance", "seconds", "peak GB so far", "error of H/N", "of m"), rows))


def kernels_and_short_runs():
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


if __name__ == "__main__":
    if sys.argv[1:] == ["long"]:
        with one_thread():
            long_descents()
    else:
        kernels_and_short_runs()
