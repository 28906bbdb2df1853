"""The command ``python -m theory complexity``."""

from argparse import Namespace
from typing import Any

import numpy as np

from theory.amp.inference import amp_phase
from theory.cli.model_flags import by_order, model_asked_for
from theory.dmft.solve import solve_dmft
from theory.landscape.counting import AVERAGES, complexity, energies, kind_asked_for
from theory.landscape.threshold_states import threshold_states
from theory.landscape.typical import typical_points
from theory.model import Model
from theory.plots import landscape
from theory.plots.counting import OVERLAPS, crossing_values, plot_averages, plot_complexity
from theory.plots.minima import around, plot_minima
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv

COUNT_FLAGS = ("mixture", "kind", "index", "m", "energy", "mu", "average")
OVERVIEW_DEFAULTS: dict[str, Any] = {"temperature": landscape.TEMPERATURES, "m0": 1e-6, "t_max": 1e4}


def run(arguments: Namespace) -> None:
    models = _models(arguments)
    asked = [name for name in COUNT_FLAGS if getattr(arguments, name) is not None]
    given = {name: value for name in OVERVIEW_DEFAULTS if (value := getattr(arguments, name)) is not None}
    if asked and given:
        flag = next(iter(given)).replace("_", "-")
        raise ValueError(f"--{flag} belongs to the overview of the spiked model, which --{asked[0]} replaces.")
    outputs = _count(arguments, models) if asked else _overview(arguments, models, **OVERVIEW_DEFAULTS | given)
    print("Wrote", ", ".join(map(str, outputs)))


def _models(arguments: Namespace) -> list[Any]:
    if arguments.mixture or arguments.signal:
        return [model_asked_for(arguments, vars(arguments))]
    if len(arguments.deltap or []) > 1:
        raise ValueError("--deltap takes one value here.")
    deltap = checks.number("deltap", arguments.deltap[0], above=0, infinite=True) if arguments.deltap else 1.0
    values = vars(arguments) | {"deltap": deltap}
    if arguments.delta2:
        return [model_asked_for(arguments, values | {"delta2": x}) for x in arguments.delta2]
    snr = arguments.snr or crossing_values(3 if arguments.p is None else arguments.p, deltap).tolist()
    return [model_asked_for(arguments, values | {"snr": x}) for x in snr]


def _snr(arguments: Namespace, models: list[Any]) -> list[float]:
    """As they were typed: 1/(1/x) need not be x."""
    return list(arguments.snr or (model.snr for model in models))


def _overview(arguments: Namespace, models: list[Any], temperature: Any, m0: float, t_max: float) -> Outputs:
    """The minima of the spiked model, and what they mean for the algorithms."""
    middle, values = models[len(models) // 2], _snr(arguments, models)
    p, deltap = middle.p, checks.number("deltap", middle.deltap, above=0)
    m0, t_max = checks.number("m0", m0, least=-1, most=1), checks.number("t_max", t_max, above=0)
    temperatures = checks.numbers("temperature", temperature, least=0).tolist()
    outputs = Outputs.checked(arguments.out, "complexity")
    descent = solve_dmft(middle, m0=m0, t_max=t_max, progress=True)

    rows, lines = [], []
    for snr, model in zip(values, models, strict=True):
        curves = [complexity(model, OVERLAPS, kind=k, average=a) for a in AVERAGES for k in ("minima", "stationary")]
        rows += [(snr, *row) for row in np.column_stack([OVERLAPS, *curves]).tolist()]
        levels, fate = energies(model), "stable" if threshold_states(model).stable else "unstable"
        equator = [complexity(model, average=average) for average in AVERAGES]
        lines.append((snr, equator[0], levels.threshold, levels.ground_state, fate, amp_phase(model), equator[1]))
    with files.together():
        write_csv(outputs.csv, ("snr", "m", "minima", "stationary", "quenched_minima", "quenched_stationary"), rows)
        figure = bare_figure((12.5, 11.5))
        curves_axes, map_axes, (stability, errors) = figure.subplots(3, 2, squeeze=False)
        for average, curve, chart in zip(AVERAGES, curves_axes, map_axes, strict=True):
            plot_complexity(p, deltap, values if arguments.snr or arguments.delta2 else None, curve, average=average)
            plot_minima(middle, descent, chart, average=average)
            chart.set_title(f"{landscape.SNR} = {middle.snr:.3g}", fontsize="medium")
        landscape.plot_stability(p, temperatures, stability)
        landscape.plot_final_errors(p, deltap, errors)
        figure.suptitle(rf"$p = {p}$, $\Delta_p$ = {deltap:g}")
        outputs.save_figure(figure)
    header = "snr", "minima at m=0", "threshold energy", "ground state at m=0", "threshold states", "AMP"
    print(table((*header, "quenched minima at m=0"), lines))
    return outputs


def _count(arguments: Namespace, models: list[Any]) -> Outputs:
    """One kind of point, against m and against the energy."""
    middle, averages = models[len(models) // 2], [arguments.average] if arguments.average else AVERAGES
    point = {"m": arguments.m or 0.0, "energy": _energy(arguments.energy), "mu": arguments.mu}
    which = {"kind": kind_asked_for(arguments.kind, arguments.index), "index": arguments.index}
    labels = [{}] if arguments.mixture else [{"snr": snr} for snr in _snr(arguments, models)]
    lines = [label | _columns(model, averages, point, which) for label, model in zip(labels, models, strict=True)]
    outputs, rows = Outputs.checked(arguments.out, "complexity"), []
    for label, model in zip(labels, models, strict=True):
        for along, curve in _curves(model, point, which).items():
            columns = np.broadcast_arrays(*_columns(model, averages, curve, which).values())
            rows += [(*label.values(), *row, along) for row in zip(*(x.tolist() for x in columns), strict=True)]
    with files.together():
        write_csv(outputs.csv, (*lines[0], "along"), rows)
        curves = _curves(middle, point, which)
        figure = bare_figure((5.5 * len(curves), 4.3))
        for ax, (along, curve) in zip(figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True):
            plot_averages(middle, **curve, **which, average=arguments.average, ax=ax)
            names = {"m": "$m$", "energy": "energy", "mu": r"$\mu$"}
            held = [f"{names[name]} = {x}" for name, x in point.items() if x is not None and name != along]
            ax.set_title(", ".join(held), fontsize="medium")
        figure.suptitle(f"$Q = {_formula(middle.Q_terms, 'q')}$,  $P = {_formula(middle.P_terms, 'm')}$")
        outputs.save_figure(figure)
    print(table(list(lines[0]), [list(line.values()) for line in lines]))
    return outputs


def _energy(words: list[str] | None) -> Any:
    if not words or len(words) > 1 or ":" in words[0]:
        return by_order("--energy", words, float) or None
    try:
        return float(words[0])
    except ValueError:
        raise ValueError(f"--energy takes a number, or ORDER:VALUE for each order; not {words[0]!r}.") from None


def _curves(model: Model, point: dict[str, Any], which: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The arguments along each curve through the point. There is none along an energy that is split, or tied to μ."""
    curves = {"m": point | {"m": OVERLAPS}}
    tied = len(model.Q_terms) == 1 and (point["mu"] is not None or which["kind"] == "marginal")
    if not tied and not isinstance(point["energy"], dict):
        curves["energy"] = point | {"energy": _energies(model, point, which)}
    return curves


def _energies(model: Model, point: dict[str, Any], which: dict[str, Any]) -> FloatArray:
    """Around the top of the annealed curve, which lies within the ground states of the noise and of its opposite."""
    energy = 1.2 * np.sqrt(model.Q(1.0, 1)) * np.linspace(-1, 1, 4001) - model.P(point["m"])
    for _ in range(2):
        sigma = complexity(model, point["m"], energy, mu=point["mu"], **which)
        sigma[np.isnan(sigma)] = 0.0  # positive, but beyond the ground state
        energy = around(energy[sigma > sigma.max() - 2 * max(abs(sigma.max()), 1e-6)], energy, 401)
    return energy


def _columns(model: Model, averages: Any, point: dict[str, Any], which: dict[str, Any]) -> dict[str, Any]:
    """The energy and μ are NaN where they are free."""
    energy = sum(point["energy"].values()) if isinstance(point["energy"], dict) else point["energy"]
    columns = {name: np.nan if x is None else x for name, x in (point | {"energy": energy}).items()}
    if "annealed" in averages:
        columns["annealed"] = complexity(model, **point, **which)
    if "quenched" in averages:
        typical = typical_points(model, **point, **which)
        columns["quenched"] = np.where(typical.exact, typical.complexity, np.nan)[()]
        columns |= {"upper_bound": typical.complexity, "q": typical.q, "outlier": typical.outlier}
    return columns


def _formula(terms: Any, variable: str) -> str:
    powers = (f"{'+-'[a < 0]}\\text{{{abs(a):.3g}}}\\,{variable}" + f"^{{{k}}}" * (k > 1) for k, a in terms.items())
    return "".join(powers).removeprefix("+") or "0"
