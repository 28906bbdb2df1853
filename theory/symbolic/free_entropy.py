"""From the replica-symmetric free entropy to state evolution, the spinodals and their critical point."""

from dataclasses import dataclass
from functools import cache

import sympy
from sympy import Eq, log, sqrt

from theory.symbolic.notation import SPIKED, Derivation, Expr, Q, delta2, deltap, overlap, snr, specialised

conjugate = sympy.Symbol("mhat", positive=True)


@dataclass(frozen=True, repr=False)
class Inference(Derivation):
    """Bayes-optimal inference. The first four steps hold for any P = Q, and the rest for the spiked model.

    Attributes
    ----------
    scalar_channel : sympy.Expr
        The free entropy of one normal variable seen at the signal-to-noise ratio m̂.
    potential : sympy.Expr
        The replica-symmetric one, in m and m̂.
    state_evolution : sympy.Expr
        The next m.
    free_entropy : sympy.Expr
        Φ(m).
    fixed_points : sympy.Eq
        λ = 1/Δ₂ at those other than m = 0.
    spinodals : sympy.Tuple
        (Δₚ, λ), as m runs from 0 to 1.
    critical_point : sympy.Tuple
        (m, Δₚ, λ) where the two spinodals meet.

    Examples
    --------
    >>> from theory.symbolic.free_entropy import inference
    >>> inference().state_evolution
    Q'(m)/(Q'(m) + 1)
    """

    scalar_channel: Expr
    potential: Expr
    state_evolution: Expr
    free_entropy: Expr
    fixed_points: Expr
    spinodals: Expr
    critical_point: Expr


@cache
def inference() -> Inference:
    """Derive Φ(m) = ½[Q(m) + m + ln(1 − m)], state evolution and the spinodals from the replica-symmetric potential.

    Returns
    -------
    Inference
        The steps, for a generic Q and a symbolic p.

    Examples
    --------
    >>> from theory.symbolic.free_entropy import inference
    >>> from theory.symbolic.notation import p
    >>> inference().critical_point.subs(p, 4)
    (1/3, 8/27, 9/8)
    """
    x, truth, noise = sympy.symbols("x truth noise", cls=sympy.Dummy, real=True)
    # The posterior of one component is Gaussian: its integral is its peak, times its width.
    weight = -(1 + conjugate) * x**2 / 2 + (conjugate * truth + sqrt(conjugate) * noise) * x
    peak = sympy.expand(weight.subs(x, sympy.solve(weight.diff(x), x)[0]))
    averaged = peak.subs(truth * noise, 0).subs({truth: 1, noise: 1})
    channel = sympy.cancel(averaged) - log(-weight.diff(x, 2)) / 2

    potential = channel + (Q(overlap) - overlap * conjugate) / 2
    (field,) = sympy.solve(potential.diff(overlap), conjugate)
    (estimate,) = sympy.solve(potential.diff(conjugate), overlap)
    (inverse,) = sympy.solve(estimate - overlap, conjugate)
    phi = potential.subs(conjugate, inverse).replace(log, lambda part: -log(sympy.cancel(1 / part)))
    phi = sympy.expand(sympy.cancel(phi))

    slope = specialised(phi, Q=SPIKED.subs(delta2, 1 / snr)).diff(overlap)
    parts = (-slope.subs(snr, 0)).as_independent(deltap, as_Add=True)  # the slope is linear in λ
    curve = sympy.Add(*(sympy.powsimp(sympy.factor(part / slope.diff(snr))) for part in parts))
    (variance,) = sympy.solve(curve.diff(overlap), deltap)
    spinodals = sympy.Tuple(
        sympy.powsimp(sympy.factor(variance)),
        sympy.factor(sympy.powsimp(curve.subs(deltap, sympy.factor(variance)), deep=True)),
    )
    (tip,) = sympy.solve(sympy.simplify(spinodals[0].diff(overlap) / spinodals[0]), overlap)
    return Inference(
        scalar_channel=channel,
        potential=potential,
        state_evolution=estimate.subs(conjugate, field),
        free_entropy=phi,
        fixed_points=Eq(snr, curve),
        spinodals=spinodals,
        critical_point=sympy.Tuple(tip, *(sympy.factor(part.subs(overlap, tip)) for part in spinodals)),
    )
