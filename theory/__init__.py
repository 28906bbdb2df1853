"""The spiked matrix-tensor model and its relatives at N = ∞."""

from typing import TYPE_CHECKING

from theory.runtime.lazy import exports
from theory.runtime.version import __version__ as __version__

if TYPE_CHECKING:
    from theory.dmft.escape import EscapeTimes as EscapeTimes
    from theory.dmft.escape import escape_times as escape_times
    from theory.dmft.protocol import tensor_annealing as tensor_annealing
    from theory.dmft.slow_growth import SlowGrowth as SlowGrowth
    from theory.dmft.slow_growth import slow_growth as slow_growth
    from theory.dmft.solution import Solution as Solution
    from theory.dmft.solve import solve_dmft as solve_dmft
    from theory.dmft.threshold import Threshold as Threshold
    from theory.dmft.threshold import measure_threshold as measure_threshold
    from theory.landscape.threshold_states import ThresholdStates as ThresholdStates
    from theory.landscape.threshold_states import threshold_states as threshold_states
    from theory.lines import critical_snr as critical_snr
    from theory.model import MixedSpin as MixedSpin
    from theory.model import SpikedMatrixTensor as SpikedMatrixTensor
    from theory.plots.dynamics import plot_dynamics as plot_dynamics
    from theory.plots.escape import plot_escape_times as plot_escape_times
    from theory.results import load as load
    from theory.runtime.errors import SolverError as SolverError

_HOMES = {
    "EscapeTimes": "theory.dmft.escape",
    "MixedSpin": "theory.model",
    "SlowGrowth": "theory.dmft.slow_growth",
    "Solution": "theory.dmft.solution",
    "SolverError": "theory.runtime.errors",
    "SpikedMatrixTensor": "theory.model",
    "Threshold": "theory.dmft.threshold",
    "ThresholdStates": "theory.landscape.threshold_states",
    "critical_snr": "theory.lines",
    "escape_times": "theory.dmft.escape",
    "load": "theory.results",
    "measure_threshold": "theory.dmft.threshold",
    "plot_dynamics": "theory.plots.dynamics",
    "plot_escape_times": "theory.plots.escape",
    "slow_growth": "theory.dmft.slow_growth",
    "solve_dmft": "theory.dmft.solve",
    "tensor_annealing": "theory.dmft.protocol",
    "threshold_states": "theory.landscape.threshold_states",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
