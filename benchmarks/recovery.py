"""Recovery at finite N, and the limits of a run, against answers from elsewhere.

    python benchmarks/recovery.py [spread] [simulation] [speed] [limits] [--trials COUNT] [--jobs N] [--store DIR]

spread      three independent values, to 1e-4
simulation  the law against simulated descents, to 0.06 at every step; the rule m0 = N^(−1/2) must miss that
speed       a law to t = 1e4 in 3 s and a required snr in 15 s, beside one DMFT run to t = 1e4
limits      the pure models' threshold energies, and mixtures against runs 100 times as long

The exit code is 1 if any of these fails. The simulations take a quarter of an hour on one core.
"""

import argparse
import math
import sys
import time

import numpy as np

import simulate
import theory
from theory import MixedSpin, Optimizer
from theory.runtime.io.tables import table


def spiked(snr):
    return theory.SpikedMatrixTensor.from_snr(3, snr=snr, deltap=1.0)


SPREADS = [(1.0, 0.0, 15.0, 3.00247), (2.5, 0.0, 15.0, 144.51), (2.0, 0.5, 8.0, 13.4943)]  # snr, T, t, spread
CASES = {  # model, optimizer, N, steps
    "above": (spiked(6), Optimizer(0.1), 10**8, 80),
    "tensor PCA": (MixedSpin({3: 1 / 3}, signal={3: 2000}), Optimizer(0.1, constraint="plain"), 10**8, 100),
    "warm": (spiked(2.6), Optimizer(0.15, temperature=0.5), 10**4, 100),
    "near, small": (spiked(2), Optimizer(0.2), 10**4, 220),
    "below, small": (spiked(1.8), Optimizer(0.2), 10**4, 300),
    "near, large": (spiked(2), Optimizer(0.2), 10**6, 450),
    "below, large": (spiked(1.9), Optimizer(0.2), 10**6, 600),
}
MIXTURES = {2: 0.5, 3: 0.5}, {3: 0.5, 4: 0.5}, {2: 0.5, 3: 0.02}, {3: 0.4, 12: 0.1}
LIMITS = "energy", "exponent", "mu", "C0"


def spread(_):
    yield "snr", "T", "t", "spread", "relative gap", ""
    for snr, heat, t, known in SPREADS:
        ours = float(theory.recovery(spiked(snr), N=10**8, t_max=t, temperature=heat).spread(t))
        yield snr, heat, t, ours, f"{ours / known - 1:.1e}", abs(ours / known - 1) < 1e-4


def simulation(arguments):
    yield "case", "N", "t", "chance", "simulated", "largest gap", "that of the rule", "mirror", "simulated", ""
    for name, (model, optimizer, N, steps) in CASES.items():
        settings = {"trials": arguments.trials, "n_jobs": arguments.jobs, "store": arguments.store, "progress": True}
        loose = {"tolerance": 1e-4} if steps > 200 else {}
        runs = simulate.descend(model, optimizer, N=N, steps=steps, seed=0, **settings, **loose)
        yield name, f"{N:g}", *compared(model, optimizer, N, runs.t, runs.m)


def compared(model, optimizer, N, t, m):
    def reached(m):
        return np.maximum.accumulate(abs(m), axis=-1) >= 0.5

    law, seen = theory.recovery(model, N=N, t_max=t[-1], optimizer=optimizer), reached(m).mean(axis=0)
    rule = reached(theory.solve_discrete(model, optimizer, m0=N**-0.5, steps=t.size - 1).m)
    gap, gap_of_rule = abs(law.probability(t) - seen).max(), abs(rule - seen).max()
    numbers = t[-1], law.probability(t[-1]), seen[-1], gap, gap_of_rule, law.mirror, np.mean(m[:, -1] < -(N**-0.25))
    return *np.round(numbers, 3).tolist(), gap < 0.06 < gap_of_rule


def seconds(function, *arguments, **keywords):
    start = time.process_time()
    function(*arguments, **keywords)
    return round(time.process_time() - start, 2)


def speed(_):
    yield "call", "seconds", "in DMFT runs", ""
    theory.recovery(spiked(6), N=10**4, t_max=5)  # loads the compiled code
    unit = seconds(theory.solve_dmft, spiked(1.8), t_max=1e4, infinitesimal=True)
    for snr, N in (1.8, 1e4), (1.8, 1e8), (1.8, 1e12), (2, 1e6), (2, 1e12), (2.5, 1e8), (6, 1e8):
        cost = seconds(theory.recovery, spiked(snr), N=N)
        yield f"recovery at snr = {snr}, N = {N:g}", cost, round(cost / unit, 1), cost < 3
    for N, chance in (1e4, 0.5), (1e6, 0.5), (1e8, 0.25):
        cost = seconds(theory.required_snr, 3, 1.0, N=N, t=1e3, probability=chance)
        yield f"required_snr at N = {N:g}, t = 1000, for {chance}", cost, round(cost / unit, 1), cost < 15


def limits(_):
    yield "Q", "t", "of", "value", "error", "gap", ""
    for p in 3, 4, 5:
        found = theory.asymptotics(theory.solve_dmft(MixedSpin({p: 0.5}), t_max=1e5))
        for name, exact, most in ("energy", -math.sqrt(2 - 2 / p), 1e-6), ("exponent", 2 / 3, 0.01):
            yield limit_row(found, name, exact, most)
    for mixture in MIXTURES:
        long = theory.asymptotics(theory.solve_dmft(MixedSpin(mixture), t_max=1e6))
        found = theory.asymptotics(theory.solve_dmft(MixedSpin(mixture), t_max=1e4))
        yield from (limit_row(found, name, getattr(long, name)) for name in LIMITS)


def limit_row(found, name, other, most=math.inf):
    value, error = getattr(found, name), getattr(found, f"{name}_error")
    gap = abs(value - other)
    return dict(found.model.Q_terms), found.t, name, value, f"{error:.1e}", f"{gap:.1e}", not gap > min(error, most)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (spread, simulation, speed, limits)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--store")
    arguments, failed = parser.parse_args(), False
    for name in arguments.parts or parts:
        header, *rows = parts[name](arguments)
        print(table(header, [(*row[:-1], "ok" if row[-1] else "MISSED") for row in rows]), end="\n\n", flush=True)
        failed |= not all(row[-1] for row in rows)
    sys.exit(failed)
