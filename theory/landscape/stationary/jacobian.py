"""The derivatives of the stationary equations. A name with d in front has a column for each unknown."""

from typing import Any

import numpy as np

from theory.landscape.stationary.equations import Evaluation
from theory.runtime.checks import FloatArray


def jacobian(state: Evaluation) -> FloatArray:
    """It leaves out a term in proportion to what the basis misses."""
    equations, x, n = state.equations, state.x, state.equations.basis.size
    rule, basis, (w, drop), batches = equations.rule, equations.basis, equations.cutoff, equations.batches
    unit, curvature = np.eye(2 * n + 3), rule.Q(state.c, 2)
    dg, dfall, (dfloor, dmultiplier, ddecay) = unit[:n], unit[n : 2 * n], unit[2 * n :]

    def through_c(weights: FloatArray) -> FloatArray:
        """From derivatives by each value of c."""
        columns = np.zeros((len(weights), 2 * n + 3))
        columns[:, n : 2 * n], columns[:, 2 * n] = weights @ basis.values, weights.sum(axis=1)
        return columns

    to_sigma = np.vstack([basis.fit, equations.sums[1]]) * (w + batches)
    dsigma = through_c(to_sigma * (rule.Q(state.c, 3) * state.g))
    dsigma[:, :n] = (to_sigma * curvature) @ basis.values
    dsigma, dmoment = dsigma[:-1], dsigma[-1]
    from_above = basis.fit * w - equations.later * drop
    dD = through_c((from_above + basis.fit * batches) * curvature)
    dD[:, 2 * n] -= from_above.sum(axis=1) * rule.Q(x.floor, 2)

    def through_s(weights: Any, slope: Any) -> FloatArray:
        """From derivatives by a gathered quantity at each ω; the real part."""
        by_real, by_imaginary, by_decay = ((weights * row).real for row in slope)
        columns = -(by_real @ basis.transform.real + by_imaginary @ basis.transform.imag) @ dsigma
        columns[..., -2] += by_real.sum(axis=-1)
        columns[..., -1] += by_decay.sum(axis=-1)
        return np.asarray(columns)

    (wanted, _, of_x, outward), slopes = state.gathered, equations.sampling.slopes(state.s, x.decay)
    dspectrum = (basis.inverse.real * state.power) @ basis.spectrum @ dD
    if rule.parts == 1:
        dmissed = dg - through_s(basis.inverse * (state.response / wanted) ** 2, slopes.response)
        dspectrum[:, :n] += (basis.inverse.real * 2 * state.noise) @ (basis.transform.T * state.response.conj()).real.T
        dfriction = dmoment + (rule.friction(1) - rule.friction(0)) * ddecay
        dtheta = (basis.total @ dD - dD[0] / 2 - state.theta * dfriction) / state.friction
        cut = equations.sums[0] * drop
        dfrozen = through_c((cut * curvature)[None])[0] + (1 - cut.sum()) * rule.Q(x.floor, 2) * dfloor
        gap, chi = x.floor - state.plateau.q, state.plateau.chi  # q is at a minimum, so its own change does not count
        dchi = basis.total @ dg
        dlog_chi = (dchi + (dfloor - gap * dtheta / state.theta) / state.theta) / chi
        dclosure = dfrozen - (dfloor - gap * (dchi / state.chi + dlog_chi)) / (state.chi * chi)
    else:
        dmissed, dclosure = dg - through_s(basis.inverse, slopes.response), dfloor
        dspectrum += through_s(basis.inverse.real * state.noise, slopes.power)

    def dmean(weight: FloatArray, slope: FloatArray) -> Any:
        return (basis.mean * weight) @ basis.spectrum @ dfall + through_s(basis.mean * state.spectrum, slope)

    dlength = dfloor + dmean(of_x, slopes.of_x)
    dsphere = {
        "tangent": (dlength, x.decay * dfloor + x.floor * ddecay + dmean(outward, slopes.outward)),
        "plain": (dlength, dmultiplier),
        "soft": (dmultiplier - rule.stiffness * (dfloor + dfall[0]), ddecay),
    }[rule.constraint]
    return np.vstack([dmissed, dfall - dspectrum, dclosure, *dsphere])
