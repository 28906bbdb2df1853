"""The command ``python -m theory equilibrium``."""

from argparse import Namespace

import numpy as np

from theory.cli.model_flags import model_asked_for
from theory.equilibrium.state import Equilibrium, equilibrium
from theory.equilibrium.transitions import static_temperature
from theory.model import MixedSpin
from theory.plots.equilibrium import overlaps, plot_free_energy, plot_parisi
from theory.runtime import checks
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv

COLUMNS = "temperature", "m", "free_energy", "energy", "entropy", "phase", "gap"
MAX_POINTS = 10_000  # about two minutes


def run(arguments: Namespace) -> None:
    model = model_asked_for(arguments, vars(arguments))
    points = checks.integer("points", arguments.points, least=3, most=MAX_POINTS)
    state = equilibrium(model, arguments.temperature, arguments.m)
    hottest = _hottest(state) if arguments.max_temperature is None else arguments.max_temperature
    temperatures = np.linspace(0, checks.number("max_temperature", hottest, above=0), points)
    outputs = Outputs.checked(arguments.out, "equilibrium")
    parisi, saved = (files.writable_file("--out", outputs.csv.with_name(f"equilibrium{x}")) for x in ("_x.csv", ".npz"))

    # Even in the angle, so that the narrow wells next to |m| = 1 show.
    latitudes = np.union1d(np.sin(np.linspace(-np.pi / 2, np.pi / 2, points)).round(15), state.m)
    scans = {
        "m": [equilibrium(model, state.temperature, m) for m in latitudes.tolist()],
        "temperature": [equilibrium(model, temperature, arguments.m) for temperature in temperatures.tolist()],
    }
    q = overlaps(state)
    with files.together():
        rows = [(name, *_row(x)) for name, states in ({"state": [state]} | scans).items() for x in states]
        write_csv(outputs.csv, ("scan", *COLUMNS), rows)
        write_csv(parisi, ("q", "x", "y", "chi"), np.column_stack([q, state.x(q), state.y(q), state.chi(q)]).tolist())
        state.save(saved)
        figure = bare_figure((13.0, 4.0))
        axes = figure.subplots(1, 3, squeeze=False).ravel()
        plot_parisi(state, axes[0])
        titles = f"at $T = {state.temperature:g}$", f"at $m = {state.m:g}$" if state.m_fixed else "at the best $m$"
        for ax, (name, states), title in zip(axes[1:], scans.items(), titles, strict=True):
            plot_free_energy(states, name, ax).set_title(title, fontsize="medium")
            ax.plot(getattr(state, name), state.free_energy, "ko", ms=4.5, mfc="white", clip_on=False, zorder=3)
        if abs(state.m) == 1 and state.m_fixed:
            axes[2].set(xlim=(0, hottest), title=f"{titles[1]}, where $f$ is infinite for $T > 0$")
        outputs.save_figure(figure)
    cells = vars(state) | {"free_energy": f"{state.free_energy:.11g}", "gap": f"{state.gap:.1e}"}
    print(table(COLUMNS, [[cells[name] for name in COLUMNS]]))
    print("Wrote", ", ".join(map(str, [*outputs, parisi, saved])))


def _hottest(state: Equilibrium) -> float:
    """Twice the largest of the temperature, the glass transition and the signal's depth."""
    glass = static_temperature(MixedSpin(state.model.Q_terms))  # the noise alone, which has no field
    return 2 * max(state.temperature, glass, sum(map(abs, state.model.P_terms.values())))


def _row(state: Equilibrium) -> list[float | str]:
    return [getattr(state, name) for name in COLUMNS]
