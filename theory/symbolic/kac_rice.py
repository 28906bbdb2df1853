"""From the joint Gaussian law of the energy, the gradient and the Hessian to the Kac-Rice exponent.

The mean number of stationary points is the integral over the sphere of the density of a zero gradient, times the mean
absolute determinant of the Hessian. Two facts of random matrix theory are taken as known: the semicircle law, and the
large deviations of the outlier of a GOE matrix with a rank-one term.
"""

from dataclasses import dataclass

import sympy
from sympy import Rational, log, sqrt

from theory.symbolic.notation import Derivation, Expr, N, P, Q, energy, overlap

shift = sympy.Symbol("t", real=True)  # μ/√Q″(1), the centre of the Hessian's spectrum in units of half its radius
y, theta = sympy.symbols("y theta", positive=True)  # outside the bulk, |t| = y + 1/y with y ≥ 1


@dataclass(frozen=True, repr=False)
class KacRice(Derivation):
    """Variances are multiplied by N. Tangent direction 1 points to the signal."""

    gradient_mean: Expr  # along direction 1
    gradient_variance: Expr
    hessian_variance: Expr  # of an entry off the diagonal
    theta: Expr  # the rank-one term in the Hessian, in the units of t
    mean: Expr  # of the energy and of t
    covariance: Expr  # of the energy and of t
    gradient_term: Expr  # with the area of the latitude and the scale of the determinant
    determinant_inside: Expr  # for |t| ≤ 2
    determinant_outside: Expr
    outlier_cost: Expr  # for minima, if θ > y
    cost_of_t: Expr
    cost_of_t_and_energy: Expr

    def exponent(self, *, minima: bool, with_energy: bool) -> Expr:
        """The exponent at given m and t, and energy if asked. Its maximum over t is the complexity."""
        outer = (abs(shift) + sqrt(shift**2 - 4)) / 2
        determinant = sympy.Piecewise((self.determinant_inside, abs(shift) <= 2), (self.determinant_outside, True))
        held = sympy.Piecewise((sympy.oo, shift < 2), (self.outlier_cost, theta > y), (0, True)) if minima else 0
        cost = self.cost_of_t_and_energy if with_energy else self.cost_of_t
        return (self.gradient_term + determinant - held - cost).subs({y: outer, theta: self.theta})


def kac_rice() -> KacRice:
    """For a generic Q and P; `theory.symbolic.notation.specialised` puts a model in."""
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
