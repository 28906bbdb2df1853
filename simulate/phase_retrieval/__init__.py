"""Phase retrieval: find w* from the squares of M = αN projections y = a·w*, with a ~ N(0, I/N) and |w*|² = N."""

from simulate.phase_retrieval.descent import Descents, descend
from simulate.phase_retrieval.hessian import Law, Spectrum, bbp_threshold, spectrum
from simulate.phase_retrieval.loss import Loss
from simulate.phase_retrieval.scans import Scan, scan

__all__ = ["Descents", "Law", "Loss", "Scan", "Spectrum", "bbp_threshold", "descend", "scan", "spectrum"]
