"""The command ``python -m simulate timings``."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from simulate import halting
from simulate.halting.statistics.curves import CURVES
from simulate.halting.statistics.moments import Moments
from simulate.plots.halting import SIZE
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv


def run(arguments: Namespace) -> None:
    column = int(arguments.column) if (arguments.column or "").isdecimal() else arguments.column
    samples = [halting.read_timings(path, column=column, decimal=arguments.decimal) for path in arguments.files]
    if len({sample.label for sample in samples}) < len(samples):
        samples = [replace(sample, label=path) for sample, path in zip(samples, arguments.files, strict=True)]
    outputs = Outputs.checked(arguments.out, "timings_analysis")  # a user's own file may well be timings.csv
    for path in arguments.files:
        if outputs.csv.exists() and outputs.csv.samefile(Path(path)):
            raise ValueError(f"{path} would be written over; choose another --out.")
    found = [(sample, sample.moments()[0], halting.distances(sample)) for sample in samples]
    header = ("file", "column", *Moments._fields, *(f"distance_{name}" for name in CURVES))
    with files.together():
        write_csv(
            outputs.csv,
            header,
            [(one.label, one.settings["column"], *moments, *far.values()) for one, moments, far in found],
        )
        figure = bare_figure(SIZE)
        halting.plot_fluctuations(samples, figure.add_subplot(), curves=True)
        outputs.save_figure(figure)
    for sample, moments, distances in found:
        names = ("mean", "sd", "skewness", "kurtosis")
        rows = [(name, getattr(moments, name), f"± {getattr(moments, name + '_error'):.2g}") for name in names]
        print(f"File {sample.label}, {sample.settings['column']}", table(("n", str(moments.n), ""), rows), sep="\n")
        print(
            "Kolmogorov-Smirnov distance:",
            ", ".join(f"{name} {far:.3f}" for name, far in distances.items()),
            end="\n\n",
        )
    if len(samples) > 1:
        test = halting.moment_test(samples)
        print(f"Across the files, {test.verdict}: {test.reason}")
    print("Wrote", ", ".join(map(str, outputs)))
