"""The command ``python -m simulate recovery``."""

import math
from argparse import Namespace
from itertools import product

import numpy as np

from simulate import halting
from simulate.cli.halting import REHEARSAL
from simulate.halting.experiments.recovery import described
from simulate.halting.prediction import largest_gap, predicted_law
from simulate.halting.statistics.moments import Moments
from simulate.halting.statistics.result import HaltingTimes, moment_table, write_trials
from simulate.plots.halting import SIZE
from theory.cli.model_flags import model_asked_for
from theory.optimizer import Optimizer
from theory.runtime.errors import SolverError
from theory.runtime.io import archive, files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv
lazy from theory.measure.recovery.law import Recovery

COLUMNS = ("halted_negative", "distance_to_bakhtin_correll", "gap_to_theory")


def run(arguments: Namespace) -> None:
    model, sizes = model_asked_for(arguments, vars(arguments)), list(dict.fromkeys(arguments.N))
    optimizers = [
        Optimizer(step, temperature=temperature, momentum=momentum, nesterov=arguments.nesterov and momentum > 0)
        for step, momentum, temperature in dict.fromkeys(
            product(arguments.step, arguments.momentum, arguments.temperature)
        )
    ]
    if arguments.nesterov and not any(arguments.momentum):
        raise ValueError("--nesterov needs a --momentum above 0; without one it would be ignored.")
    outputs = Outputs.checked(arguments.out, "recovery_times")
    saved, trials = (
        files.writable_file("--out", outputs.csv.with_name(outputs.csv.stem + end)) for end in (".npz", "_trials.csv")
    )
    shared = {name: getattr(arguments, name) for name in ("level", "trials", "seed", "max_steps", "tolerance", "store")}
    shared |= {"n_jobs": arguments.jobs, "progress": True}
    for optimizer, N in product(optimizers, sizes):
        halting.recovery(model, optimizer, N=N, **shared | REHEARSAL)
    rows = [[halting.recovery(model, optimizer, N=N, **shared) for N in sizes] for optimizer in optimizers]
    results, laws = [one for row in rows for one in row], [list(map(_law, row)) for row in rows]
    measures = [
        _measures(*pair) for row, predicted in zip(rows, laws, strict=True) for pair in zip(row, predicted, strict=True)
    ]
    figure = bare_figure((2 * SIZE[0], len(rows) * SIZE[1]))
    for row, predicted, (left, right) in zip(rows, laws, figure.subplots(len(rows), 2, squeeze=False), strict=True):
        halting.plot_recovery(row, left, laws=predicted).set_title(described(row[0].settings["optimizer"]))
        halting.plot_fluctuations(row, right, curves=True)
        right.set_ylim(0, 1.4 * right.get_ylim()[1])  # room for the legend
    with files.together():
        archive.save(saved, results)
        write_trials(trials, results)
        lines = [(one.label, one.eps, *one.moments()[0], *more) for one, more in zip(results, measures, strict=True)]
        write_csv(outputs.csv, ("label", "eps", *Moments._fields, *COLUMNS), lines)
        outputs.save_figure(figure)
    print(moment_table(results), end="\n\n")
    cells = [(one.label, *(f"{x:.3f}" for x in more)) for one, more in zip(results, measures, strict=True)]
    print(table(("", "halted with m < 0", "distance to -ln|Z|", "gap to the theory"), cells), end="\n\n")
    groups = {f"Across N, at {described(x)}": row for x, row in zip(optimizers, rows, strict=True)}
    groups |= {f"Across optimizers, at N = {N:g}": [row[n] for row in rows] for n, N in enumerate(sizes)}
    for title, test in ((title, halting.moment_test(group)) for title, group in groups.items() if len(group) > 1):
        print(f"{title}: {test.verdict}; {test.reason}")
    print("Wrote", ", ".join(map(str, [*outputs, trials, saved])))
    if all(np.isnan(result.times).all() for result in results):
        raise SolverError("No run recovered the signal; try a larger snr, a lower --level or a larger --max-steps.")


def _law(sample: HaltingTimes) -> Recovery | None:
    """The runs stand without their theory."""
    try:
        law = predicted_law(sample)
    except (ValueError, SolverError) as error:
        print(f"No predicted law for {sample.label}. {error}")
        return None
    if law.note:
        print(f"The predicted law for {sample.label} ends early. {law.note}")
    return law


def _measures(sample: HaltingTimes, law: Recovery | None) -> tuple[float, float, float]:
    """The COLUMNS."""
    return (
        float(np.mean(sample.accuracy < 0)),
        halting.distances(sample)["Bakhtin-Correll"] if sample.sd > 0 else math.nan,
        largest_gap(sample, law) if law else math.nan,
    )
