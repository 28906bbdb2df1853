"""Phase retrieval: find w* from the squares of M = αN projections y = a·w*, with a ~ N(0, I/N) and |w*|² = N."""

from simulate.single_index.descent import Descents, descend
from simulate.single_index.scans import Scan, scan
from theory.single_index.hessian import Law, Spectrum, bbp_threshold, spectrum
from theory.single_index.loss import Loss

__all__ = ["Descents", "Law", "Loss", "Scan", "Spectrum", "bbp_threshold", "descend", "scan", "spectrum"]
