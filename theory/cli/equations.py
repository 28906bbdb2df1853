"""The command ``python -m theory equations``."""

from argparse import Namespace
from pathlib import Path

from theory.cli.model_flags import model_asked_for
from theory.runtime.io import files
from theory.symbolic import notation
from theory.symbolic.dynamics import dmft_equations
from theory.symbolic.free_entropy import inference
from theory.symbolic.kac_rice import kac_rice
from theory.symbolic.notation import Derivation
from theory.symbolic.quenched import quenched
from theory.symbolic.stationary import threshold_line

SERIES_FLAGS = ("temperature", "m0", "start_temperature")
OPTIMIZER_FLAGS = ("mass", "batch_fraction", "persistence")  # one that comes without a value stays a symbol
PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath}
\usepackage[paperwidth=48cm, paperheight=30cm, margin=2cm]{geometry}
\begin{document}
"""


def run(arguments: Namespace) -> None:
    flags = ("p", "snr", "delta2", "deltap", "mixture", "signal")
    model = (
        model_asked_for(arguments, vars(arguments)) if any(getattr(arguments, x) is not None for x in flags) else None
    )
    settings = {name: x for name in SERIES_FLAGS if (x := getattr(arguments, name)) is not None}
    if settings and arguments.series is None:
        unused = ", ".join("--" + name.replace("_", "-") for name in settings)
        raise ValueError(f"Give --series, or leave out {unused}: only the series takes values.")
    thermal_start = arguments.thermal_start or "start_temperature" in settings
    given = {name: x for name in OPTIMIZER_FLAGS if (x := getattr(arguments, name)) is not None}
    optimizer = {name: getattr(notation, name) if x is True else x for name, x in given.items()}
    equations = dmft_equations(model, weights=arguments.weights, thermal_start=thermal_start, **optimizer)
    sections: dict[str, Derivation] = {"Dynamics": equations}
    if arguments.series is not None:
        sections["Short-time series"] = equations.series(arguments.series, **settings)
    path = files.writable_file("--out", Path(arguments.out, "equations.tex"))
    if not arguments.weights and not thermal_start and equations.batch_factor is None:
        sections["Stationary limit"] = limit = equations.stationary_limit()
        if model is None:
            sections["Threshold of the spiked model"] = threshold_line(limit)
            sections |= {"Kac-Rice exponent": kac_rice(), "Quenched action": quenched()}
            sections["Bayes-optimal inference"] = inference()
    body = "".join(f"\\section*{{{title}}}\n\\[\n{steps.latex()}\n\\]\n" for title, steps in sections.items())
    with files.replacing(path) as file:
        file.write((PREAMBLE + body + "\\end{document}\n").encode())
    print(*(f"{title}\n{'-' * len(title)}\n{steps}\n" for title, steps in sections.items()), f"Wrote {path}", sep="\n")
