"""Each halting-time experiment at the paper's size, against its literal NumPy version.

    python benchmarks/halting.py [qr] [cg] [glass] [mnist]

One thread, per sample, drawing the problem included. The two versions draw different problems, so the literal time is
scaled to the same mean number of steps.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from simulate import halting
from simulate.halting.experiments.mnist.digits import located
from theory.runtime.io.tables import table
from theory.runtime.jobs.threads import one_thread

sys.path.append(str(Path(__file__).parents[1] / "tests" / "references"))
import literal


def compare(name, ours, draw, iterate, eps, trials, literal_trials):
    ours(eps=eps, trials=1, seed=0)
    start = time.perf_counter()
    result = ours(eps=eps, trials=trials, seed=1)
    fast, rng, drawing, running, steps = (time.perf_counter() - start) / trials, np.random.default_rng(0), 0, 0, 0
    for _ in range(literal_trials):
        start = time.perf_counter()
        problem = draw(rng)
        middle = time.perf_counter()
        steps += literal.halting(iterate(*problem), [eps])[0, 0]
        drawing, running = drawing + middle - start, running + time.perf_counter() - middle
    slow = drawing / literal_trials + running * result.mean / steps
    return name, f"{1e3 * slow:.1f}", f"{1e3 * fast:.3g}", f"{slow / fast:.1f}"


def qr():
    quartic = literal.quartic_functions(150)
    for name in "BE", "GOE", "GUE", "QUE":

        def draw(rng, name=name):
            return [literal.hermitian(rng, 150, name, quartic)]

        yield compare(f"QR, {name}", partial(halting.qr, 150, name), draw, literal.qr, 1e-10, 500, 30)


def cg():
    for M in 544, 500:
        for name in "LOE", "LUE", "PBE":
            draw, trials = (
                partial(literal.linear_system, N=500, M=M, ensemble=name),
                40 if name == "PBE" or M == 500 else 2000,
            )
            yield compare(
                f"CG, {name}, M = {M}", partial(halting.cg, 500, M, name), draw, literal.cg, 1e-10, trials, 20
            )


def glass():
    for name in "gaussian", "bernoulli", "uniform":
        ours, draw = partial(halting.spin_glass, 400, name), partial(literal.glass, N=400, couplings=name)
        yield compare(f"spin glass, {name}", ours, draw, partial(literal.descent, step=0.2), 0.3, 12, 1)


def mnist():
    digits = located("sample").digits()
    for step, batch in (0.02, 100), (0.2, 100), (0.02, 1):
        ours = partial(halting.mnist, step=step, batch_size=batch, data="sample")
        train = partial(literal.training, digits=digits, step=step, batch=batch)
        yield compare(
            f"MNIST, step {step}, batch {batch}", ours, lambda rng: [rng], train, 0.005, 100, 5 if batch > 1 else 30
        )


if __name__ == "__main__":
    with one_thread():
        rows = [
            row
            for group in (qr, cg, glass, mnist)
            if group.__name__ in (sys.argv[1:] or [group.__name__])
            for row in group()
        ]
    print(table(("experiment", "literal, ms", "ours, ms", "ratio"), rows))
