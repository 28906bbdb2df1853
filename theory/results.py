"""Opening saved results."""

import sys
from pkgutil import resolve_name
from typing import Any

from theory.runtime import files

KINDS = {
    "Batches": "theory.optimizer",
    "BayesOptimal": "theory.amp.inference",
    "DiscreteSolution": "theory.dmft.discrete",
    "Energies": "theory.landscape.counting",
    "EscapeTimes": "theory.dmft.escape",
    "HessianSpectrum": "theory.landscape.hessian",
    "History": "theory.dmft.history",
    "MixedSpin": "theory.model",
    "Optimizer": "theory.optimizer",
    "Order": "theory.dmft.order",
    "Plane": "theory.dmft.plane",
    "Radau": "theory.dmft.collocation",
    "RecoveredState": "theory.landscape.recovered",
    "SlowGrowth": "theory.dmft.slow_growth",
    "Solution": "theory.dmft.solution",
    "SpikedMatrixTensor": "theory.model",
    "StateEvolution": "theory.amp.inference",
    "Sweep": "theory.grids",
    "Threshold": "theory.dmft.threshold",
    "ThresholdStates": "theory.landscape.threshold_states",
}


def kinds_in_sweeps() -> files.Kinds:
    """A program that has imported `simulate` may sweep over its functions, and gets its results back too."""
    return resolve_name("simulate.results:KINDS") if "simulate" in sys.modules else KINDS


def load(path: files.PathLike) -> Any:
    """A result of this package, as its ``save`` wrote it. Any other file raises ``ValueError``."""
    return files.load(path, KINDS)
