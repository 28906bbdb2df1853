"""Functions of time, as typed on the command line."""

from dataclasses import dataclass
from functools import cache
from types import CodeType

import numpy as np

from theory.runtime import formulas

_GLOBALS = {name: getattr(np, name) for name in formulas.NAMES} | {"min": min, "max": max, "__builtins__": {}}


@dataclass(frozen=True)
class Formula:
    """Arithmetic in t. Being only its text, it can go to a worker and name a stored result."""

    text: str

    def __call__(self, t: float) -> float:
        try:
            return float(eval(_compiled(self.text), _GLOBALS, {"t": np.float64(t)}))
        except (ArithmeticError, TypeError) as error:
            raise ValueError(f"The formula {self.text!r} fails at t = {t:g}: {error}.") from None


@cache
def _compiled(text: str) -> CodeType:
    return compile(formulas.checked_tree(text, "t"), "<formula>", "eval")


def schedule(text: str) -> float | Formula:
    """A number if the text does not depend on t."""
    try:
        return float(text)
    except ValueError:
        with np.errstate(all="ignore"):  # the solver refuses a NaN
            return Formula(text) if "t" in _compiled(text).co_names else Formula(text)(0.0)
