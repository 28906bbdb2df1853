"""What an optimizer brings to the process of one component: its inertia, and the statistics of its batches."""

from functools import cache
from typing import Any

import sympy

from theory.symbolic import notation
from theory.symbolic.notation import Expr, kinetic, s, setting, t, x


def constant(name: str, value: Any, **bounds: float) -> Expr:
    checked = setting(name, value, **bounds)
    if any(str(symbol) in ("t", "t'", "s") for symbol in checked.free_symbols):
        raise ValueError(f"{name} must not depend on time, as {value} does.")
    return checked


def motion(mass: Expr, path: Expr) -> Expr:
    """The left-hand side of the process. It is linear, so it acts on every average and response as on x."""
    return mass * path.diff(t, 2) + path.diff(t)


def kick(mass: Expr) -> tuple[Expr, ...]:
    """x just after a force δ(t), and with a mass also ẋ. The highest derivative takes the δ, so the next one jumps."""
    left = motion(mass, x(t))
    order = sympy.ode_order(left, x(t))
    return (*[sympy.Integer(0)] * (order - 1), 1 / left.coeff(x(t).diff(t, order)))


def motion_times(mass: Expr, w: Expr) -> Expr:
    """⟨w (M ẍ + ẋ)⟩ for w = x or ẋ, in Stratonovich's convention, under which the chain rule holds.

    On the sphere ⟨x ẋ⟩ = 0, and M⟨ẋ²⟩ is called κ. The rate of ⟨w ẋ⟩ then gives ⟨w ẍ⟩.
    """
    if mass == 0:
        return sympy.Integer(0)
    velocity, acceleration = x(t).diff(t), x(t).diff(t, 2)
    known = {x(t) * velocity: sympy.Integer(0), velocity**2: kinetic(t) / mass}
    (solved,) = sympy.solve((w * velocity - known[w * velocity]).diff(t), acceleration)
    return sympy.expand(w * motion(mass, x(t)).subs(acceleration, solved)).subs(known)


def batch_moments(fraction: Any, persistence: Any) -> tuple[Expr, Expr]:
    """The mean weight of an entry of the data, and the mean product of its weights at two times t ≥ s."""
    if fraction is None and persistence is not None:
        raise ValueError("persistence must come with a batch_fraction: the full data would ignore it.")
    b = constant("batch_fraction", 1 if fraction is None else fraction, above=0, most=1)
    if b != 1 and persistence is None:
        raise ValueError("persistence must come with a batch_fraction below 1: it is the time for which a batch lasts.")
    tau = constant("persistence", 1 if persistence is None else persistence, above=0)
    if b == 1:
        return b, b
    mean, product = (z.xreplace({notation.batch_fraction: b, notation.persistence: tau}) for z in _redrawn_entry())
    return mean, product


@cache
def _redrawn_entry() -> tuple[Expr, Expr]:
    """A Markov chain. At the rate 1/τ an entry is drawn anew: into the batch with the probability b, to count 1/b."""
    b, lag = notation.batch_fraction, sympy.Dummy(positive=True)
    chance, weight = sympy.Matrix([[b, 1 - b]]), sympy.Matrix([1 / b, 0])
    generator = (sympy.ones(2, 1) * chance - sympy.eye(2)) / notation.persistence
    modes, rates = generator.diagonalize()
    later = modes * sympy.diag(*(sympy.exp(rate * lag) for rate in rates.diagonal())) * modes.inv() * weight
    product = chance.dot(weight.multiply_elementwise(later)).expand()
    by_mode = product.collect(list(product.atoms(sympy.exp)), lambda factor: factor.cancel().expand())
    return chance.dot(weight), by_mode.subs(lag, t - s)
