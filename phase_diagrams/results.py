"""The classes that this package's files may name, and opening those files."""

from typing import Any

from simulate import results
from theory.runtime.io import kinds
lazy from phase_diagrams.diagram import Curve, Point, Trials
lazy from phase_diagrams.phase_diagram import PhaseDiagram
lazy from theory.runtime.io import archive
lazy from theory.runtime.io.files import PathLike

# Each class is imported only once a file names it.
KINDS = kinds.register(
    {
        **results.KINDS,
        "Curve": lambda: Curve,
        "PhaseDiagram": lambda: PhaseDiagram,
        "Point": lambda: Point,
        "Trials": lambda: Trials,
    }
)


def load(path: PathLike) -> Any:
    """Open a saved result of any of the three packages.

    Parameters
    ----------
    path : str or path
        A file that a result's ``save`` or a command wrote, in this release or an earlier one.

    Returns
    -------
    object
        The result, whole, with its model and its settings.

    Raises
    ------
    ValueError
        If the file is damaged, is of another kind, or is from a newer release.
    OSError
        If it cannot be read.

    Examples
    --------
    >>> import phase_diagrams
    >>> phase_diagrams.compute(p=4, deltap=(1, 2), dmft=False).save("diagram.npz")
    >>> phase_diagrams.load("diagram.npz").p
    4
    """
    return archive.load(path, KINDS)
