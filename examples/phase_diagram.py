"""The phase diagram built up in three steps: AMP, then Langevin dynamics, then gradient flow."""

import sys

import matplotlib.pyplot as plt

import phase_diagrams

diagram = phase_diagrams.compute(p=3, dmft="--quick" not in sys.argv, n_jobs=-1, progress=True)
for name, later in ("amp", ["langevin", "gradient_flow"]), ("langevin", ["gradient_flow"]), ("gradient_flow", []):
    diagram.plot(without=[*later, "ml_amp", "maximum_likelihood", "trivialization"])
    plt.savefig(f"phase_diagram_{name}.png")
