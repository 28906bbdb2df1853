"""The command ``python -m theory recovery``."""

from argparse import Namespace
from typing import Any

from theory.cli.model_flags import model_asked_for
from theory.measure.recovery.law import checked_size, recovery
from theory.model import Model, SpikedMatrixTensor
from theory.optimizer import Optimizer
from theory.plots.recovery import SIZE, plot_recovery
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv
from theory.runtime.jobs.workers import Workers

SHARES = 0.1, 0.25, 0.5, 0.75, 0.9


def run(arguments: Namespace) -> None:
    model, dynamics = model_asked_for(arguments, vars(arguments)), _dynamics(arguments)
    sizes = sorted({checked_size(N, arguments.level)[0] for N in arguments.N})
    outputs = Outputs.checked(arguments.out, "recovery")
    settings = {"model": model, "level": arguments.level, "t_max": arguments.t_max} | dynamics
    workers = Workers(n_jobs=arguments.jobs, store=arguments.store, progress=True)
    laws = [x.unwrap() for x in workers.map(recovery, [settings | {"N": N} for N in sizes], label="Laws")]
    rows = [
        (law.N, t, float(law.probability(t)), float(law.probability(t, sign=1)), float(law.probability(t, sign=-1)))
        for law in laws
        for t in [*law.t[law.t < law.t_max].tolist(), law.t_max]
    ]
    with files.together():
        write_csv(outputs.csv, ("N", "t", "probability", "positive", "negative"), rows)
        figure = bare_figure(SIZE)
        plot_recovery(laws, figure.add_subplot()).set_title(_title(model, arguments), fontsize="medium")
        outputs.save_figure(figure)
    header = "N", f"chance by t = {arguments.t_max:g}", "gone to m < 0", *(f"t for {share:.0%}" for share in SHARES)
    summary = [
        (
            f"{law.N:g}",
            f"{law.probability(law.t_max):.3f}",
            f"{law.mirror:.3f}",
            *(f"{t:.3g}" for t in law.quantile(SHARES)),
        )
        for law in laws
    ]
    print(table(header, summary))
    for law in laws:
        if law.note:
            print(law.note)
    print("Wrote", ", ".join(map(str, outputs)))


def _dynamics(arguments: Namespace) -> dict[str, Any]:
    given = {name: x for name in ("momentum", "nesterov", "constraint") if (x := getattr(arguments, name)) is not None}
    if arguments.step is not None:
        return {"optimizer": Optimizer(arguments.step, temperature=arguments.temperature, **given)}
    if given:
        raise ValueError(f"--{next(iter(given))} is for an optimizer, so it needs --step.")
    return {"temperature": arguments.temperature}


def _title(model: Model, arguments: Namespace) -> str:
    words = [f"$T = {arguments.temperature:g}$"]
    if isinstance(model, SpikedMatrixTensor):
        words.insert(0, rf"$p = {model.p}$, $1/\Delta_2$ = {model.snr:g}, $\Delta_p$ = {model.deltap:g}")
    words += [f"{name} {x:g}" for name in ("step", "momentum") if (x := getattr(arguments, name))]
    return ", ".join(words)
