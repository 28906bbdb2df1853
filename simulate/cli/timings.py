"""The command ``python -m simulate timings``."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from simulate import halting
from simulate.halting.statistics.curves import CURVES
from simulate.halting.statistics.moments import Moments
from simulate.halting.statistics.universality import listed
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import printable, table, write_csv
lazy from simulate.plots.halting import SIZE  # Matplotlib then adds nothing to the peak memory of the bootstrap

LEGEND_LINE, TALLEST = 0.2, 40.0  # inches


def run(arguments: Namespace) -> None:
    samples = _samples(arguments)
    outputs = Outputs.checked(arguments.out, "timings_analysis")  # a user's own file may well be timings.csv
    for path in arguments.files:
        if outputs.csv.exists() and outputs.csv.samefile(Path(path)):
            raise ValueError(f"{path} would be written over; choose another --out.")
    found = [(sample, sample.moments()[0], halting.distances(sample)) for sample in samples]
    test = halting.moment_test(samples) if len(samples) > 1 else None
    header = ("file", "column", *Moments._fields, *(f"distance_{name}" for name in CURVES))
    with files.together():
        write_csv(
            outputs.csv,
            header,
            [(one.label, one.settings["column"], *moments, *far.values()) for one, moments, far in found],
        )
        figure = bare_figure(SIZE)
        labels = halting.plot_fluctuations(samples, figure.add_subplot(), curves=True).get_legend_handles_labels()[1]
        figure.set_figheight(min(max(SIZE[1], 1 + LEGEND_LINE * len("\n".join(labels).split("\n"))), TALLEST))
        outputs.save_figure(figure)
    for sample, moments, distances in found:
        names = ("mean", "sd", "skewness", "kurtosis")
        rows = [(name, getattr(moments, name), f"± {getattr(moments, name + '_error'):.2g}") for name in names]
        rows += [("unhalted", moments.unhalted, "")] if moments.unhalted else []
        print(
            printable(f"File {sample.label}, {sample.settings['column']}"),
            table(("n", str(moments.n), ""), rows),
            sep="\n",
        )
        print(
            "Kolmogorov-Smirnov distance: " + ", ".join(f"{name} {far:.3f}" for name, far in distances.items()),
            end="\n\n",
        )
    if test:
        print(f"Across the {'groups' if arguments.by else 'files'}, {test.verdict}: {test.reason}")
    print("Wrote", ", ".join(map(str, outputs)))


def _samples(arguments: Namespace) -> list[halting.HaltingTimes]:
    """Files that share a name are labelled with their whole paths."""
    column, by = arguments.column and _key(arguments.column), arguments.by and list(map(_key, arguments.by))
    samples, shared = [], len({Path(path).name for path in arguments.files}) < len(arguments.files)
    for path in arguments.files:
        for sample in listed(halting.read_timings(path, column=column, decimal=arguments.decimal, by=by)):
            samples.append(replace(sample, label=sample.label.replace(Path(path).name, path, 1)) if shared else sample)
    return samples


def _key(text: str) -> str | int:
    """Digits give a position, and name=200 the column that is named 200."""
    return int(text) if text.isdecimal() else text.removeprefix("name=")
