"""The command ``python -m theory dmft``."""

import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from theory.cli.dmft_settings import runs_asked_for
from theory.dmft.solution import Solution
from theory.dmft.solve import prepare, solve_dmft
from theory.plots.dynamics import SIZE, plot_dynamics
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv
from theory.runtime.jobs.workers import Workers

COLUMNS = ("t", "m", "log_m", "log_growth", "exponent", "mu", "energy", "C_t_0", "C_t_half", "R_t_half", "chi_t_0")
COLUMNS_SHOWN = ("t", "m", "exponent", "mu", "energy", "C_t_0")


def run(arguments: Namespace) -> None:
    name, asked = runs_asked_for(arguments)
    values, tasks = [value for value, _ in asked], [task for _, task in asked]
    micro = min(prepare(**task)[1].history.micro for task in tasks)
    if arguments.confirm:
        checks.integer("With --confirm, extra_order", arguments.extra_order, least=0, most=2)
    times = _times(arguments.times, tasks[0]["t_max"], micro)
    outputs = Outputs.checked(arguments.out, "dmft")
    saved = [files.writable_file("--out", _named(Path(arguments.out, "dmft.npz"), name, value)) for value in values]
    workers = Workers(n_jobs=arguments.jobs, store=arguments.store, progress=bool(name))

    def checkpoint(value: Any) -> str | None:
        return arguments.checkpoint and str(_named(Path(arguments.checkpoint).absolute(), name, value))

    first = [task | {"checkpoint": checkpoint(value), "progress": not name} for value, task in asked]
    outcomes = workers.map(solve_dmft, first, label="DMFT runs")
    failures = {value: outcome.failure for value, outcome in zip(values, outcomes, strict=True) if outcome.failure}
    done = {
        value: solution
        for value, outcome in zip(values, outcomes, strict=True)
        if (solution := outcome.value or outcome.valid_part)
    }
    if not done:
        raise SolverError(outcomes[0].failure)

    lead = [name] if name else []
    rows = [
        [value] * len(lead) + row
        for value in values
        for row in _rows(done.get(value), times, arguments.times is None, failures.get(value, ""))
    ]
    with files.together():
        write_csv(outputs.csv, [*lead, *COLUMNS, "tolerance", "note"], rows)
        written = [path for path, value in zip(saved, values, strict=True) if value in done]
        for path, solution in zip(written, done.values(), strict=True):
            solution.save(path)
        labels = [f"{name} = {value:g}" for value in done] if name else None
        outputs.save_figure(plot_dynamics(list(done.values()), labels=labels, figure=bare_figure(SIZE)))
    print(_summary(lead, done, arguments.stop_at_m))
    print("Wrote", ", ".join(map(str, [*outputs, *written])))
    if arguments.confirm:
        again = [
            task | {"extra_order": task["extra_order"] + 1, "progress": not name}
            for value, task in asked
            if value in done
        ]
        finer = workers.map(solve_dmft, again, label="DMFT runs")
        gaps = [
            done[value].difference(fine.valid_part if value in failures and fine.valid_part else fine.unwrap())
            for value, fine in zip(done, finer, strict=True)
        ]
        names = max(gaps, key=len)
        lines = [
            [value] * len(lead) + [f"{gap[x]:.1e}" if x in gap else "-" for x in names]
            for value, gap in zip(done, gaps, strict=True)
        ]
        print("Largest differences from a run of higher order", table([*lead, *names], lines), sep="\n")
    if failures:
        raise SolverError(
            f"{len(failures)} of {len(values)} runs failed, and have values only as far as they got. "
            + next(iter(failures.values()))
        )


def _named(path: Path, name: str, value: Any) -> Path:
    return path.with_name(f"{path.stem}_{name}_{value!r}{path.suffix}") if name else path


def _times(asked: list[float] | None, t_max: float, micro: float) -> FloatArray:
    if asked:
        return checks.numbers("times", asked, least=0, most=t_max)
    tenths = np.arange(10 * math.floor(math.log10(min(micro, t_max) / 2)), 10 * math.log10(t_max) - 1e-6)
    return np.concatenate([[0.0], 10 ** (tenths / 10), [t_max]])


def _values(run: Solution, t: FloatArray) -> dict[str, FloatArray]:
    """The columns at times within the run. A logarithm that is not known, or does not exist, is NaN."""
    known = (t <= run.growth_known_until) & (run.growth_known_until > 0)
    log_m, growth, exponent = np.full((3, t.size), np.nan)
    if known.any():
        at = t[known]
        exponent[known] = run.exponent(at)
        if run.m0 or run.infinitesimal:
            growth[known] = run.log_growth(at)
        if not run.infinitesimal:
            log_m[known] = run.log_m(at)
    columns = t, run.m(t), log_m, growth, exponent, run.mu(t), run.energy(t)
    return dict(zip(COLUMNS, (*columns, run.C(t, 0), run.C(t, t / 2), run.R(t, t / 2), run.chi(t, 0)), strict=True))


def _rows(run: Solution | None, times: FloatArray, adjustable: bool, failure: str) -> list[list[Any]]:
    """A time that was asked for keeps its row even if the run did not reach it."""
    end = run.t[-1] if run else -1.0
    if run and adjustable:
        times = np.unique(np.append(times, end) if failure else np.minimum(times, end))
    note = failure or f"The run had reached stop_at_m, and ended at t = {end:.6g}."
    rows = [[t, *[math.nan] * len(COLUMNS), note] for t in times.tolist()]
    if run:
        inside = np.flatnonzero(times <= end)
        found = np.column_stack([*_values(run, times[inside]).values(), run.tolerance(times[inside])])
        for n, row in zip(inside, found.tolist(), strict=True):
            rows[n] = [*row, ""]
    return rows


def _summary(lead: list[str], runs: dict[Any, Solution], level: float | None) -> str:
    lines, level = [], level or 0.5
    for value, run in runs.items():
        last = _values(run, run.t[-1:])
        extra = run.effective_temperature(run.t[-1]), run.time_to(level)
        lines.append([value] * len(lead) + [float(x) for x in (*(last[name][0] for name in COLUMNS_SHOWN), *extra)])
    return table([*lead, *COLUMNS_SHOWN, "effective_temperature", f"time_to_{level:g}"], lines)
