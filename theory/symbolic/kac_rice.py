"""From the joint Gaussian law of the energy, the gradient and the Hessian to the Kac-Rice exponent.

The mean number of stationary points is the integral over the sphere of the density of a zero gradient, times the mean
absolute determinant of the Hessian. Two facts of random matrix theory are taken as known: the semicircle law, and the
large deviations of the outlier of a GOE matrix with a rank-one term.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import mpmath
import sympy
from sympy import Rational, log, sqrt

from theory.symbolic.notation import Derivation, Expr, N, P, Q, energy, overlap, snr, specialised

shift = sympy.Symbol("t", real=True)  # μ/√Q″(1), the centre of the Hessian's spectrum in units of half its radius
y, theta = sympy.symbols("y theta", positive=True)  # outside the bulk, |t| = y + 1/y with y ≥ 1


@dataclass(frozen=True, repr=False)
class KacRice(Derivation):
    """The parts of the Kac-Rice exponent. Variances are multiplied by N, and t = μ/√Q″(1).

    Attributes
    ----------
    gradient_mean : sympy.Expr
        Along the tangent direction towards the signal.
    gradient_variance : sympy.Expr
        Of each component.
    hessian_variance : sympy.Expr
        Of an entry off the diagonal.
    theta : sympy.Expr
        The rank-one term in the Hessian, in the units of t.
    mean, covariance : sympy.Matrix
        Of the energy and of t.
    gradient_term : sympy.Expr
        The density of a zero gradient, with the area of the latitude and the scale of the determinant.
    determinant_inside, determinant_outside : sympy.Expr
        For |t| ≤ 2, and for |t| = y + 1/y with y ≥ 1.
    outlier_cost : sympy.Expr
        Of being a minimum, if θ > y.
    cost_of_t, cost_of_t_and_energy : sympy.Expr
        Their Gaussian exponents.

    Examples
    --------
    >>> from theory.symbolic.kac_rice import kac_rice
    >>> kac_rice().hessian_variance
    Q''(1)
    """

    gradient_mean: Expr
    gradient_variance: Expr
    hessian_variance: Expr
    theta: Expr
    mean: Expr
    covariance: Expr
    gradient_term: Expr
    determinant_inside: Expr
    determinant_outside: Expr
    outlier_cost: Expr
    cost_of_t: Expr
    cost_of_t_and_energy: Expr

    def exponent(self, *, minima: bool, with_energy: bool) -> Expr:
        """The exponent at given m and t. Its maximum over t is the annealed complexity.

        Parameters
        ----------
        minima : bool
            Count only minima, and not points of every index.
        with_energy : bool
            Fix the energy too. In a pure model that would fix t, so this needs a mixture.

        Returns
        -------
        sympy.Expr
            In this module's ``shift``, and in ``overlap`` and ``energy`` of `theory.symbolic.notation`.
        """
        outer = (abs(shift) + sqrt(shift**2 - 4)) / 2
        determinant = sympy.Piecewise((self.determinant_inside, abs(shift) <= 2), (self.determinant_outside, True))
        held = sympy.Piecewise((sympy.oo, shift < 2), (self.outlier_cost, theta > y), (0, True)) if minima else 0
        cost = self.cost_of_t_and_energy if with_energy else self.cost_of_t
        return (self.gradient_term + determinant - held - cost).subs({y: outer, theta: self.theta})


@cache
def kac_rice() -> KacRice:
    """Derive the exponent of the mean number of stationary points, as N → ∞.

    Returns
    -------
    KacRice
        For a generic Q and P; `theory.symbolic.notation.specialised` puts a model in.

    Examples
    --------
    >>> from theory.symbolic.kac_rice import kac_rice, shift
    >>> from theory.symbolic.notation import overlap, q, specialised
    >>> exponent = kac_rice().exponent(minima=False, with_energy=False)
    >>> round(float(specialised(exponent, Q=q**3, P=0).subs({overlap: 0, shift: 0})), 4)  # ½ ln(p − 1)
    0.3466
    """
    # Charts of the unit sphere that are flat to second order, so that their derivatives are the Riemannian ones.
    u, v = sympy.symbols("u1:3", cls=sympy.Dummy), sympy.symbols("v1:3", cls=sympy.Dummy)
    here, there = (sympy.Matrix([sqrt(1 - a**2 - b**2), a, b]) for a, b in (u, v))
    signal = sympy.Matrix([overlap, sqrt(1 - overlap**2), 0])
    origin = dict.fromkeys((*u, *v), 0)

    def mean(*directions: int) -> Expr:
        return sympy.factor(_derivative(-P(here.dot(signal)), [u[i] for i in directions]).subs(origin))

    def covariance(left: tuple[int, ...], right: tuple[int, ...]) -> Expr:
        return _derivative(Q(here.dot(there)), [*(u[i] for i in left), *(v[i] for i in right)]).subs(origin)

    # The gradient, being odd, is independent of the rest. What two diagonal entries share is the multiplier μ.
    scale = sqrt(covariance((0, 1), (0, 1)))
    mixed = covariance((), (1, 1)) / scale
    means = sympy.Matrix([mean(), mean(1, 1) / scale])
    matrix = sympy.Matrix([[covariance((), ()), mixed], [mixed, covariance((0, 0), (1, 1)) / scale**2]])
    deviation = sympy.Matrix([energy, shift]) - means

    # Each per dimension, as N → ∞. The ½ from the area goes with the determinant, by convention.
    area = log(2 * sympy.pi * (1 - overlap**2) / N) / 2
    density = -log(2 * sympy.pi * covariance((0,), (0,)) / N) / 2 - mean(0) ** 2 / (2 * covariance((0,), (0,)))
    gradient = sympy.expand_log(area + density + log(scale), force=True).expand(mul=False)
    inside, outside = _log_determinants()
    # The cost of a positive outlier grows with θ at half the rate of the outlier's depth θ + 1/θ − t.
    strength = sympy.Dummy(positive=True)
    return KacRice(
        gradient_mean=mean(0),
        gradient_variance=covariance((0,), (0,)),
        hessian_variance=scale**2,
        theta=sympy.factor(mean(1, 1) - mean(0, 0)) / scale,
        mean=means,
        covariance=matrix,
        gradient_term=gradient,
        determinant_inside=inside + Rational(1, 2),
        determinant_outside=outside + Rational(1, 2),
        outlier_cost=sympy.integrate((strength + 1 / strength - y - 1 / y) / 2, (strength, y, theta)).expand(),
        cost_of_t=deviation[1] ** 2 / (2 * matrix[1, 1]),
        cost_of_t_and_energy=deviation[0] ** 2 / (2 * matrix[0, 0])
        + (deviation[1] - deviation[0] * mixed / matrix[0, 0]) ** 2 / (2 * (matrix[1, 1] - mixed**2 / matrix[0, 0])),
    )


def complexity_of_minima(**model: Expr) -> Callable[..., Any]:
    """Σ(λ, m) in mpmath, for a Q and a P that hold the symbol λ: the maximum of the derived exponent over t ≥ 2."""
    exponent = specialised(kac_rice().exponent(minima=True, with_energy=False), **model)
    exponent_at = sympy.lambdify([snr, overlap, shift], exponent, "mpmath", cse=True)
    roots = [specialised(root, **model) for root in _turning_points()]
    candidates = sympy.lambdify([snr, overlap], roots, "mpmath", cse=True)

    def complexity(x: Any, m: Any) -> Any:
        """A root that is complex or below 1 stands for another t ≥ 2, which cannot beat the maximum."""
        outside = [root.real for root in candidates(x, m) if root.real > 1]
        return max(exponent_at(x, m, 2 + (root - 1) ** 2 / root) for root in [mpmath.mpf(1), *outside])

    return complexity


@cache
def _turning_points() -> list[Expr]:
    """Each y ≠ 1 at which the exponent of minima is stationary, with and without the cost of an outlier."""
    law, (mean, variance) = kac_rice(), sympy.symbols("mean variance", cls=sympy.Dummy)
    free = law.determinant_outside - (y + 1 / y - mean) ** 2 / (2 * variance)
    slopes = [sympy.cancel(part.diff(y) / (y**2 - 1)) for part in (free, free - law.outlier_cost)]
    values = {mean: law.mean[1], variance: law.covariance[1, 1], theta: law.theta}
    return [root.subs(values) for slope in slopes for root in sympy.roots(sympy.numer(slope), y)]


def _derivative(expression: Expr, variables: list[Expr]) -> Expr:
    return expression.diff(*variables) if variables else expression


def _log_determinants() -> tuple[Expr, Expr]:
    """∫ρ(x) ln|t + x| dx inside and outside the bulk. Its slope is the real part of the resolvent G = 1/(t − G)."""
    G = sympy.Dummy()
    outside = sympy.integrate((y + 1 / y).diff(y) / y, y)  # G = 1/y
    outside -= sympy.limit(outside - log(y + 1 / y), y, sympy.oo)
    inside = sympy.integrate(
        sympy.Add(*sympy.solve(G * (shift - G) - 1, G)).expand() / 2, shift
    )  # the mean of the two roots
    return inside - inside.subs(shift, 2) + outside.subs(y, 1), outside
