"""The symbols of the derivations, and how their results are shown."""

import re
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cache
from typing import Any

import sympy

from theory.model import Model, SpikedMatrixTensor, checked_model
from theory.runtime import checks

type Expr = Any  # SymPy has no types

t, t1, s = sympy.symbols("t t' s", nonnegative=True)
q, overlap, energy = sympy.symbols("q m e", real=True)
N, temperature, start_temperature, chi = sympy.symbols("N T T_0 chi", positive=True)
p = sympy.Symbol("p", integer=True, positive=True)
delta2, deltap, snr = sympy.symbols("Delta_2 Delta_p lambda", positive=True)
mass, batch_fraction, persistence = sympy.symbols("M b tau", positive=True)
x, C, R, m, mu, kinetic = (sympy.Function(name) for name in ("x", "C", "R", "m", "mu", "kappa"))

SPIKED = q**2 / (2 * delta2) + q**p / (p * deltap)


def generic(name: str, order: int = 0) -> Any:
    """An unspecified function of one variable, whose derivatives print with primes."""
    return _generic(name, order)


@cache
def _generic(name: str, order: int) -> Any:
    """One class for each, however it was asked for: SymPy tells two classes of one name apart."""
    label = name + ("'" * order if order < 4 else f"^({order})")
    members = {
        "family": name,
        "order": order,
        "nargs": 1,
        "fdiff": lambda self, _=1: generic(name, order + 1)(*self.args),
    }
    return type(label, (sympy.Function,), members)


Q, P = generic("Q"), generic("P")


def specialised(expression: Expr, **functions: Expr) -> Expr:
    """Put a model into a generic result.

    Parameters
    ----------
    expression : sympy.Expr
        A step of a derivation.
    **functions : sympy.Expr
        For each generic function to replace, such as ``Q`` or ``P``, an expression in this module's ``q``.

    Returns
    -------
    sympy.Expr
        With those functions and all their derivatives replaced.

    Raises
    ------
    ValueError
        If a keyword names no generic function.

    Examples
    --------
    >>> from theory.symbolic.notation import Q, q, specialised
    >>> specialised(Q(q).diff(q, 2), Q=q**3 / 2)
    3*q
    """
    if unknown := [name for name in functions if not re.fullmatch(r"[QP]|[QPw]_\d+", name)]:
        raise ValueError(f"{unknown[0]} is no generic function; those are Q, P, and Q_3, P_3 and w_3 for an order 3.")
    return expression.replace(
        lambda part: getattr(part, "family", None) in functions,
        lambda part: sympy.powsimp(sympy.diff(functions[part.family], q, part.order)).subs(q, part.args[0]),
    )


def exact(value: Any) -> Expr:
    """A float becomes the simple fraction or the decimal that it was typed as: 0.2 is 1/5, and 1/3 is one third."""
    if not isinstance(value, float):
        return sympy.Rational(value) if isinstance(value, str) else sympy.sympify(value, strict=True)
    simple = Fraction(value).limit_denominator(10**4)
    return sympy.Rational(simple if float(simple) == value else repr(float(value)))


def setting(name: str, value: Any, **bounds: float) -> Expr:
    """A number within the bounds, or any expression that has symbols."""
    if not isinstance(value, sympy.Expr) or value.is_number:
        checks.number(name, float(value) if isinstance(value, sympy.Expr) else value, **bounds)
    return exact(value)


def schedule(name: str, value: Any) -> Expr:
    """A number, an expression or a function, as an expression in our t. Any symbol that is called t is that time."""
    try:
        expression = exact(value(t) if callable(value) and not isinstance(value, sympy.Expr) else value)
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be a number, a SymPy expression in t, or a function that SymPy can call."
        ) from None
    return expression.subs({symbol: t for symbol in expression.free_symbols if symbol.name == "t"})


def exact_terms(model: Model, *, field: bool = False) -> tuple[dict[int, Expr], dict[int, Expr]]:
    """The terms of Q and of P as expressions in q, by order."""
    if isinstance(checked_model(model, field=field), SpikedMatrixTensor):
        variances = {2: model.delta2, model.p: model.deltap}  # type: ignore[attr-defined]
        terms = {k: q**k / (k * exact(variances[k])) for k in model.Q_terms}
        return terms, terms
    return {k: exact(a) * q**k for k, a in model.Q_terms.items()}, {
        k: exact(b) * q**k for k, b in model.P_terms.items()
    }


@dataclass(frozen=True, repr=False)
class Derivation:
    """Its fields are the steps, in order. It renders in a terminal, in a notebook and as LaTeX."""

    def steps(self) -> dict[str, Expr]:
        """The steps, in order.

        Returns
        -------
        dict
            Each step's SymPy value, by its name. A field that is None is no step.
        """
        return {field.name: step for field in fields(self) if (step := getattr(self, field.name)) is not None}

    def _shown(self) -> dict[str, Expr]:
        """The steps as they are printed."""
        return self.steps()

    def latex(self, *names: str) -> str:
        """The steps as LaTeX.

        Parameters
        ----------
        *names : str
            The steps to show. Left out, they are all.

        Returns
        -------
        str
            An ``aligned`` block.

        Raises
        ------
        ValueError
            If there is no step of such a name.
        """
        steps = self._shown()
        for name in names:
            checks.choice("The name of a step", name, steps)
        rows = [rf"&\text{{{name.replace('_', ' ')}:}} && {sympy.latex(steps[name])}" for name in names or steps]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {step}" for name, step in self._shown().items())
