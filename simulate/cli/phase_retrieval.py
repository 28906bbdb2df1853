"""The command ``python -m simulate phase-retrieval``."""

from argparse import Namespace

from simulate.phase_retrieval import bbp_threshold, scan
from simulate.plots.phase_retrieval import SIZE, plot_scans
from simulate.single_index.scans import COLUMNS
from theory.runtime import checks
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv


def run(arguments: Namespace) -> None:
    outputs = Outputs.checked(arguments.out, "phase_retrieval")
    sizes = sorted({checks.integer("N", N, least=3) for N in arguments.N})
    checks.numbers("alpha", arguments.alpha, least=1 / sizes[0])
    settings = {name: getattr(arguments, name) for name in ("a0", "steps", "trials", "seed", "store")}
    scans = [scan(N, arguments.alpha, **settings, n_jobs=arguments.jobs, progress=True) for N in reversed(sizes)][::-1]
    header = ("N", *COLUMNS)
    rows = [(s.N, *row) for s in scans for row in zip(*(getattr(s, name).tolist() for name in COLUMNS), strict=True)]
    with files.together():
        write_csv(outputs.csv, header, rows)
        outputs.save_figure(plot_scans(scans, bare_figure(SIZE)))
    print(table(header, rows), "\nThe threshold states get an outlier at", sep="\n")
    print(table(("N", "alpha", "error"), [(s.N, *s.threshold()) for s in scans]))
    if arguments.a0 is not None:
        print(f"A random start gets one at alpha = {bbp_threshold(a0=arguments.a0):.4g}.")
    print("Wrote", ", ".join(map(str, outputs)))
