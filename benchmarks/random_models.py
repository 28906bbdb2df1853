"""Solve random models to t = 1e3 at the default tolerance, and again at one 100 times tighter.

    python benchmarks/random_models.py [--count 60] [--first 0] [--jobs N]

A model passes if m, μ, the energy, C, R and ln|m| agree to 1e-5 over the whole plane. The exit code is 1 otherwise.
"""

import argparse
import sys
import time
from pathlib import Path

import theory
from theory.runtime.output import table
from theory.runtime.sweeps import Workers

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "references"))
from sampling import random_run


def compare(**settings):
    start = time.perf_counter()
    run = theory.solve_dmft(**settings, t_max=1e3)
    seconds = time.perf_counter() - start
    gaps = run.difference(theory.solve_dmft(**settings, t_max=1e3, tol=1e-8))
    fate = "paramagnet" if run.m(1e3) == 0 else "recovers" if abs(run.m(1e3)) > 0.1 else "glass"
    return fate, run.t.size, seconds, max(gaps, key=gaps.get), max(gaps.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--first", type=int, default=0, help="seed of the first model")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    tasks = [random_run(seed) for seed in seeds]
    outcomes = Workers(n_jobs=arguments.jobs, progress=True).map(compare, tasks, label="Models", kinds={})
    rows = [
        (seed, task["model"].p, task["model"].snr, task["model"].deltap, task["temperature"], task["m0"])
        + (outcome.value or (outcome.failure, "", "", "", ""))
        for seed, task, outcome in zip(seeds, tasks, outcomes, strict=True)
    ]
    print(table(("seed", "p", "snr", "deltap", "T", "m0", "fate", "strips", "seconds", "worst", "difference"), rows))
    gaps = [outcome.value[-1] for outcome in outcomes if outcome.value]
    passed = sum(gap < 1e-5 for gap in gaps)
    print(f"{passed} of {len(tasks)} agree to 1e-5; the largest difference is {max(gaps):.1e}.")
    sys.exit(passed < len(tasks))
