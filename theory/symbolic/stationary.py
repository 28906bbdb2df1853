"""The derived equations at t → ∞.

There the response splits. A fast part, at lags of order 1, obeys the fluctuation-dissipation theorem: R ds = dC/T while
C falls from 1 to the plateau q. Everything else varies slowly. So a memory integral becomes a sum of boundary layers,
one wherever a response in it has equal times.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy
from sympy import Eq

from theory.symbolic import notation
from theory.symbolic.notation import SPIKED, C, Derivation, Expr, R, chi, m, mu, overlap, q, s, t, t1, temperature


@dataclass(frozen=True, repr=False)
class StationaryLimit(Derivation):
    """The equations at t → ∞, in terms of the plateau q, the fast response χ and the overlap m.

    Attributes
    ----------
    response : sympy.Eq
        χ = (1 − q)/T.
    mu : sympy.Eq
        The Lagrange multiplier.
    marginality : sympy.Eq
        A slow response can exist: the threshold states.
    stability : sympy.Eq
        A small slow overlap neither grows nor decays.
    overlap, self_overlap, energy : sympy.Eq
        For m, q and the energy of a state that does not age.

    Examples
    --------
    >>> import theory
    >>> theory.dmft_equations(theory.MixedSpin({3: 0.5})).stationary_limit().marginality  # χ² Q″(q) = 1
    Eq(3*chi**2*q, 1)
    """

    response: Expr
    mu: Expr
    marginality: Expr
    stability: Expr
    overlap: Expr
    self_overlap: Expr
    energy: Expr


def _fast_integral(integrand: Expr, c: Expr) -> Expr:
    """∫ dc/T from the plateau to 1."""
    total = 0
    for term in sympy.Add.make_args(sympy.expand(integrand)):
        factor, rest = term.as_independent(c)
        generic = getattr(rest, "order", 0) and rest.args == (c,)
        primitive = (
            notation.generic(rest.family, rest.order - 1)(c) if generic else sympy.integrate(rest, c, conds="none")
        )
        total += factor * (primitive.subs(c, 1) - primitive.subs(c, q))
    return total / temperature


def _layers(expression: Expr, ends: tuple[Expr, ...]) -> Expr:
    """Replace each integral by its boundary layers at the given times, and slow correlations by the plateau."""

    def replaced(integral: Expr) -> Expr:
        c, total = sympy.Dummy(positive=True), 0
        for end in ends:
            for response in integral.function.atoms(R) & {R(end, s), R(s, end)}:
                total += _fast_integral((integral.function / response).subs(C(end, s), c).subs(s, end), c)
        return total

    slow = expression.replace(lambda part: isinstance(part, sympy.Integral), replaced)
    return slow.replace(C, lambda *_: q).replace(m, lambda _: overlap)


def stationary_limit(equations: Mapping[str, Expr]) -> StationaryLimit:
    if (
        equations["covariance"].has(t)
        or equations["mean"].has(t)
        or equations["process"].has(notation.start_temperature)
    ):
        raise ValueError("The stationary limit needs constant weights and a uniform start.")
    # Over the fast part, ∂ₜR integrates to −1, R to χ, and the convolution to a product.
    (multiplier,) = sympy.solve(_layers(equations["R"].rhs, (t,)).subs(R(t, t1), chi) + 1, mu(t))

    def slow(equation: Expr) -> Expr:
        """χ times the right-hand side, which vanishes for slow functions."""
        rate = sympy.expand(chi * _layers(equation.rhs, (t, t1)).subs(mu(t), multiplier))
        return sympy.expand(rate.subs(temperature, (1 - q) / chi).cancel())

    of_m, of_C = slow(equations["m"]), slow(equations["C"])
    return StationaryLimit(
        response=Eq(chi, _fast_integral(sympy.Integer(1), sympy.Dummy())),
        mu=Eq(sympy.Symbol("mu"), sympy.collect(sympy.expand(multiplier), 1 / temperature)),
        marginality=Eq(sympy.expand(slow(equations["R"]) / R(t, t1)) + 1, 1, evaluate=False),
        stability=Eq(sympy.powsimp(of_m.diff(overlap)).subs(overlap, 0) + 1, 1, evaluate=False),
        overlap=Eq(overlap, of_m + overlap, evaluate=False),
        self_overlap=Eq(q, of_C + q, evaluate=False),
        energy=Eq(notation.energy, _layers(equations["energy"].rhs, (t,))),
    )


@dataclass(frozen=True, repr=False)
class ThresholdLine(Derivation):
    """Where the threshold states of the spiked model lose their stability.

    Attributes
    ----------
    marginality, stability : sympy.Eq
        Those of the stationary limit, for the spiked model.
    plateau : sympy.Eq
        q on the line.
    line : sympy.Eq
        Δₚ in terms of Δ₂, p and T.

    Examples
    --------
    >>> import theory
    >>> from theory.symbolic.stationary import threshold_line
    >>> threshold_line(theory.dmft_equations().stationary_limit()).plateau
    Eq(q, -Delta_2*T + 1)
    """

    marginality: Expr
    stability: Expr
    plateau: Expr
    line: Expr


def threshold_line(limit: StationaryLimit) -> ThresholdLine:
    """Δₚ = (p − 1) Δ₂² (1 − TΔ₂)^(p−2)/(1 − Δ₂), derived by eliminating χ and q, for symbolic p and T.

    It holds where its q is the plateau; `theory.critical_snr` picks that branch.

    Parameters
    ----------
    limit : StationaryLimit
        That of the generic equations.

    Returns
    -------
    ThresholdLine
        The steps of the elimination.

    Raises
    ------
    ValueError
        If the limit is that of a given model.

    Examples
    --------
    >>> import theory
    >>> from theory.symbolic.notation import delta2, p, temperature
    >>> from theory.symbolic.stationary import threshold_line
    >>> line = threshold_line(theory.dmft_equations().stationary_limit()).line
    >>> float(line.rhs.subs({p: 3, temperature: 0, delta2: 0.5}))
    1.0
    """
    if not isinstance(limit, StationaryLimit) or not all(
        getattr(limit, step).has(notation.generic(name, 2)) for step, name in (("marginality", "Q"), ("stability", "P"))
    ):
        raise ValueError("limit must be dmft_equations().stationary_limit(), for a generic Q and P.")
    above_two = sympy.Dummy(integer=True, positive=True)  # so that SymPy knows 0^(p − 2) = 0
    spiked = SPIKED.subs(notation.p, above_two + 2)
    stability, marginality = (notation.specialised(x, Q=spiked, P=spiked) for x in (limit.stability, limit.marginality))
    (state,) = sympy.solve([stability, limit.response], [chi, q], dict=True)
    (line,) = sympy.solve(marginality.subs(chi, state[chi]), notation.deltap)
    steps = marginality, stability, Eq(q, state[q]), Eq(notation.deltap, sympy.factor(line).subs(q, state[q]))
    return ThresholdLine(*(step.subs(above_two, notation.p - 2) for step in steps))
