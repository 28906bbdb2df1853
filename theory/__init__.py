"""The spiked matrix-tensor model and its relatives at N = ∞."""

# Loading a subpackage binds its name here, once. This one is empty, and goes first so that the function replaces it.
from theory import equilibrium as _subpackage  # noqa: F401
from theory.results import load
from theory.runtime.version import __version__ as __version__
lazy from theory.amp.inference import amp_phase, bayes_optimal, free_entropy, state_evolution
lazy from theory.descent import solve_discrete
lazy from theory.dmft.protocol import tensor_annealing
lazy from theory.dmft.solution import Solution
lazy from theory.dmft.solve import solve_dmft
lazy from theory.equilibrium.state import equilibrium
lazy from theory.equilibrium.transitions import dynamical_temperature, static_temperature
lazy from theory.landscape.counting import complexity, energies
lazy from theory.landscape.hessian import hessian_spectrum
lazy from theory.landscape.recovered import recovered_state
lazy from theory.landscape.threshold_states import threshold_states
lazy from theory.landscape.typical import typical_points
lazy from theory.lines import critical_snr
lazy from theory.measure.asymptotics import Asymptotics, asymptotics
lazy from theory.measure.escape import EscapeTimes, escape_times
lazy from theory.measure.recovery.law import Recovery, recovery
lazy from theory.measure.recovery.required import required_snr
lazy from theory.measure.slow_growth import SlowGrowth, slow_growth
lazy from theory.measure.threshold import Threshold, measure_threshold
lazy from theory.model import MixedSpin, SpikedMatrixTensor
lazy from theory.optimizer import Batches, Optimizer
lazy from theory.plots.counting import plot_averages, plot_complexity
lazy from theory.plots.dynamics import plot_dynamics
lazy from theory.plots.equilibrium import plot_free_energy, plot_parisi
lazy from theory.plots.escape import plot_escape_times
lazy from theory.plots.landscape import plot_final_errors, plot_stability
lazy from theory.plots.minima import plot_minima
lazy from theory.plots.phase_retrieval import plot_critical_alpha
lazy from theory.plots.recovery import plot_recovery
lazy from theory.runtime.errors import SolverError
lazy from theory.runtime.jobs.cluster import cluster
lazy from theory.runtime.jobs.sweep import Sweep, sweep
lazy from theory.single_index.model import PhaseRetrieval, SingleIndex
lazy from theory.single_index.threshold import CriticalAlpha, critical_alpha
lazy from theory.symbolic.dynamics import dmft_equations
lazy from theory.symbolic.precise import precise_snr, precise_state

__all__ = [
    "Asymptotics",
    "Batches",
    "CriticalAlpha",
    "EscapeTimes",
    "MixedSpin",
    "Optimizer",
    "PhaseRetrieval",
    "Recovery",
    "SingleIndex",
    "SlowGrowth",
    "Solution",
    "SolverError",
    "SpikedMatrixTensor",
    "Sweep",
    "Threshold",
    "amp_phase",
    "asymptotics",
    "bayes_optimal",
    "cluster",
    "complexity",
    "critical_alpha",
    "critical_snr",
    "dmft_equations",
    "dynamical_temperature",
    "energies",
    "equilibrium",
    "escape_times",
    "free_entropy",
    "hessian_spectrum",
    "load",
    "measure_threshold",
    "plot_averages",
    "plot_complexity",
    "plot_critical_alpha",
    "plot_dynamics",
    "plot_escape_times",
    "plot_final_errors",
    "plot_free_energy",
    "plot_minima",
    "plot_parisi",
    "plot_recovery",
    "plot_stability",
    "precise_snr",
    "precise_state",
    "recovered_state",
    "recovery",
    "required_snr",
    "slow_growth",
    "solve_discrete",
    "solve_dmft",
    "state_evolution",
    "static_temperature",
    "sweep",
    "tensor_annealing",
    "threshold_states",
    "typical_points",
]
