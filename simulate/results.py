"""The classes that this package's files may name, and opening those files."""

from typing import Any

from theory import results
from theory.runtime.io import kinds
lazy from simulate.halting.statistics.result import HaltingTimes
lazy from simulate.halting.statistics.universality import MomentTest, ScalingScan
lazy from simulate.single_index.descent import Descents
lazy from simulate.single_index.scans import Scan
lazy from simulate.spiked.runs import Runs
lazy from theory.runtime.io import archive
lazy from theory.runtime.io.files import PathLike

# Each class is imported only once a file names it.
KINDS = kinds.register(
    {
        **results.KINDS,
        "Descents": lambda: Descents,
        "HaltingTimes": lambda: HaltingTimes,
        "MomentTest": lambda: MomentTest,
        "Runs": lambda: Runs,
        "ScalingScan": lambda: ScalingScan,
        "Scan": lambda: Scan,
    }
)


def load(path: PathLike) -> Any:
    """Open a saved result of `simulate` or of `theory`.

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
    >>> import simulate
    >>> simulate.halting.HaltingTimes.measured([1, 2, 6]).save("times.npz")
    >>> round(simulate.load("times.npz").mean, 9)
    3.0
    """
    return archive.load(path, KINDS)
