"""From the Kac-Rice formula for n points to the replica-symmetric action of the quenched complexity.

Each point x has a field w, which holds ∇H + μx at 0, and b holds its energy. The mean over the landscape then leaves
only the overlaps of the points, the fields and the signal. The determinants of the Hessians factorise, as each feels
the other points only through terms of finite rank.
"""

from dataclasses import dataclass
from functools import cache

import sympy
from sympy import Matrix, log

from theory.symbolic.notation import Derivation, Expr, P, Q, energy, overlap, q

multiplier, b, r, R0, R1, D0, D1 = sympy.symbols("mu b r R_0 R_1 D_0 D_1", real=True)
determinant = sympy.Symbol("F", real=True)  # of t = μ/√Q″(1): `determinant_inside` or `determinant_outside` of kac_rice
closer, R_closer, D_closer = sympy.symbols("q' R' D'", real=True)
UNKNOWNS = (b, r, R0, R1, D0, D1, q)


@dataclass(frozen=True, repr=False)
class Quenched(Derivation):
    """The replica-symmetric action, for each replica as n → 0.

    Two replicas have x·x′ = q, x·w′ = R₀ and w·w′ = D₀. One has x·w = R₀ + R₁ and w·w = D₀ + D₁, and its overlaps with
    the signal are m and r.

    Attributes
    ----------
    constraints : sympy.Expr
        The terms in the energy and μ, with the mean of the loss.
    noise : sympy.Expr
        Half the variance of what the fields and b multiply.
    entropy : sympy.Expr
        The volume of the points and fields that have those overlaps.
    action : sympy.Expr
        Their sum with the determinant. At its saddle point it is the quenched complexity.
    stationarity : sympy.Matrix
        Its derivatives in b, r, R₀, R₁, D₀, D₁ and q, which vanish there. To count at any energy, put b = 0 and drop
        the first.
    shift, tangent_overlaps : sympy.Matrix
        M and G. Along the signal and the means of the other points and fields, v, one point's Hessian is shifted by
        −Σ Mᵢⱼ vᵢvⱼᵀ. The overlaps of v are G, so the shift has the eigenvalues of −MG.
    clustering : sympy.Expr
        At the saddle point, the slope of the action as a few pairs of replicas take the overlaps q′, R′ and D′ instead.
        Where it is stationary in R′ and D′, replica symmetry needs it to be at least 0 for all q′ > q.

    Examples
    --------
    >>> from theory.symbolic.quenched import quenched
    >>> quenched().shift[1, 2]
    Q''(q)
    """

    constraints: Expr
    noise: Expr
    entropy: Expr
    action: Expr
    stationarity: Expr
    shift: Expr
    tangent_overlaps: Expr
    clustering: Expr


@cache
def quenched() -> Quenched:
    """Derive the action of the quenched complexity and the conditions for its saddle point, as N → ∞.

    Returns
    -------
    Quenched
        For a generic Q and P; `theory.symbolic.notation.specialised` puts a model in. Its symbols are this module's,
        with ``q``, ``overlap`` and ``energy`` of `theory.symbolic.notation`.

    Examples
    --------
    >>> from theory.symbolic.quenched import D0, quenched
    >>> quenched().noise.diff(D0)
    Q'(1)/2 - Q'(q)/2
    """
    n, size = sympy.symbols("n size", cls=sympy.Dummy)
    # The overlaps of (x, w) with (x′, w′): within a replica, between two, and between two that are closer.
    own, apart = Matrix([[1, R0 + R1], [R0 + R1, D0 + D1]]), Matrix([[q, R0], [R0, D0]])
    near, signal = Matrix([[closer, R_closer], [R_closer, D_closer]]), Matrix([overlap, r])

    step = sympy.Dummy()
    constraints = b * energy + multiplier * own[0, 1] + _probed(-P(overlap + step * r), step)
    noise = ((_covariance(own) + (n - 1) * _covariance(apart)) / 2).subs(n, 0)

    def volume(inner: Expr) -> Expr:
        """The last eigenvalue of the matrix of overlaps across the signal, over n, as n → 0."""
        whole = (inner + n * (apart - signal * signal.T)).det()
        return (_log_volume(inner) + (whole.diff(n) / whole).subs(n, 0) / 2) + 1

    entropy = volume(own - apart)
    action = constraints + noise + entropy + determinant + (log(Q(q).diff(q, 2).subs(q, 1)) - 1) / 2

    # One step of breaking: the replicas come in groups of a given size, whose members are closer.
    group = own - near + size * (near - apart)
    broken = (size - 1) * (_covariance(near) - _covariance(apart)) / 2 + volume(group)
    broken += (size - 1) / size * (_log_volume(own - near) - _log_volume(group))
    shift, tangent_overlaps = _hessian(own, apart, signal)
    return Quenched(
        constraints=constraints,
        noise=noise,
        entropy=entropy,
        action=action,
        stationarity=Matrix([action.diff(unknown) for unknown in UNKNOWNS]),
        shift=shift,
        tangent_overlaps=tangent_overlaps,
        clustering=-broken.diff(size).subs(size, 1),
    )


def _probed(function: Expr, step: Expr) -> Expr:
    """(w·∇ − b) of a function of the point x + step w."""
    return (function.diff(step) - b * function).subs(step, 0)


def _covariance(overlaps: Expr) -> Expr:
    """Of (w·∇ − b) H in two replicas."""
    here, there = sympy.symbols("here there", cls=sympy.Dummy)
    product = Matrix([1, here]).dot(overlaps * Matrix([1, there]))
    return _probed(_probed(Q(product), here), there).expand()


def _log_volume(overlaps: Expr) -> Expr:
    """The fields are imaginary, which turns the sign of the determinant."""
    return log(-overlaps.det()) / 2


def _hessian(own: Expr, apart: Expr, signal: Expr) -> tuple[Expr, Expr]:
    """M and G. Each other replica adds its covariance with H(y) to the mean loss at y."""
    others, step = sympy.Integer(-1), sympy.Dummy()  # n − 1
    y = sympy.symbols("y1:4", cls=sympy.Dummy)  # its overlaps with the signal, another point and that point's field
    mean = -P(y[0]) + others * _probed(Q(y[1] + step * y[2]), step)
    point = Matrix([signal[0], *apart[0, :]])
    means = (own + (others - 1) * apart) / others
    overlaps = Matrix([[1, *signal], [signal[0], *means[0, :]], [signal[1], *means[1, :]]])
    return -sympy.hessian(mean, y).subs(dict(zip(y, point, strict=True))), overlaps - point * point.T
