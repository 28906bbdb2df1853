"""Phase diagrams of the spiked matrix-tensor model: the analytic lines, and thresholds measured from the dynamics."""

from phase_diagrams.results import load
lazy from phase_diagrams.calculation import compute
lazy from phase_diagrams.phase_diagram import PhaseDiagram

__all__ = ["PhaseDiagram", "compute", "load"]
