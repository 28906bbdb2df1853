"""The commands ``python -m simulate descend`` and ``amp``."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simulate.comparison import prediction
from simulate.plots.spiked import SIZE, plot_runs
from simulate.spiked import algorithms
from simulate.spiked.runs import Runs
from theory.amp.inference import MAX_STEPS
from theory.cli.formula import schedule
from theory.cli.model_flags import model_asked_for
from theory.dmft.discrete.exact import memory_needed
from theory.optimizer import GROWING_MOMENTUM, Batches, Optimizer
from theory.runtime import checks
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv
from theory.runtime.jobs.capacity import require_memory

MAX_THEORY_STEPS = 4000  # beyond this the exact theory, whose cost grows as steps³, is left out


def descend(arguments: Namespace) -> None:
    optimizer = _optimizer(arguments)
    measurements = _taken(arguments, "response_from", "hessian", "check_step", "tolerance")
    if compared := arguments.steps <= MAX_THEORY_STEPS:
        require_memory(f"The theory of {arguments.steps} steps", memory_needed(arguments.steps), "take fewer steps")
    _run(partial(algorithms.descend, optimizer=optimizer, **measurements), arguments, SIZE, compared)


def amp(arguments: Namespace) -> None:
    checks.integer("steps", arguments.steps, least=1, most=MAX_STEPS)  # the theory's limit, before the runs
    _run(partial(algorithms.amp, estimator=arguments.estimator), arguments, (11.0, 3.6), compared=True)


def _optimizer(arguments: Namespace) -> Optimizer:
    """Flags that were left out are not passed on, so that those which would be ignored can be refused."""
    settings = _given(arguments, "nesterov", "constraint", "stiffness")
    for name, text in _given(arguments, "step", "temperature", "momentum").items():
        try:
            settings[name] = text if (name, text) == ("momentum", GROWING_MOMENTUM) else schedule(text)
        except ValueError as error:
            raise ValueError(f"--{name}: {error}") from None
    of_batches = _given(arguments, "fraction", "keep")
    if arguments.batches is not None:
        settings["batches"] = Batches(arguments.batches, **of_batches)
    elif of_batches:
        raise ValueError(f"--{next(iter(of_batches))} needs --batches; without batches it would be ignored.")
    return Optimizer(**settings)


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name, value in _taken(arguments, *names).items() if value is not None}


def _taken(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _run(algorithm: Callable[..., Runs], arguments: Namespace, size: tuple[float, float], compared: bool) -> None:
    model, outputs = model_asked_for(arguments, vars(arguments)), Outputs.checked(arguments.out, arguments.command)
    saved = files.writable_file("--out", outputs.csv.with_suffix(".npz"))
    settings = _taken(arguments, "N", "m0", "steps", "trials", "seed", "method", "store")
    runs = algorithm(model, **settings, n_jobs=arguments.jobs, progress=True)
    theory = prediction(runs) if compared else {}
    names = ["m", "energy", "mu", *["chi"] * (runs.chi is not None), "cosine"]
    missing = np.full(runs.t.size, np.nan)
    columns = {name: (runs.mean(name), runs.error(name), theory.get(name, missing)) for name in names}
    header = [name + part for name in names for part in ("", "_error", "_theory")]
    rows = np.column_stack([runs.t, *np.concatenate(list(columns.values())), *runs.schedules.values()])
    with files.together():
        runs.save(saved)
        write_csv(outputs.csv, ["t", *header, *runs.schedules], rows.tolist())
        outputs.save_figure(plot_runs(runs, theory, bare_figure(size)))
    print(f"{len(runs.m)} {runs.method} runs at N = {runs.N:g}, at t = {runs.t[-1]:g}")
    print(table(("", "mean", "error", "theory"), [(name, *(x[-1] for x in parts)) for name, parts in columns.items()]))
    print("Wrote", ", ".join(map(str, [*outputs, saved])))
