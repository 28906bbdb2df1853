"""The command ``python -m theory escape``."""

from argparse import Namespace

import numpy as np

from theory.measure.escape import escape_times
from theory.plots.escape import SIZE, plot_escape_times
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv


def run(arguments: Namespace) -> None:
    outputs = Outputs.checked(arguments.out, "escape")
    saved = files.writable_file("--out", outputs.csv.with_suffix(".npz"))
    settings = {name: getattr(arguments, name) for name in ("temperature", "m0", "snr", "level", "t_max", "store")}
    result = escape_times(arguments.p, arguments.deltap, **settings, n_jobs=arguments.jobs, progress=True)
    header, rows = (
        ("snr", "time", "note"),
        list(zip(result.snr.tolist(), result.times.tolist(), result.notes, strict=True)),
    )
    with files.together():
        write_csv(outputs.csv, header, rows)
        result.save(saved)
        figure = bare_figure(SIZE)
        plot_escape_times(result, figure.add_subplot())
        outputs.save_figure(figure)
    print(table(header, rows))
    print(f"The fitted time diverges at snr = {result.divergence:.4g}, with exponent {result.exponent:.3g}.")
    if result.measured:
        print(f"Exponential growth starts at snr = {result.measured.snr:.5g} +- {result.measured.error:.1g}.")
    print("Wrote", ", ".join(map(str, [*outputs, saved])))
    if failed := np.isnan(result.times).sum():
        raise SolverError(f"{failed} of the runs failed, and are left out of the fit.")
