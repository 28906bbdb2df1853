"""From the replica-symmetric free entropy to state evolution, the spinodals and their critical point."""

from dataclasses import dataclass
from functools import cache

import sympy
from sympy import Eq, log, sqrt

from theory.symbolic.notation import SPIKED, Derivation, Expr, Q, delta2, deltap, overlap, snr, specialised

conjugate = sympy.Symbol("mhat", positive=True)


@dataclass(frozen=True, repr=False)
class Inference(Derivation):
    """The first four steps hold for any P = Q, and the rest for the spiked model with λ = 1/Δ₂."""

    scalar_channel: Expr  # the free entropy of one normal variable seen at the signal-to-noise ratio m̂
    potential: Expr  # in m and m̂
    state_evolution: Expr  # the next m
    free_entropy: Expr  # Φ(m)
    fixed_points: Expr  # other than m = 0
    spinodals: Expr  # (Δₚ, λ), as m runs from 0 to 1
    critical_point: Expr  # (m, Δₚ, λ) where the two spinodals meet


@cache
def inference() -> Inference:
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
