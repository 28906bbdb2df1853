"""The command ``python -m theory critical-alpha``."""

from argparse import Namespace

from theory.plots.phase_retrieval import SIZE, plot_critical_alpha
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv
from theory.single_index.threshold import checked_a0, critical_alpha

COLUMNS = ("alpha", "error", "hessian", "hessian_error", "random_start")
AGAINST_TIME = ("t", "drift", "drift_error", "hessian_drift")


def run(arguments: Namespace) -> None:
    outputs = Outputs.checked(arguments.out, "critical_alpha")
    drifts = files.writable_file("--out", outputs.csv.with_stem("critical_alpha_drift"))
    values = dict.fromkeys(map(checked_a0, arguments.a0))
    settings = {name: getattr(arguments, name) for name in ("samples", "seed", "store")}
    found = {a0 or "plain": critical_alpha(a0, **settings, n_jobs=arguments.jobs, progress=True) for a0 in values}
    rows = [(a0, *(getattr(x, name) for name in COLUMNS)) for a0, x in found.items()]
    in_time = [
        (a0, *row)
        for a0, x in found.items()
        for row in zip(*(getattr(x, n).tolist() for n in AGAINST_TIME), strict=True)
    ]
    with files.together():
        write_csv(outputs.csv, ("a0", *COLUMNS), rows)
        write_csv(drifts, ("a0", *AGAINST_TIME), in_time)
        outputs.save_figure(plot_critical_alpha(list(found.values()), bare_figure(SIZE)))
    print(table(("a0", *COLUMNS), rows))
    print("Wrote", ", ".join(map(str, [*outputs, drifts])))
