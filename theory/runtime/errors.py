"""The exception for a computation that fails. Bad arguments raise the built-in ``ValueError``."""

from typing import Any


class SolverError(RuntimeError):
    """A numerical method could not deliver the accuracy that was asked of it.

    It also stands for work that was lost with its worker. A bad argument raises ``ValueError`` instead.

    Parameters
    ----------
    message : str
        What happened, where, and what to try.
    solution : Solution or None
        For a DMFT run, the part that is valid, if there is one. It is kept as the attribute ``solution``.

    Examples
    --------
    >>> import theory
    >>> try:
    ...     theory.sweep(lambda x: 1 / x, {"x": [0]}).array()
    ... except theory.SolverError as error:
    ...     print(error, error.solution)
    Every point failed, the first with: ZeroDivisionError: division by zero None
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
