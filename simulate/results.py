"""Opening saved results."""

from typing import Any

from theory import results
from theory.runtime import files

KINDS = results.KINDS | {  # a sweep may hold results of both packages
    "Descents": "simulate.phase_retrieval.descent",
    "HaltingTimes": "simulate.halting.result",
    "MomentTest": "simulate.halting.universality",
    "Runs": "simulate.spiked.runs",
    "ScalingScan": "simulate.halting.universality",
    "Scan": "simulate.phase_retrieval.scans",
    "Spectrum": "simulate.phase_retrieval.hessian",
}


def load(path: files.PathLike) -> Any:
    """A result of this package or of `theory`, as its ``save`` wrote it. Any other file raises ``ValueError``."""
    return files.load(path, KINDS)
