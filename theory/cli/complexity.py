"""The command ``python -m theory complexity``."""

from argparse import Namespace

import numpy as np

from theory.amp.inference import amp_phase
from theory.dmft.solve import solve_dmft
from theory.landscape.counting import complexity, energies
from theory.landscape.threshold_states import threshold_states
from theory.model import SpikedMatrixTensor
from theory.plots import landscape
from theory.runtime import checks
from theory.runtime.io import files
from theory.runtime.io.figures import bare_figure
from theory.runtime.io.output import Outputs
from theory.runtime.io.tables import table, write_csv


def run(arguments: Namespace) -> None:
    p, deltap = arguments.p, checks.number("deltap", arguments.deltap, above=0)
    values = arguments.snr or landscape.crossing_values(p, deltap).tolist()
    models = [SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap) for snr in values]
    m0 = checks.number("m0", arguments.m0, least=-1, most=1)
    temperatures = checks.numbers("temperature", arguments.temperature, least=0).tolist()
    t_max = checks.number("t_max", arguments.t_max, above=0)
    outputs, middle = Outputs.checked(arguments.out, "complexity"), models[len(models) // 2]
    descent = solve_dmft(middle, m0=m0, t_max=t_max, progress=True)

    m = np.arange(-200, 201) / 200
    rows = [
        (snr, *row)
        for snr, model in zip(values, models, strict=True)
        for row in np.column_stack([m, complexity(model, m), complexity(model, m, kind="stationary")]).tolist()
    ]
    with files.together():
        write_csv(outputs.csv, ("snr", "m", "minima", "stationary"), rows)
        figure = bare_figure((11.0, 8.0))
        axes = figure.subplots(2, 2, squeeze=False).ravel()
        landscape.plot_complexity(p, deltap, arguments.snr, axes[0])
        landscape.plot_minima(middle, descent, axes[1])
        axes[1].set_title(f"{landscape.SNR} = {middle.snr:.3g}", fontsize="medium")
        landscape.plot_stability(p, temperatures, axes[2])
        landscape.plot_final_errors(p, deltap, axes[3])
        figure.suptitle(rf"$p = {p}$, $\Delta_p$ = {deltap:g}")
        outputs.save_figure(figure)

    header = "snr", "minima at m=0", "threshold energy", "ground state at m=0", "threshold states", "AMP"
    lines = []
    for snr, model in zip(values, models, strict=True):
        levels, fate = energies(model), "stable" if threshold_states(model).stable else "unstable"
        lines.append((snr, complexity(model), levels.threshold, levels.ground_state, fate, amp_phase(model)))
    print(table(header, lines))
    print("Wrote", ", ".join(map(str, outputs)))
