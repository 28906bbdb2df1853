"""Solve random models to t = 1e3 at the default tolerance, and again at one 100 times tighter.

    python benchmarks/random_models.py [--count 60] [--first 0] [--jobs N]

A model passes if m, μ, the energy, C, R and ln|m| agree to 1e-5 over the whole plane. On the steep slope of an
escape an error is a shift in time, so there the escape times and the final states must agree to 1e-5 instead.
"""

import argparse
import sys
import time
from pathlib import Path

import theory
from theory.runtime.io.tables import table
from theory.runtime.jobs.workers import Workers

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "references"))
from sampling import random_run


def compare(**settings):
    start = time.perf_counter()
    run = theory.solve_dmft(**settings, t_max=1e3)
    seconds = time.perf_counter() - start
    tighter = theory.solve_dmft(**settings, t_max=1e3, tol=1e-8)
    gaps, level = run.difference(tighter), abs(tighter.m(1e3)) / 2
    if max(gaps.values()) > 1e-5 and level > max(0.05, abs(settings["m0"])):
        gaps = {name: abs(getattr(run, name)(1e3) - getattr(tighter, name)(1e3)) for name in ("m", "mu", "energy")}
        gaps["escape_time"] = abs(run.time_to(level) / tighter.time_to(level) - 1)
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
    outcomes = Workers(n_jobs=arguments.jobs, progress=True).map(compare, tasks, label="Models")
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
