"""What a sweep costs for each point, and what a second worker gains on the measurements of the main job.

python benchmarks/sweeps.py
"""

import tempfile
import time

import phase_diagrams
import theory
from theory.runtime.io.tables import table


def best(work, repeats):
    seconds = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            work(folder)
            seconds.append(time.perf_counter() - start)
    return min(seconds)


def trivial(n_jobs, stored):
    def work(points):
        return lambda folder: theory.sweep(
            lambda x: x, {"x": range(points)}, n_jobs=n_jobs, store=folder if stored else None, key="v1"
        )

    small, large = best(work(10**4), 3), best(work(10**5), 3)
    return n_jobs, "yes" if stored else "no", f"{small / 10:.3f}", f"{large / small:.1f}"


def measurements(n_jobs):
    """The first repeat also starts the workers."""
    whole = best(lambda _: phase_diagrams.compute(3, n_jobs=n_jobs), 3)
    return whole - best(lambda _: phase_diagrams.compute(3, dmft=False), 2)


if __name__ == "__main__":
    rows = [trivial(n_jobs, stored) for n_jobs in (1, 2) for stored in (False, True)]
    print(table(("workers", "store", "ms a point, of 1e4", "growth to 1e5"), rows))
    one, two = measurements(1), measurements(2)
    print(f"The main job's DMFT: {one:.1f} s on one worker, {two:.1f} s on two, a ratio of {one / two:.2f}")
