"""The DMFT equations by Euler steps on a uniform grid. It costs t³, and shares no code with the solver."""

import numpy as np
from numpy.polynomial import Polynomial


def _polynomial(terms):
    return Polynomial([terms.get(k, 0.0) for k in range(max(terms, default=0) + 1)])


def euler(Q_terms, P_terms, temperature, m0, t_max, steps):
    """m, μ, the energy, C(t, 0), C(t, t/2), R(t, t/2) and χ(t, 0) at t_max, to first order in the step."""
    Q, P, h = _polynomial(Q_terms), _polynomial(P_terms), t_max / steps
    dQ, d2Q, dP = Q.deriv(), Q.deriv(2), P.deriv()
    C, R, m = np.eye(steps + 1), np.zeros((steps + 1, steps + 1)), np.full(steps + 1, float(m0))
    for n in range(steps + 1):
        now = slice(0, n + 1)
        Sigma, D = h * R[n, now] * d2Q(C[n, now]), h * dQ(C[n, now])
        mu = temperature + dP(m[n]) * m[n] + Sigma @ C[n, now] + D @ R[n, now]
        if n == steps:
            break
        force = -mu * C[n, now] + dP(m[n]) * m[now] + Sigma @ C[now, now] + R[now, now] @ D
        C[n + 1, now] = C[now, n + 1] = C[n, now] + h * force
        R[n + 1, now] = R[n, now] + h * (-mu * R[n, now] + Sigma @ R[now, now])
        R[n + 1, n] = 1
        m[n + 1] = m[n] + h * (-mu * m[n] + dP(m[n]) + Sigma @ m[now])
    energy = -P(m[-1]) - D @ R[-1]
    return np.array([m[-1], mu, energy, C[-1, 0], C[-1, steps // 2], R[-1, steps // 2], h * R[-1].sum()])


def extrapolated(Q_terms, P_terms, temperature, m0, t_max, steps=(60, 90, 130, 200, 300, 440)):
    """The same at zero step, from a polynomial in the step."""
    values = [euler(Q_terms, P_terms, temperature, m0, t_max, n) for n in steps]
    return np.polynomial.polynomial.polyfit(steps[0] / np.array(steps), values, len(steps) - 1)[0]
