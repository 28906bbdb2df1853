"""The spiked matrix-tensor model and its relatives at finite N."""

from simulate.results import load
lazy from simulate import halting, phase_retrieval
lazy from simulate.comparison import prediction
lazy from simulate.plots.spiked import plot_runs
lazy from simulate.spiked.algorithms import amp, descend
lazy from simulate.spiked.instance import Instance
lazy from simulate.spiked.runs import Runs

__all__ = ["Instance", "Runs", "amp", "descend", "halting", "load", "phase_retrieval", "plot_runs", "prediction"]
