"""Opening saved results."""

from typing import Any

from theory.runtime import files

KINDS = {
    "Batches": "theory.optimizer",
    "Descents": "simulate.phase_retrieval.descent",
    "MixedSpin": "theory.model",
    "Optimizer": "theory.optimizer",
    "Runs": "simulate.spiked.runs",
    "Scan": "simulate.phase_retrieval.scans",
    "SpikedMatrixTensor": "theory.model",
}


def load(path: files.PathLike) -> Any:
    """A result of this package, as its ``save`` wrote it. Any other file raises ``ValueError``."""
    return files.load(path, KINDS)
