"""Between a user's text, SymPy and NumPy. Text is never evaluated: its checked syntax tree is translated."""

import ast
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean
from sympy.printing.str import StrPrinter

from theory.runtime import checks, formulas
from theory.runtime.checks import FloatArray

_SPELLINGS = {"abs": "Abs", "min": "Min", "max": "Max"}
_MORE = ("sign", "Heaviside", "erf", "erfc", "sinh", "cosh", "atan", "asinh", "E", *_SPELLINGS.values())
_NAMES = {name: getattr(sympy, _SPELLINGS.get(name, name)) for name in (*formulas.NAMES, *_MORE)}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_RELATIONS = {ast.Lt: sympy.Lt, ast.LtE: sympy.Le, ast.Gt: sympy.Gt, ast.GtE: sympy.Ge}
_RELATIONS |= {ast.Eq: sympy.Eq, ast.NotEq: sympy.Ne}
_KINKS = sympy.Abs, sympy.Min, sympy.Max, sympy.sign, sympy.Heaviside, sympy.Piecewise
_POWER = sympy.Function("whole_power")
WHOLE = 64  # whole numbers up to this stay exact, so that h**2 is a square; larger powers of them could take forever


def symbol(name: str) -> Any:
    return sympy.Symbol(name, real=True)


class _Printer(StrPrinter):  # type: ignore[misc]
    """SymPy's own text, but for what the check of formulas spells in Python's way."""

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_Piecewise(self, pieces: Any) -> str:
        branches = [(self._print(value), condition) for value, condition in pieces.args]
        last = branches.pop()[0] if branches[-1][1] is sympy.true else "nan"
        return f"({''.join(f'{value} if {self._print(condition)} else ' for value, condition in branches)}{last})"

    def _print_Relational(self, relation: Any) -> str:
        return f"{self._print(relation.lhs)} {relation.rel_op} {self._print(relation.rhs)}"

    def _print_And(self, both: Any) -> str:
        return f"({' and '.join(map(self._print, both.args))})"

    def _print_Or(self, either: Any) -> str:
        return f"({' or '.join(map(self._print, either.args))})"


def as_text(name: str, formula: Any) -> str:
    if isinstance(formula, str):
        return formula.strip()
    if not isinstance(formula, sympy.Expr):
        raise ValueError(f"{name} must be text or a SymPy expression, not {checks.shown(formula)}.")
    return str(_Printer().doprint(formula))


def parsed(name: str, text: str, variables: Sequence[str]) -> Any:
    """The SymPy expression, in real symbols."""
    try:
        return _value(formulas.checked_tree(text, variables, _NAMES).body)
    except (ValueError, TypeError, RecursionError) as error:  # SymPy's TypeError is for a wrong number of arguments
        raise ValueError(f"{name} = {checks.shown(text)} cannot be used. {str(error).strip()}") from None


def _value(node: ast.expr) -> Any:
    value = _translated(node)
    if isinstance(value, Boolean) and not isinstance(value, sympy.Symbol):
        return sympy.Piecewise((1, value), (0, True))
    if not isinstance(value, sympy.Expr):
        raise ValueError(f"{ast.unparse(node)} needs an argument.")
    if value.has(sympy.I, sympy.zoo, sympy.nan) or any(abs(x) > sys.float_info.max for x in value.atoms(sympy.Number)):
        raise ValueError(f"{ast.unparse(node)} is not finite and real.")
    return value


def _condition(node: ast.expr) -> Any:
    value = _translated(node)
    return sympy.Ne(value, 0) if isinstance(value, sympy.Expr) else value


def _translated(node: ast.expr) -> Any:
    match node:
        case ast.Constant(float(x)):
            return sympy.Integer(x) if x.is_integer() and x <= WHOLE else sympy.Float(x, 17)
        case ast.Name(name):
            return _NAMES[name] if name in _NAMES else symbol(name)
        case ast.Call(ast.Name(name), arguments) if name in _NAMES and (len(arguments) == 1 or name != "sqrt"):
            return _NAMES[name](*map(_value, arguments))
        case ast.BinOp(left, ast.Pow(), right):
            power = _value(right)
            return _value(left) ** (sympy.Float(power, 17) if power.is_Rational and abs(power) > WHOLE else power)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_value(left), _value(right))
        case ast.UnaryOp(ast.Not(), operand):
            return sympy.Not(_condition(operand))
        case ast.UnaryOp(sign, operand) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_value(operand))
        case ast.BoolOp(word, parts) if all(isinstance(x, ast.Compare | ast.BoolOp) for x in parts):
            return (sympy.And if isinstance(word, ast.And) else sympy.Or)(*map(_condition, parts))
        case ast.Compare(first, signs, others) if all(type(sign) in _RELATIONS for sign in signs):
            sides = [_value(side) for side in (first, *others)]
            return sympy.And(*(_RELATIONS[type(sign)](*sides[n : n + 2]) for n, sign in enumerate(signs)))
        case ast.IfExp(condition, then, otherwise):
            return sympy.Piecewise((_value(then), _condition(condition)), (_value(otherwise), True))
    raise ValueError(f"It has no meaning for {ast.unparse(node)!r}.")


def derivative(expression: Any, variable: str) -> Any:
    """Where it exists. A descent never lands on a jump, so it feels none."""
    # Unless it knows that an argument is real, SymPy leaves these derivatives undone.
    plain = expression.replace(sympy.Abs, lambda x: x * sympy.sign(x))
    steps = {step: sympy.Dummy(real=True) for step in plain.atoms(sympy.sign, sympy.Heaviside)}
    return plain.xreplace(steps).diff(symbol(variable)).xreplace({name: step for step, name in steps.items()})


def has_kinks(expression: Any, variable: str) -> bool:
    return any(part.has(symbol(variable)) for part in expression.atoms(*_KINKS))


def compiled(expression: Any, variables: Sequence[str]) -> Callable[..., FloatArray]:
    """A function of arrays, which has the shape of the first even if it is constant."""
    # NumPy squares quickly, but takes 50 times as long for any higher power of a negative number.
    products = expression.replace(
        lambda x: x.is_Pow and x.exp.is_Integer and 2 < abs(x.exp) <= WHOLE, lambda x: _POWER(x.base, x.exp)
    )
    modules = [{"whole_power": _whole_power}, "scipy", "numpy"]
    function = sympy.lambdify([symbol(name) for name in variables], products, modules, cse=True, docstring_limit=0)

    def evaluate(*arrays: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):  # of a branch that is not taken, or of a run that is about to be stopped
            return np.broadcast_to(np.asarray(function(*arrays), float), arrays[0].shape)

    return evaluate


def _whole_power(x: Any, n: int) -> Any:
    if n < 0:
        return 1 / _whole_power(x, -n)
    return x if n == 1 else x * _whole_power(x, n - 1) if n % 2 else _whole_power(x * x, n // 2)
