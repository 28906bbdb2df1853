"""The spiked matrix-tensor model and its relatives at N = ∞."""

from typing import TYPE_CHECKING

from theory.runtime.lazy import exports
from theory.runtime.version import __version__ as __version__

if TYPE_CHECKING:
    from theory.amp.inference import amp_phase as amp_phase
    from theory.amp.inference import bayes_optimal as bayes_optimal
    from theory.amp.inference import free_entropy as free_entropy
    from theory.amp.inference import state_evolution as state_evolution
    from theory.dmft.discrete import solve_discrete as solve_discrete
    from theory.dmft.escape import EscapeTimes as EscapeTimes
    from theory.dmft.escape import escape_times as escape_times
    from theory.dmft.protocol import tensor_annealing as tensor_annealing
    from theory.dmft.slow_growth import SlowGrowth as SlowGrowth
    from theory.dmft.slow_growth import slow_growth as slow_growth
    from theory.dmft.solution import Solution as Solution
    from theory.dmft.solve import solve_dmft as solve_dmft
    from theory.dmft.threshold import Threshold as Threshold
    from theory.dmft.threshold import measure_threshold as measure_threshold
    from theory.grids import Sweep as Sweep
    from theory.grids import sweep as sweep
    from theory.landscape.counting import complexity as complexity
    from theory.landscape.counting import energies as energies
    from theory.landscape.hessian import hessian_spectrum as hessian_spectrum
    from theory.landscape.recovered import recovered_state as recovered_state
    from theory.landscape.threshold_states import threshold_states as threshold_states
    from theory.lines import critical_snr as critical_snr
    from theory.model import MixedSpin as MixedSpin
    from theory.model import SpikedMatrixTensor as SpikedMatrixTensor
    from theory.optimizer import Batches as Batches
    from theory.optimizer import Optimizer as Optimizer
    from theory.plots.dynamics import plot_dynamics as plot_dynamics
    from theory.plots.escape import plot_escape_times as plot_escape_times
    from theory.plots.landscape import plot_complexity as plot_complexity
    from theory.plots.landscape import plot_final_errors as plot_final_errors
    from theory.plots.landscape import plot_minima as plot_minima
    from theory.plots.landscape import plot_stability as plot_stability
    from theory.results import load as load
    from theory.runtime.cluster import cluster as cluster
    from theory.runtime.errors import SolverError as SolverError
    from theory.symbolic.dynamics import dmft_equations as dmft_equations
    from theory.symbolic.precise import precise_snr as precise_snr
    from theory.symbolic.precise import precise_state as precise_state
    from theory.transitions import dynamical_temperature as dynamical_temperature
    from theory.transitions import static_temperature as static_temperature

_HOMES = {
    "Batches": "theory.optimizer",
    "EscapeTimes": "theory.dmft.escape",
    "MixedSpin": "theory.model",
    "Optimizer": "theory.optimizer",
    "SlowGrowth": "theory.dmft.slow_growth",
    "Solution": "theory.dmft.solution",
    "SolverError": "theory.runtime.errors",
    "SpikedMatrixTensor": "theory.model",
    "Sweep": "theory.grids",
    "Threshold": "theory.dmft.threshold",
    "amp_phase": "theory.amp.inference",
    "bayes_optimal": "theory.amp.inference",
    "cluster": "theory.runtime.cluster",
    "complexity": "theory.landscape.counting",
    "critical_snr": "theory.lines",
    "dmft_equations": "theory.symbolic.dynamics",
    "dynamical_temperature": "theory.transitions",
    "energies": "theory.landscape.counting",
    "escape_times": "theory.dmft.escape",
    "free_entropy": "theory.amp.inference",
    "hessian_spectrum": "theory.landscape.hessian",
    "load": "theory.results",
    "measure_threshold": "theory.dmft.threshold",
    "plot_complexity": "theory.plots.landscape",
    "plot_dynamics": "theory.plots.dynamics",
    "plot_escape_times": "theory.plots.escape",
    "plot_final_errors": "theory.plots.landscape",
    "plot_minima": "theory.plots.landscape",
    "plot_stability": "theory.plots.landscape",
    "precise_snr": "theory.symbolic.precise",
    "precise_state": "theory.symbolic.precise",
    "recovered_state": "theory.landscape.recovered",
    "slow_growth": "theory.dmft.slow_growth",
    "solve_discrete": "theory.dmft.discrete",
    "solve_dmft": "theory.dmft.solve",
    "state_evolution": "theory.amp.inference",
    "static_temperature": "theory.transitions",
    "sweep": "theory.grids",
    "tensor_annealing": "theory.dmft.protocol",
    "threshold_states": "theory.landscape.threshold_states",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
