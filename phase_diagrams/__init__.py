"""Phase diagrams of the spiked matrix-tensor model: the analytic lines, and thresholds measured from the dynamics."""

from typing import TYPE_CHECKING

from theory.runtime.lazy import exports

if TYPE_CHECKING:
    from phase_diagrams.calculation import compute as compute
    from phase_diagrams.diagram import PhaseDiagram as PhaseDiagram
    from phase_diagrams.diagram import load as load

_HOMES = {
    "PhaseDiagram": "phase_diagrams.diagram",
    "compute": "phase_diagrams.calculation",
    "load": "phase_diagrams.diagram",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
