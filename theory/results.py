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
    "DiscreteSolution": "theory.dmft.discrete",
    "EscapeTimes": "theory.dmft.escape",
    "History": "theory.dmft.history",
    "Order": "theory.dmft.order",
    "Plane": "theory.dmft.plane",
    "Radau": "theory.dmft.collocation",
    "SlowGrowth": "theory.dmft.slow_growth",
    "Solution": "theory.dmft.solution",
    "Threshold": "theory.dmft.threshold",
}


def load(path: files.PathLike) -> Any:
    """A result of this package, as its ``save`` wrote it. Any other file raises ``ValueError``."""
    return files.load(path, KINDS)
