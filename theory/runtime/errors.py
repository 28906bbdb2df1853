"""The exception for a computation that fails. Bad arguments raise the built-in ``ValueError``."""

from typing import Any


class SolverError(RuntimeError):
    """A numerical method could not deliver the accuracy that was asked of it.

    For a DMFT run, ``solution`` holds the part that is valid, or ``None`` if there is none.
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
