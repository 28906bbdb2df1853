"""False alarms and misses of the check of the step, over random models and optimizers.

    python benchmarks/step_check.py [CASES]

The judge is a small perturbation that is carried along a dense run, which the check never sees. A case counts only if
the judge says the same for the step, one 15% shorter and one 15% longer, since the edge moves with N.
Under a periodic schedule of steps, the judge is whether the force dies away in a run without noise.
"""

import math
import sys
from collections import Counter
from dataclasses import replace

import numpy as np

import simulate
import theory
from simulate.spiked.spaces import DenseSpace
from theory.runtime.io.tables import table

STEPS, M0, SEPARATION = 200, 0.6, 1e-3


def random_case(seed):
    """A model, an optimizer and a size. Half of the steps are around the edge, and the others down to 1/300 of it."""
    rng = np.random.default_rng(seed)

    def spread(low, high):
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    p = 3 + (rng.random() < 0.25)
    model = theory.SpikedMatrixTensor.from_snr(p, snr=spread(0.5, 20), deltap=spread(0.2, 5))
    if rng.random() < 0.15:  # a signal that repels, which makes the stiffest mode an outlier
        model = theory.MixedSpin({2: spread(0.03, 0.5), p: spread(0.01, 0.1)}, signal={2: -spread(0.5, 3)})
    settings = {"constraint": str(rng.choice(["tangent", "tangent", "plain", "soft"]))}
    curvature = abs(model.P(1.0, 1)) + 3 * math.sqrt(model.Q(1.0, 2))
    if settings["constraint"] == "soft":  # stiff enough to hold the state
        settings["stiffness"] = model.Q(1.0, 2) * spread(2, 10) + curvature
        curvature += 2 * settings["stiffness"]
    if rng.random() < 0.35:
        settings["temperature"] = spread(1e-3, 3)
    if rng.random() < 0.4:
        settings["momentum"] = "t/(t+3)" if rng.random() < 0.2 else 1 - spread(0.03, 0.8)
        settings["nesterov"] = bool(rng.random() < 0.5)
    if rng.random() < 0.7:
        kind = str(rng.choice(["fresh", "persistent", "cyclic", "cyclic", "reshuffled"]))
        keep = {"keep": 1 - spread(0.003, 0.9)} if kind == "persistent" else {}
        settings["batches"] = theory.Batches(kind, fraction=1 / rng.choice([2, 2, 2, 3, 4, 10, 100]), **keep)
    step = 2 / curvature * (spread(0.4, 6) if rng.random() < 0.5 else spread(1 / 300, 0.4))
    return model, theory.Optimizer(step, **settings), {3: 64, 4: 32}[p]


def perturbed(instance, optimizer):
    """Late in a run: the perturbation's growth, its cosine from step to step, and that of the moves."""
    rng = np.random.default_rng(0)
    space = DenseSpace(instance, rng, optimizer, 1)
    pair = np.array([M0 * space.signal + math.sqrt(1 - M0**2) * space.random] * 2)
    apart, rows = SEPARATION * np.array([space.probe] * 2), []
    with np.errstate(all="ignore"):
        for t in range(STEPS):
            x, twin = (optimizer.move(t, *state, space.force, space.dot).x for state in (pair, pair + apart))
            if not space.dot(x, x) < 1e6:
                return math.inf, -1.0, -1.0
            pair, apart, last = np.array([x, pair[0]]), np.array([twin - x, apart[0]]), pair[0] - pair[1]
            growth, move = math.sqrt(np.mean(apart**2)) / SEPARATION, pair[0] - pair[1]
            reversal = move @ last / (move @ move + 1e-8 * instance.N)
            rows.append((math.log(growth), np.corrcoef(apart)[0, 1], reversal))
            apart /= growth
    return np.mean(rows[STEPS // 2 :], axis=0)


def verdict(instance, optimizer):
    """Unstable if the run would not settle even without noise, or if the perturbation flips at each step and grows."""
    batches = optimizer.batches
    lasting = batches and batches.kind == "persistent" and batches.keep > 0.8
    calm = replace(optimizer, temperature=0, batches=replace(batches, keep=1) if lasting else None)
    growth, flip, _ = perturbed(instance, optimizer)
    calm_growth, _, reversal = perturbed(instance, calm)
    restless = reversal < -0.5 or calm_growth > 0.1
    if restless:
        return "unstable" if calm == optimizer or flip < -0.5 else None
    if flip < -0.5 and 0 < growth < math.inf:
        return "unstable"
    return "stable" if flip > 0 or growth < -0.02 else None


def random_schedule(seed):
    """A case whose step has pulses, or falls along a cosine and restarts. On average it is around the edge."""
    model, optimizer, N = random_case(seed)
    rng = np.random.default_rng([seed, 1])
    period, contrast = rng.choice([2, 2, 3, 4, 5, 8, 10]), 10 ** rng.uniform(0.2, 1.5)
    phase = np.arange(period) / period
    shape = 1 + contrast * (phase == 0 if rng.random() < 0.6 else np.cos(np.pi * phase / 2) ** 2)
    return model, replace(optimizer, step=periodic(optimizer.step * shape / shape.mean()), batches=None), N


def periodic(steps):
    return lambda t: steps[t % len(steps)]


def settles(instance, optimizer):
    try:
        runs = simulate.descend(
            instance, replace(optimizer, temperature=0), m0=M0, steps=STEPS, seed=0, check_step=False
        )
    except theory.SolverError:
        return "unstable"
    C = runs.C[0]
    force = (C.diagonal()[1:] + C.diagonal()[:-1] - 2 * C.diagonal(1)) / np.diff(runs.t) ** 2 / runs.model.Q(1.0, 1)
    earlier, late = force[-80:].reshape(2, -1).mean(axis=1)
    reverses = np.diff(np.diff(C, axis=0), axis=1).diagonal(1)[-40:].min() < 0
    return "unstable" if reverses and late > max(0.9 * earlier, 1e-2) else "stable" if late < 1e-3 else None


def scaled(optimizer, factor):
    step = optimizer.step
    return replace(optimizer, step=(lambda t: factor * step(t)) if optimizer.scheduled else factor * step)


def judged(model, optimizer, N):
    instance = simulate.Instance.sample(model, N, seed=0)
    judge = settles if optimizer.scheduled else verdict
    first, *others = (judge(instance, scaled(optimizer, x)) for x in (0.85, 1, 1.15))
    return first if others == [first, first] else None


def alarms(model, optimizer, N):
    """Whether descend, and whether solve_discrete, refuses the step."""
    instance = simulate.Instance.sample(model, N, seed=0)
    for run, source, keywords in (simulate.descend, instance, {"seed": 0}), (theory.solve_discrete, model, {}):
        try:
            run(source, optimizer, m0=M0, steps=STEPS, **keywords)
            yield False
        except theory.SolverError:
            yield True


if __name__ == "__main__":
    cases, rows = int(sys.argv[1]) if sys.argv[1:] else 1800, []
    for name, draw, number in ("constant", random_case, cases), ("periodic", random_schedule, cases // 3):
        counts = {"stable": Counter(), "unstable": Counter()}
        for case in map(draw, range(number)):
            if truth := judged(*case):
                counts[truth].update(dict(enumerate([1, *alarms(*case)])))
        rows += [(name, truth, *(count[n] for n in range(3))) for truth, count in counts.items()]
    print(table(("step", "", "cases", "refused by descend", "by solve_discrete"), rows))
