"""Functions of time, as typed on the command line."""

import ast
from dataclasses import dataclass
from functools import cache
from types import CodeType

import numpy as np

_NAMES = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "abs", "pi")}
_NAMES |= {"min": min, "max": max}
_GLOBALS = {"__builtins__": {}, **_NAMES}
_SYNTAX = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Load)
_OPERATORS = (ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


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
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval")
    except SyntaxError:
        raise ValueError(f"{text!r} is neither a number nor a formula in t.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            node.value = float(node.value)  # a tower of integer powers would never finish
        elif not (node.id in {"t", *_NAMES} if isinstance(node, ast.Name) else isinstance(node, _SYNTAX + _OPERATORS)):
            raise ValueError(f"The formula {text!r} may use t and {', '.join(_NAMES)}, but not {ast.unparse(node)!r}.")
    return compile(tree, "<formula>", "eval")


def schedule(text: str) -> float | Formula:
    """A number if the text does not depend on t."""
    try:
        return float(text)
    except ValueError:
        with np.errstate(all="ignore"):  # the solver refuses a NaN
            return Formula(text) if "t" in _compiled(text).co_names else Formula(text)(0.0)
