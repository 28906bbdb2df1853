"""The commands ``python -m simulate qr``, ``cg``, ``spin-glass`` and ``mnist``."""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simulate import halting
from simulate.halting.statistics.moments import Moments
from simulate.halting.statistics.result import HaltingTimes, moment_rows, moment_table, write_trials
from simulate.halting.trials import SMALLEST_EPS, matching_eps
from simulate.plots.halting import SIZE
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.io import archive, files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import write_csv
lazy from simulate.halting.experiments.cg import scaling_width
lazy from simulate.halting.experiments.mnist.training import steady_eps

CURVE_POINTS = 8  # looser tolerances that a run passes anyway, for the accuracy curve
STEADY_BATCH = 10  # on fewer images at a time, a step of 0.2 often fails to learn
GRADIENTS = [0.9, 0.25, 0.03, 0.015]  # on MNIST, the norms at about the costs that the paper takes
# It finds bad settings before any long work.
REHEARSAL: dict[str, Any] = {"trials": 1, "max_steps": 1, "store": None, "progress": False}
Groups = Mapping[str, Sequence[dict[str, Any]]]  # the settings of the samples that one moment test compares, by title


def qr(arguments: Namespace) -> None:
    group = [{"N": arguments.N, "ensemble": name} for name in arguments.ensemble]
    _run(halting.qr, arguments, {f"N = {arguments.N}": group}, [1e-10], 1e-5, 16_000)


def cg(arguments: Namespace) -> None:
    N = arguments.N or (500 if arguments.paper else 200)
    groups = {
        f"N = {N}, M = {M}": [
            {"N": N, "M": M, "ensemble": name, "method": arguments.method} for name in arguments.ensemble
        ]
        for M in arguments.M or [scaling_width(N), N][: 1 if arguments.method == "tridiagonal" else 2]
    }
    _run(halting.cg, arguments, groups, [1e-10], 1e-1, 16_000)


def spin_glass(arguments: Namespace) -> None:
    N = arguments.N or (400 if arguments.paper else 75)
    shared = {"N": N} | {name: getattr(arguments, name) for name in ("stop", "fields", "unit_variance", "tangent_step")}
    groups = {
        f"N = {N}, step {step:g}": [shared | {"step": step, "couplings": law} for law in arguments.couplings]
        for step in arguments.step
    }
    _run(halting.spin_glass, arguments, groups, *_matching(arguments.stop, arguments.step, [0.3], 5.0), 10_000)


def mnist(arguments: Namespace) -> None:
    shared = {name: getattr(arguments, name) for name in ("stop", "batch_size", "data", "samples", "hidden")}
    stochastic = arguments.batch_size not in (None, arguments.samples)
    steps = arguments.step or ([0.02, 0.2] if (arguments.batch_size or arguments.samples) >= STEADY_BATCH else [0.02])
    eps, loosest = [0.7, 0.1, 0.01, 0.005], 2.0
    if stochastic:  # single images keep the cost unsteady enough for the paper's 0.03
        steady = steady_eps(checks.number("step", min(steps), above=0))
        eps = [float(f"{factor * steady:.3g}") for factor in ((6, 2, 1) if arguments.batch_size == 1 else (1, 0.5))]
        loosest = eps[0]
    elif arguments.stop not in (None, "cost"):
        eps, loosest = _matching(arguments.stop, steps, GRADIENTS, GRADIENTS[0])
    groups = {f"step {step:g}": [shared | {"step": step}] for step in steps}
    _run(halting.mnist, arguments, groups, eps, loosest, 5000)


def _matching(stop: str, steps: list[float], eps: list[float], loosest: float) -> tuple[list[float], float]:
    """Tolerances on the gradient become those of the rule."""
    step = checks.number("step", min(steps), above=0)
    return [matching_eps(x, stop, step) for x in eps], matching_eps(loosest, stop, step)


def _run(
    experiment: Callable[..., HaltingTimes],
    arguments: Namespace,
    groups: Groups,
    eps: list[float],
    loosest: float,
    paper_trials: int,
) -> None:
    asked = np.unique(checks.numbers("eps", arguments.eps or eps, least=SMALLEST_EPS))[::-1]
    curve = [float(f"{x:.1g}") for x in np.geomspace(max(loosest, asked[0]), asked[-1], CURVE_POINTS)]
    tolerances = np.unique([*asked, *(x for x in curve if x > asked[-1])])[::-1]
    shared = {name: getattr(arguments, name) for name in ("seed", "max_steps", "store")} | {
        "eps": tolerances,
        "trials": arguments.trials or (paper_trials if arguments.paper else arguments.quick_trials),
        "n_jobs": arguments.jobs,
        "progress": True,
    }
    stem = arguments.command.replace("-", "_")
    outputs = Outputs.checked(arguments.out, stem)
    saved, trials = (files.writable_file("--out", outputs.csv.with_name(stem + end)) for end in (".npz", "_trials.csv"))
    for settings in (settings for group in groups.values() for settings in group):
        experiment(**settings, **shared | REHEARSAL)
    whole = {title: [experiment(**settings, **shared) for settings in group] for title, group in groups.items()}
    with files.together():
        archive.save(saved, [result for group in whole.values() for result in group])
        keep = np.isin(tolerances, asked)
        shown = {
            title: [replace(one, eps=asked, times=one.times[:, keep], accuracy=one.accuracy[:, keep]) for one in group]
            for title, group in whole.items()
        }
        results = [result for group in shown.values() for result in group]
        write_trials(trials, results)
        _write_moments(outputs, whole)
        figure = bare_figure((2 * SIZE[0], len(groups) * SIZE[1]))
        for title, (left, right) in zip(groups, figure.subplots(len(groups), 2, squeeze=False), strict=True):
            halting.plot_fluctuations(shown[title], left).set_title(title)
            halting.plot_accuracy(whole[title], right)
            print(title, _verdict(shown[title]), sep="\n", end="\n\n")
        outputs.save_figure(figure)
    if asked.size > 1 and "step" in arguments and len(results) == len(groups):
        print(halting.ScalingScan.of(np.array([one.settings["step"] for one in results]), results), end="\n\n")
    print("Wrote", ", ".join(map(str, [*outputs, trials, saved])))
    if all(np.isnan(result.times).all() for result in results):
        raise SolverError("No run halted; try a smaller step, a larger eps or a larger --max-steps.")


def _verdict(group: list[HaltingTimes]) -> str:
    """Across ensembles at each tolerance, or across the tolerances of a single ensemble."""
    if len(group) > 1:
        return "\n\n".join(
            repr(halting.moment_test(one)) for one in zip(*(r.by_tolerance() for r in group), strict=True)
        )
    return repr(halting.moment_test(group)) if np.size(group[0].eps) > 1 else moment_table(group)  # type: ignore[arg-type]


def _write_moments(outputs: Outputs, groups: Mapping[str, list[HaltingTimes]]) -> None:
    results = [result for group in groups.values() for result in group]
    accuracies = [
        pair for one in results for pair in zip(*map(one.accuracy_curve().get, ("mean", "median")), strict=True)
    ]
    rows = [(*row, *map(float, pair)) for row, pair in zip(moment_rows(results), accuracies, strict=True)]
    write_csv(outputs.csv, ("label", "eps", *Moments._fields, "accuracy_mean", "accuracy_median"), rows)
