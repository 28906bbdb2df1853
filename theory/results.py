"""Opening saved results."""

from typing import Any

from theory.runtime import files

SETTING_KINDS = {
    "Batches": "theory.optimizer",
    "MixedSpin": "theory.model",
    "Optimizer": "theory.optimizer",
    "SpikedMatrixTensor": "theory.model",
}
KINDS = SETTING_KINDS | {
    "BayesOptimal": "theory.amp.inference",
    "DiscreteSolution": "theory.dmft.discrete",
    "Energies": "theory.landscape.counting",
    "EscapeTimes": "theory.dmft.escape",
    "HessianSpectrum": "theory.landscape.hessian",
    "History": "theory.dmft.history",
    "Order": "theory.dmft.order",
    "Plane": "theory.dmft.plane",
    "Radau": "theory.dmft.collocation",
    "RecoveredState": "theory.landscape.recovered",
    "SlowGrowth": "theory.dmft.slow_growth",
    "Solution": "theory.dmft.solution",
    "StateEvolution": "theory.amp.inference",
    "Sweep": "theory.grids",
    "Threshold": "theory.dmft.threshold",
    "ThresholdStates": "theory.landscape.threshold_states",
}


def load(path: files.PathLike) -> Any:
    """A result of this package, as its ``save`` wrote it. Any other file raises ``ValueError``."""
    return files.load(path, KINDS)
