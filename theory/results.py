"""The classes that this package's files may name, and opening those files."""

from typing import Any

from theory.runtime.io import kinds
lazy from theory.amp.inference import BayesOptimal, StateEvolution
lazy from theory.dmft.collocation.order import Order
lazy from theory.dmft.collocation.plane import Plane
lazy from theory.dmft.collocation.radau import Radau
lazy from theory.dmft.discrete.solution import DiscreteSolution, LongSolution
lazy from theory.dmft.history import History, Motion
lazy from theory.dmft.solution import Solution
lazy from theory.equilibrium.state import Equilibrium
lazy from theory.landscape.counting import Energies
lazy from theory.landscape.hessian import HessianSpectrum
lazy from theory.landscape.recovered import RecoveredState
lazy from theory.landscape.threshold_states import ThresholdStates
lazy from theory.landscape.typical import TypicalPoints
lazy from theory.measure.asymptotics import Asymptotics
lazy from theory.measure.escape import EscapeTimes
lazy from theory.measure.recovery.law import Recovery
lazy from theory.measure.slow_growth import SlowGrowth
lazy from theory.measure.threshold import Threshold
lazy from theory.model import MixedSpin, SpikedMatrixTensor
lazy from theory.optimizer import Batches, Optimizer
lazy from theory.runtime.io import archive
lazy from theory.runtime.io.files import PathLike
lazy from theory.runtime.jobs.sweep import Sweep
lazy from theory.runtime.schedules import Tabulated, Unsaved
lazy from theory.single_index.hessian import Spectrum
lazy from theory.single_index.model import PhaseRetrieval, SingleIndex
lazy from theory.single_index.process import SampledSolution
lazy from theory.single_index.threshold import CriticalAlpha

# Each class is imported only once a file names it.
KINDS = kinds.register(
    {
        "Asymptotics": lambda: Asymptotics,
        "Batches": lambda: Batches,
        "BayesOptimal": lambda: BayesOptimal,
        "CriticalAlpha": lambda: CriticalAlpha,
        "DiscreteSolution": lambda: DiscreteSolution,
        "Energies": lambda: Energies,
        "Equilibrium": lambda: Equilibrium,
        "EscapeTimes": lambda: EscapeTimes,
        "HessianSpectrum": lambda: HessianSpectrum,
        "History": lambda: History,
        "LongSolution": lambda: LongSolution,
        "MixedSpin": lambda: MixedSpin,
        "Motion": lambda: Motion,
        "Optimizer": lambda: Optimizer,
        "Order": lambda: Order,
        "PhaseRetrieval": lambda: PhaseRetrieval,
        "Plane": lambda: Plane,
        "Radau": lambda: Radau,
        "RecoveredState": lambda: RecoveredState,
        "Recovery": lambda: Recovery,
        "SampledSolution": lambda: SampledSolution,
        "SingleIndex": lambda: SingleIndex,
        "SlowGrowth": lambda: SlowGrowth,
        "Solution": lambda: Solution,
        "SpikedMatrixTensor": lambda: SpikedMatrixTensor,
        "StateEvolution": lambda: StateEvolution,
        "Sweep": lambda: Sweep,
        "Tabulated": lambda: Tabulated,
        "Threshold": lambda: Threshold,
        "ThresholdStates": lambda: ThresholdStates,
        "Unsaved": lambda: Unsaved,
        "TypicalPoints": lambda: TypicalPoints,
        "Spectrum": lambda: Spectrum,
    }
)


def load(path: PathLike) -> Any:
    """Open a saved result of `theory`.

    Parameters
    ----------
    path : str or path
        A file that a result's ``save`` or a command wrote, in this release or an earlier one.

    Returns
    -------
    object
        The result, whole, with its model and its settings.

    Raises
    ------
    ValueError
        If the file is damaged, is of another kind, or is from a newer release.
    OSError
        If it cannot be read.

    Examples
    --------
    >>> import theory
    >>> theory.threshold_states(theory.MixedSpin({2: 0.5})).save("states.npz")
    >>> theory.load("states.npz").mu
    2.0
    """
    return archive.load(path, KINDS)
