"""The theory of single-index models against references, dense runs and the fixed-point method, and its costs.

    python benchmarks/single_index.py [PART ...]

The parts are reference, dense, speed, large, threshold and descents. Left out, all of them run, which takes about 20
minutes on one core. Times are those of the processor.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np

import simulate
import theory
from theory import Batches, Optimizer, PhaseRetrieval, SingleIndex
from theory.runtime.io.tables import table
from theory.runtime.jobs.threads import one_thread

sys.path.append(str(Path(__file__).parents[1] / "tests" / "references"))
from single_index_runs import DESCENTS, LOSSES, STEPS, dense_descent, square_loss


def timed(function, *arguments, **settings):
    start = time.process_time()
    return function(*arguments, **settings), time.process_time() - start


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis=axis))


def reference(samples=2**16):
    """At the defaults against independent values, and the errors against the scatter of 50 seeds."""
    rows, coverage = [], []
    for case in DESCENTS:
        model = PhaseRetrieval(**case["model"])
        solve = partial(theory.solve_discrete, model, Optimizer(case["step"]), m0=case["m0"], steps=100)
        (first, seconds), runs = timed(solve, seed=0), [solve(seed=seed, samples=samples) for seed in range(50)]
        print(f"{model}: {seconds:.1f} s for 100 steps at the defaults", flush=True)
        for name, limit in ("m", 0.005), ("energy", 0.01 * np.array(case["energy"][0])):
            columns = STEPS, *case[name], getattr(first, name)[STEPS], first.error(name)[STEPS]
            rows += [(model.a0 or "plain", name, *row) for row in zip(*columns, strict=True)]
            values = np.array([getattr(run, name)[STEPS] for run in runs])
            errors, mean = np.array([run.error(name)[STEPS] for run in runs]), values.mean(axis=0)
            shares = np.mean([abs(values - mean) < 2 * errors, abs(values - case[name][0]) < limit], axis=1)
            columns = STEPS, mean, values.std(axis=0, ddof=1), rms(errors, axis=0), *shares
            coverage += [(model.a0 or "plain", runs[0].samples, name, *row) for row in zip(*columns, strict=True)]
    print(table(("a0", "", "step", "reference", "its error", "seed 0", "its error"), rows))
    header = "a0", "samples", "", "step", "mean", "scatter", "error", "within 2 errors", "within 0.005 or 1%"
    print(table(header, coverage))


def dense(N=1000, trials=24, steps=40):
    """The theory and lazy runs against dense ones in plain NumPy, over m, H/N, μ and C(t, 0) at four times."""
    cases = [
        ("phase retrieval", 4, Optimizer(0.01)),
        ("phase retrieval", 4, Optimizer(0.005, momentum=0.7, nesterov=True, constraint="soft")),
        ("phase retrieval", 6, Optimizer(0.003, batches=Batches("persistent", fraction=0.5))),
        ("tanh", 2, Optimizer(0.1, momentum=0.6)),
        ("tanh", 0.5, Optimizer(0.2, temperature=0.1, constraint="plain")),
        ("tanh", 3, Optimizer(0.1, batches=Batches("cyclic"))),
        ("logistic", 3, Optimizer(0.2)),
        ("logistic", 3, Optimizer(0.1, momentum=0.5, batches=Batches("fresh", fraction=0.1))),
        ("hinge", 2, Optimizer(lambda t: 0.1 / (1 + t / 10), batches=Batches("reshuffled"))),
        ("even in h", 5, Optimizer(0.03, temperature=0.05)),
    ]
    rows, at = [], np.linspace(0, steps, 5).astype(int)[1:]
    for number, (name, alpha, optimizer) in enumerate(cases):
        model, rng = SingleIndex(alpha, **LOSSES[name][0]), np.random.default_rng(number)
        runs = np.array([dense_descent(name, alpha, optimizer, N, 0.3, steps, rng) for _ in range(trials)])
        mean, error = runs.mean(axis=0), runs.std(axis=0, ddof=1) / np.sqrt(trials)
        exact = theory.solve_discrete(model, optimizer, m0=0.3, steps=steps, samples=2**19, seed=0)
        lazy = simulate.descend(model, optimizer, N=N, m0=0.3, steps=steps, trials=96, method="lazy", seed=0)
        gaps = []
        for value, spread in (lambda x, exact=exact: getattr(exact, x), exact.error), (lazy.mean, lazy.error):
            found, errors = ([f("m"), f("energy"), f("mu"), f("C")[0]] for f in (value, spread))
            gaps.append((found - mean)[:, at] / np.hypot(errors, error)[:, at])
        rows.append((name, alpha, abs(exact.m - mean[0]).max(), *(f(abs(gap)) for gap in gaps for f in (rms, np.max))))
    print(table(("loss", "alpha", "gap in m", "theory: rms", "most errors", "lazy: rms", "most errors"), rows))
    rows = []
    for alpha, optimizer in (3, Optimizer(0.1)), (0.5, Optimizer(0.1, momentum=0.8)), (1.2, Optimizer(0.02)):
        run = theory.solve_discrete(SingleIndex(alpha, loss="(h - y)**2/2"), optimizer, m0=0.2, steps=300, samples=4096)
        rows.append((alpha, *abs([run.m, run.energy] - square_loss(alpha, optimizer, 0.2, 300)).max(axis=1)))
    print(table(("square loss, alpha", "gap in m", "in the energy"), rows))


def fixed_point(alpha, step, m0, steps, samples, rng, passes=30, damping=0.7):
    """The usual method, for phase retrieval with a0 = 1: the kernels of the whole history are iterated with damping.

    Each pass draws fresh samples, and follows the response of each to every earlier time. The passes and the damping
    are the defaults of SPOC-group/Rigorous-dynamical-mean-field-theory.
    """
    noise, response, drift = 0.1 * np.eye(steps), np.zeros((steps, steps)), np.zeros(steps)
    for done in range(passes + 1):
        metric, x = np.eye(steps + 2), np.zeros((steps + 1, steps + 2))  # on x*, the start and the noise of each step
        metric[2:, 2:], x[0, :2] = noise, (m0, np.sqrt(1 - m0**2))
        for t in range(steps):
            force = np.eye(1, steps + 2, t + 2)[0] - drift[t] * np.eye(1, steps + 2)[0] - response[t] @ x[:-1]
            ahead = x[t] + step * (force - (x[t] @ metric @ force) * x[t])
            x[t + 1] = ahead / np.sqrt(ahead @ metric @ ahead)
        if done == passes:
            return x[:, 0]
        values, vectors = np.linalg.eigh(noise)
        normal = rng.standard_normal((steps + 2, samples))
        normal[2:] = vectors * np.sqrt(abs(values)) @ normal[2:]
        z, u, r = normal[0], x @ normal, np.zeros((steps, samples))
        dr, new_drift = np.zeros((steps, steps + 1, samples), np.float32), np.zeros(steps)  # by u_s, and last by z
        for t in range(steps):
            G = x[t, 2 : t + 2]
            h, scale = u[t] - G @ r[:t], 1 + z * z
            r[t], D = 4 * h * (h * h - z * z) / scale, (12 * h * h - 4 * z * z) / scale
            for part in np.s_[:t], np.s_[-1:]:
                dr[t, part] = -D * np.einsum("s,sun->un", G.astype(np.float32), dr[:t, part])
            dr[t, t], dr[t, -1] = D, dr[t, -1] - 2 * z * (4 * h + r[t]) / scale
            new_drift[t] = alpha * dr[t, -1].mean()
        noise += damping * (alpha * r @ r.T / samples - noise)
        response += damping * (alpha * dr[:, :-1].mean(axis=2) - response)
        drift += damping * (new_drift - drift)
    return None


def speed(seeds=6):
    """The error is the rms over seeds of the largest gap in m, from a run with 2²² samples."""
    model, optimizer = PhaseRetrieval(4, a0=1), Optimizer(0.01)

    def one_pass(samples, seed, steps=50):
        return theory.solve_discrete(model, optimizer, m0=0.2, steps=steps, samples=samples, seed=seed)

    exact, rows = one_pass(2**22, 99).m, []
    methods = {
        "fixed point": ((2000, 8000), lambda n, seed: fixed_point(4, 0.01, 0.2, 50, n, np.random.default_rng(seed))),
        "one pass": ((2**11, 2**13, 2**15, 2**17), lambda n, seed: one_pass(n, seed).m),
    }
    for name, (sizes, method) in methods.items():
        for samples in sizes:
            runs = [timed(method, samples, seed) for seed in range(seeds)]
            error, seconds = rms([abs(m - exact).max() for m, _ in runs]), np.median([x for _, x in runs])
            rows.append((name, samples, error, seconds))
    # The fixed point's time grows at least as its samples, and its error falls as their square root.
    cost = min(error**2 * seconds for name, _, error, seconds in rows if name == "fixed point")
    print(
        table(
            ("", "samples", "error", "seconds", "ratio at equal error"), [(*x, cost / x[2] ** 2 / x[3]) for x in rows]
        )
    )
    rows = []
    for name, long, settings in (
        ("recovery", Optimizer(0.01), {}),
        ("slow recovery", Optimizer(0.001), {}),
        ("fresh batches", Optimizer(0.001, batches=Batches("fresh")), {"samples": 2**15}),
    ):
        run, seconds = timed(theory.solve_discrete, model, long, m0=0.2, steps=1000, seed=0, **settings)
        rows.append((name, run.samples, run.error("m").max(), seconds))
    print(table(("1,000 steps", "samples", "largest error of m", "seconds"), rows))


def _large_run(a0, step, m0):
    with one_thread():
        runs, seconds = timed(
            simulate.descend, PhaseRetrieval(6, a0=a0), Optimizer(step), N=10**5, m0=m0, steps=1000, seed=0
        )
    return a0 or "plain", m0, runs.m[0, -1], seconds, getrusage(RUSAGE_SELF).ru_maxrss / 1e6


def large():
    """1,000 steps at N = 1e5 and α = 6, each in a fresh process. A run that ages explores the most directions."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [pool.submit(_large_run, *case).result() for case in ((1, 0.01, 0.2), (None, 0.004, 0.0))]
    print(table(("a0", "m0", "last m", "seconds", "GB"), rows))


def threshold():
    """Against a0, and the drift of the plain loss with the time and the samples."""
    names, rows = ("alpha", "error", "hessian", "hessian_error", "random_start"), []
    for a0 in 0.01, 1:
        found, seconds = timed(theory.critical_alpha, a0)
        rows.append((a0, *(getattr(found, name) for name in names), seconds))
    print(table(("a0", *names, "seconds"), rows))
    plain = [theory.critical_alpha(samples=samples) for samples in (2**14, 2**17, 2**19)]
    rows = [(x.samples, name, *getattr(x, name)[::2]) for name in ("drift", "hessian_drift") for x in plain]
    print(table(("samples", "plain loss", *(f"t = {t:g}" for t in plain[0].t[::2])), rows))


def descents():
    """Free descents from a uniform start at a0 = 0.01, up to t = 19: the share that reaches |m| = 0.5."""
    # The stiffest samples relax within t = 0.1. After that a heavy ball follows the flow with fewer steps.
    optimizer = Optimizer(lambda t: min(2e-5 * 1.03**t, 0.003), momentum=lambda t: max(0, 1 - 40 / max(t - 130, 1)))
    alphas, rows = (3.0, 3.4, 3.8), []
    for N, trials in (10**3, 16), (10**4, 8), (10**5, 2):
        runs = [
            simulate.descend(PhaseRetrieval(alpha, a0=0.01), optimizer, N=N, steps=850, trials=trials, seed=0)
            for alpha in alphas
        ]
        rows.append((N, *(f"{np.sum(abs(x.m).max(axis=1) > 0.5)} of {trials}" for x in runs)))
    print(table(("N", *(f"alpha = {alpha:g}" for alpha in alphas)), rows))


if __name__ == "__main__":
    for part in reference, dense, speed, large, threshold, descents:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"\n{part.__doc__}", flush=True)
            with one_thread():
                part()
