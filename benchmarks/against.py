"""This checkout against another one, such as the last release: ratios of times, taken in turns.

    python benchmarks/against.py PATH/TO/CHECKOUT [NAME ...]

A name picks the rows that contain it. The DMFT runs on one thread, and its error is the largest difference over the
two-time plane from a finer run of this checkout. The main job has all the cores.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import QUENCHES, SCHEDULES

import theory
from theory.runtime.io.tables import table

HERE = Path(__file__).resolve().parent
RUNS = QUENCHES | {name: settings for name, settings in SCHEDULES.items() if "1,000" not in name}
TIMED = """
import sys, time
sys.path.append({folder!r})
{setup}
times = []
while sum(times) < 2 and len(times) < {most}:
    start = time.perf_counter()
    result = {call}
    times.append(time.perf_counter() - start)
print(min(times))
{end}
"""
SOLVER = "import theory, cases; theory.solve_dmft(**cases.CASES['escape'], t_max=1)"
QR = "from simulate import halting; halting.qr(N=10, ensemble='QUE', trials=2)"


def python(checkout, folder, *words, cold=False, **more):
    """Its output and its time. Each checkout has a cache of its own, which is new if ``cold``."""
    cache = tempfile.mkdtemp(dir=folder) if cold else Path(folder, str(abs(hash(checkout))))
    environment = os.environ | {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(cache)} | more
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], cwd=folder, env=environment, check=True, capture_output=True)
    return done.stdout, time.perf_counter() - start


def timed(checkout, folder, setup, call, end="", most=5, cold=False):
    script = TIMED.format(folder=str(HERE), setup=setup, call=call, end=end, most=most)
    return float(python(checkout, folder, "-c", script, cold=cold, OMP_NUM_THREADS="1")[0])


def solver(name):
    call = f"theory.solve_dmft(**(cases.QUENCHES | cases.SCHEDULES)[{name!r}])"
    return lambda checkout, folder, n: timed(checkout, folder, SOLVER, call, f"result.save('{n}.npz')")


def main_job(cold):
    def run(checkout, folder, _):
        if not cold:
            python(checkout, folder, "-c", f"import sys; sys.path.append({str(HERE)!r}); {SOLVER}")
        return python(checkout, folder, "-m", "phase_diagrams", "--p", "3", cold=cold)[1]

    return run


ROWS = {name: solver(name) for name in RUNS} | {
    "main job, first run": main_job(cold=True),
    "main job, later runs": main_job(cold=False),
    "compiling the solver": lambda checkout, folder, _: timed(
        checkout, folder, "import theory, cases; theory.solve_dmft", SOLVER.split("; ")[1], most=1, cold=True
    ),
    "QR, QUE at N = 150": lambda checkout, folder, _: timed(
        checkout, folder, QR, "halting.qr(N=150, ensemble='QUE', trials=200)"
    ),
}


def compared(name, other, folder):
    pairs = []
    while len(pairs) < 5 and sum(map(sum, pairs)) < 60:
        pairs.append([ROWS[name](checkout, folder, n) for n, checkout in enumerate((other, HERE.parent))])
    errors = ""
    if name in RUNS:
        finer = theory.solve_dmft(**RUNS[name], extra_order=2)
        gaps = (theory.load(Path(folder, f"{n}.npz")).difference(finer).values() for n in range(2))
        errors = " / ".join(f"{max(gap):.0e}" for gap in gaps)
    theirs, ours = map(min, zip(*pairs, strict=True))
    row = name, f"{theirs:.2f}", f"{ours:.2f}", f"{statistics.median(a / b for a, b in pairs):.1f}", errors
    print(*row, sep=", ", file=sys.stderr, flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*", default=[""])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        chosen = [name for name in ROWS if any(part in name for part in arguments.names)]
        rows = [compared(name, arguments.checkout.resolve(), folder) for name in chosen]
    print(table(("work", "theirs, s", "ours, s", "ratio", "error, theirs / ours"), rows))
