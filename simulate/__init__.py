"""The spiked matrix-tensor model and its relatives at finite N."""

from typing import TYPE_CHECKING

from theory.runtime.lazy import exports

if TYPE_CHECKING:
    from simulate import halting as halting
    from simulate import phase_retrieval as phase_retrieval
    from simulate.comparison import prediction as prediction
    from simulate.plots.spiked import plot_runs as plot_runs
    from simulate.results import load as load
    from simulate.spiked.algorithms import amp as amp
    from simulate.spiked.algorithms import descend as descend
    from simulate.spiked.instance import Instance as Instance
    from simulate.spiked.runs import Runs as Runs

_HOMES = {
    "Instance": "simulate.spiked.instance",
    "Runs": "simulate.spiked.runs",
    "amp": "simulate.spiked.algorithms",
    "descend": "simulate.spiked.algorithms",
    "halting": "simulate.halting",
    "load": "simulate.results",
    "phase_retrieval": "simulate.phase_retrieval",
    "plot_runs": "simulate.plots.spiked",
    "prediction": "simulate.comparison",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
