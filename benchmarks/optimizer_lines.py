"""The accuracy and the time of optimizers' lines, and their states against the exact recursion at random.

python benchmarks/optimizer_lines.py [CASES]
"""

import json
import math
import sys
import time
from pathlib import Path

import numpy as np

import theory
from phase_diagrams.optimizers import parsed
from theory.lines import snr_or_cause
from theory.runtime.io.tables import table

REFERENCE = Path(__file__).parents[1] / "tests" / "references" / "optimizer_lines.json"
HARD = [
    "step=0.001,fraction=0.25",
    "step=0.001,temperature=1",
    "step=0.001,fraction=0.25,keep=0.999",
    "step=0.01,fraction=0.9,keep=0.99999",
    "step=0.1,fraction=0.01",
    "step=0.3,temperature=0.3,constraint=plain",
    "step=0.03,temperature=0.3,constraint=soft",
    "step=0.02,fraction=0.25,momentum=0.9",
    "step=0.002,fraction=0.5,momentum=0.99",
    "step=0.1,batches=cyclic,fraction=0.125",
    "step=0.05,batches=cyclic,fraction=0.25",
]


def timed(optimizer, p, deltap):
    start = time.process_time()
    return snr_or_cause(optimizer, p, deltap)[0], time.process_time() - start


def references():
    for case in json.loads(REFERENCE.read_text())["thresholds"]:
        words = ",".join(f"{key}={value}" for key, value in case["optimizer"].items())
        snr, seconds = timed(parsed(words), case["p"], case["deltap"])
        yield words, f"{snr:.7f}", f"{snr - case['snr']:.1e}", f"{seconds:.3f}"
    for words in HARD:
        snr, seconds = timed(parsed(words), 3, 1.0)
        yield words, f"{snr:.7f}", "", f"{seconds:.3f}"


def between(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def langevin_miss(rng):
    p, temperature = int(rng.choice([3, 4, 5, 8, 20])), rng.uniform(0.3, 1.8)
    deltap = between(rng, 0.1, 8) / (p * temperature**2)
    snr, _ = timed(theory.Optimizer(1e-9, temperature=temperature), p, deltap)
    return abs(snr / theory.critical_snr("langevin", p, deltap, temperature=temperature) - 1)


def recursion_miss(rng):
    """Of χ, in a paramagnet that the recursion reaches in 400 steps; NaN in any other case."""
    p, snr, deltap = int(rng.choice([3, 4, 8])), between(rng, 0.5, 4), between(rng, 0.3, 5)
    model = theory.SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)
    optimizer = theory.Optimizer(
        between(rng, 0.1, 0.3) / math.sqrt(model.Q(1.0, 2)),
        temperature=between(rng, 1, 4),
        momentum=rng.uniform(0, 0.7),
        nesterov=bool(rng.integers(2)),
        batches=theory.Batches(str(rng.choice(["fresh", "persistent", "cyclic"])), fraction=1 / rng.integers(3, 20)),
        constraint=str(rng.choice(["tangent", "plain"])),
    )
    try:
        run = theory.solve_discrete(model, optimizer, steps=400)
    except theory.SolverError:  # the step is too long
        return math.nan
    if abs(run.C[400, 200]) > 1e-6:
        return math.nan
    return abs(theory.threshold_states(model, optimizer=optimizer).chi / run.chi[400, 0] - 1)


if __name__ == "__main__":
    cases, rng = int(sys.argv[1]) if len(sys.argv) > 1 else 60, np.random.default_rng(0)
    timed(theory.Optimizer(temperature=0.1), 3, 1.0)  # the imports
    print(table(("optimizer", "snr", "less the reference", "seconds"), list(references())))
    print(f"\nLangevin lines at step 1e-9: worst miss {np.max([langevin_miss(rng) for _ in range(cases)]):.1e}")
    misses = np.array([recursion_miss(rng) for _ in range(cases)])
    print(f"{np.isfinite(misses).sum()} paramagnets against the recursion: worst miss {np.nanmax(misses):.1e}")
