"""Time, memory and error of the DMFT solver against t_max, on one thread.

    python benchmarks/dmft.py [--t-max 1e2 1e3 ...] [--dynamite PATH/TO/RG-Evo | --reach | --schedules | --threads]

The error is the largest difference, over the whole two-time plane, from a run two orders higher. With --dynamite, that
program solves the same problem in the same sitting, and both are judged on μ and C(t, 0) at its final time.
With --reach, glasses run to t = 1e8, and e − e_th gives an exponent in each of the last three decades. --schedules
times temperatures that vary, against a run one order higher, and --threads compares two threads with one.
"""

import argparse
import os
import re
import resource
import subprocess
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from cases import CASES, SCHEDULES
from threadpoolctl import threadpool_limits

import theory
from theory.runtime.io.tables import table

OLD_GLASSES = [({3: 0.5}, 0), ({3: 1}, 0), ({4: 0.5}, 0), ({5: 0.5}, 0), ({3: 0.5}, 0.42), ({3: 0.5, 4: 0.5}, 0.1)]


def timed(**settings):
    """A run and its best time, of three if it is short."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 4:
        start = time.perf_counter()
        run = theory.solve_dmft(**settings)
        seconds.append(time.perf_counter() - start)
    return run, min(seconds)


def scaling(name, settings, extra_order=2):
    run, seconds = timed(**settings)
    tracemalloc.start()
    theory.solve_dmft(**settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    gaps = run.difference(theory.solve_dmft(**settings, extra_order=extra_order))
    errors = f"{gaps['energy']:.0e}", f"{max(gaps.values()):.0e}"
    return name, f"{settings['t_max']:.0e}", run.t.size, f"{seconds:.2f}", f"{peak / 1e6:.0f}", *errors


def reach(mixture, temperature):
    """In a process of its own, for its peak memory."""
    model, start = theory.MixedSpin(mixture), time.perf_counter()
    try:
        with threadpool_limits(1):
            run = theory.solve_dmft(model, temperature=temperature, t_max=1e8)
    except theory.SolverError as error:
        run = error.solution
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    t = run.t[-1] * np.array([1e-3, 1e-2, 1e-1, 1])
    excess = run.energy(t) - theory.threshold_states(model, temperature=temperature).energy
    exponents = " ".join(f"{x:.4f}" for x in -np.diff(np.log10(excess)))
    return str(mixture), temperature, f"{run.t[-1]:.1e}", f"{seconds:.0f}", f"{peak:.0f}", exponents


def two_threads(name, t_max):
    """In turns, since the machine's speed drifts."""
    seconds = np.empty((3, 2))
    for turn, n in np.ndindex(seconds.shape):
        with threadpool_limits(1 + n):
            seconds[turn, n] = timed(**CASES[name], t_max=t_max)[1]
    return name, f"{t_max:.0e}", *(f"{x:.2f}" for x in (*seconds.min(axis=0), np.median(np.divide(*seconds.T))))


def against_dynamite(binary, t_max):
    """Q = q³ at zero temperature, with the fastest stable settings that we know for DYNAMITE up to t = 1e3."""
    with tempfile.TemporaryDirectory() as folder:

        def call(words):
            options = {
                "cwd": folder,
                "env": os.environ | {"OMP_NUM_THREADS": "1"},
                "capture_output": True,
                "text": True,
            }
            return subprocess.run([binary.resolve(), *words.split()], check=True, **options).stdout

        call("grid -L 128 -M 30 -s 7")
        start = time.perf_counter()
        log = call(f"-p 3 -q 4 -l 1 -L 128 -t {t_max} -m 1000000000 -e 1e-8 -d 2e-3 -g false -D false -s false -o out")
        theirs = time.perf_counter() - start
    t, mu, C = (float(re.search(rf"final {name}:\s*(\S+)", log)[1]) for name in ("t1grid", "rvec", "QKv"))
    model = theory.MixedSpin({3: 1.0})
    (run, ours), exact = timed(model=model, t_max=t), theory.solve_dmft(model, t_max=t, extra_order=3)
    errors = (abs(x - exact.mu(t)) for x in (mu, run.mu(t))), (abs(x - exact.C(t, 0)) for x in (C, run.C(t, 0)))
    return (
        f"{t_max:.0e}",
        f"{theirs:.1f}",
        f"{ours:.3f}",
        f"{theirs / ours:.0f}",
        *(" / ".join(f"{x:.0e}" for x in pair) for pair in errors),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--t-max", type=float, nargs="+")
    parser.add_argument("--dynamite", type=Path)
    for flag in "--reach", "--schedules", "--threads":
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    theory.solve_dmft(**CASES["escape"], t_max=1)  # compile
    threadpool_limits(1)
    if arguments.dynamite:
        header = "t_max", "DYNAMITE, s", "ours, s", "ratio", "error of mu, theirs / ours", "of C(t, 0)"
        print(table(header, [against_dynamite(arguments.dynamite, t) for t in arguments.t_max or (1e2, 1e3, 1e4)]))
    elif arguments.reach:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            rows = list(pool.map(reach, *zip(*OLD_GLASSES, strict=True)))
        print(table(("Q", "T", "reaches", "seconds", "peak MB", "exponents"), rows))
    elif arguments.threads:
        rows = [two_threads(name, t) for name in CASES for t in arguments.t_max or [1e6]]
        print(table(("case", "t_max", "one thread, s", "two, s", "ratio"), rows))
    else:
        lengths = arguments.t_max or (1e2, 1e3, 1e4, 1e5, 1e6)
        if arguments.schedules:
            rows = [scaling(name, settings, 1) for name, settings in SCHEDULES.items()]
        else:
            rows = [scaling(name, settings | {"t_max": t}) for name, settings in CASES.items() for t in lengths]
        print(table(("case", "t_max", "strips", "seconds", "peak MB", "error of energy", "largest error"), rows))
