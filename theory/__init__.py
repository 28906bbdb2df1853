"""The spiked matrix-tensor model and its relatives at N = ∞."""

from typing import TYPE_CHECKING

from theory.runtime.lazy import exports

if TYPE_CHECKING:
    from theory.dmft.solution import Solution as Solution
    from theory.dmft.solve import solve_dmft as solve_dmft
    from theory.dmft.threshold import Threshold as Threshold
    from theory.dmft.threshold import measure_threshold as measure_threshold
    from theory.lines import critical_snr as critical_snr
    from theory.model import MixedSpin as MixedSpin
    from theory.model import SpikedMatrixTensor as SpikedMatrixTensor
    from theory.results import load as load
    from theory.runtime.errors import SolverError as SolverError

_HOMES = {
    "MixedSpin": "theory.model",
    "Solution": "theory.dmft.solution",
    "SolverError": "theory.runtime.errors",
    "SpikedMatrixTensor": "theory.model",
    "Threshold": "theory.dmft.threshold",
    "critical_snr": "theory.lines",
    "load": "theory.results",
    "measure_threshold": "theory.dmft.threshold",
    "solve_dmft": "theory.dmft.solve",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
