"""The commands ``python -m simulate descend`` and ``amp``."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simulate.cli import single_index
from simulate.comparison import prediction, sampled_prediction
from simulate.plots.spiked import SIZE, plot_runs
from simulate.spiked import algorithms
from simulate.spiked.runs import Runs
from theory.amp.inference import MAX_STEPS
from theory.cli.formula import schedule
from theory.cli.model_flags import model_asked_for
from theory.dmft.discrete.exact import memory_needed
from theory.optimizer import GROWING_MOMENTUM, Batches, Optimizer, tabulated
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv
from theory.runtime.jobs.capacity import require_memory
from theory.single_index.model import SingleIndex
lazy from theory.dmft.discrete.long import suits_strips

MAX_THEORY_STEPS = 4000  # beyond this the theory is left out, unless strips can solve it


def descend(arguments: Namespace) -> None:
    model = single_index.model_asked_for(arguments) or model_asked_for(arguments, vars(arguments))
    optimizer = _optimizer(arguments, {"step": single_index.safe_step(model)} if isinstance(model, SingleIndex) else {})
    measurements = _taken(arguments, "response_from", "hessian", "check_step", "tolerance")
    steps = checks.integer("steps", arguments.steps, least=1)
    if compared := steps <= MAX_THEORY_STEPS:
        require_memory(f"The theory of {steps} steps", memory_needed(steps), "take fewer steps")
    elif not isinstance(model, SingleIndex):
        compared = suits_strips(tabulated(optimizer, steps), steps)
    elif arguments.samples:
        raise ValueError(f"--samples would be ignored: past {MAX_THEORY_STEPS} steps the theory is left out.")
    _run(partial(algorithms.descend, optimizer=optimizer, **measurements), model, arguments, SIZE, compared)


def amp(arguments: Namespace) -> None:
    checks.integer("steps", arguments.steps, least=1, most=MAX_STEPS)  # the theory's limit, before the runs
    model = model_asked_for(arguments, vars(arguments))
    _run(partial(algorithms.amp, estimator=arguments.estimator), model, arguments, (11.0, 3.6), compared=True)


def _optimizer(arguments: Namespace, defaults: dict[str, Any]) -> Optimizer:
    """Flags that were left out are not passed on, so that those which would be ignored can be refused."""
    settings = defaults | _given(arguments, "nesterov", "constraint", "stiffness")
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


def _run(
    algorithm: Callable[..., Runs], model: Any, arguments: Namespace, size: tuple[float, float], compared: bool
) -> None:
    outputs = Outputs.checked(arguments.out, arguments.command)
    saved = files.writable_file("--out", outputs.csv.with_suffix(".npz"))
    settings = _taken(arguments, "N", "m0", "steps", "trials", "seed", "method", "store")
    runs = algorithm(model, **settings, n_jobs=arguments.jobs, progress=True)
    theory, errors, failure = _theory(runs, arguments) if compared else ({}, {}, None)
    names = ["m", "energy", "mu", *["chi"] * (runs.chi is not None), "cosine"]
    missing = np.full(runs.t.size, np.nan)
    columns: dict[str, tuple[FloatArray, ...]] = {
        name: (runs.mean(name), runs.error(name), theory.get(name, missing)) for name in names
    }
    header = [name + part for name in names for part in ("", "_error", "_theory")]
    last = runs.schedules | {f"{name}_theory_error": error for name, error in errors.items()}
    rows = np.column_stack([runs.t, *np.concatenate(list(columns.values())), *last.values()])
    with files.together():
        runs.save(saved)
        write_csv(outputs.csv, ["t", *header, *last], rows.tolist())
        outputs.save_figure(plot_runs(runs, theory, bare_figure(size)))
    print(f"{len(runs.m)} {runs.method} runs at N = {runs.N:g}, at t = {runs.t[-1]:g}")
    if errors:
        columns = {name: (*parts, errors.get(name, missing)) for name, parts in columns.items()}
    heads = ("", "mean", "error", "theory", *["error"] * bool(errors))
    print(table(heads, [(name, *(x[-1] for x in parts)) for name, parts in columns.items()]))
    print("Wrote", ", ".join(map(str, [*outputs, saved])))
    if failure:
        raise SolverError(f"The runs are written without their theory. {failure}")


def _theory(runs: Runs, arguments: Namespace) -> tuple[dict[str, FloatArray], dict[str, FloatArray], Exception | None]:
    """With its errors if it is sampled. That can fail where the runs do not, since it meets rarer samples."""
    if not isinstance(runs.model, SingleIndex):
        return prediction(runs), {}, None
    try:
        settings = _taken(arguments, "samples", "store")
        return *sampled_prediction(runs, **settings, n_jobs=arguments.jobs, progress=True), None
    except (SolverError, ValueError) as failure:
        return {}, {}, failure
