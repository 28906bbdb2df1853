"""The closed-form solution of gradient flow for P = Q = λq²/2, where the force is linear."""

import numpy as np
from scipy.special import ive, logsumexp


def log_bulk(snr, t):
    """ln ∫ρ(x) e^(xt) dx for the semicircle law ρ on [−2√λ, 2√λ]."""
    x = 2 * np.sqrt(snr) * np.maximum(t, 1e-100)
    return np.log(2 * ive(1, x) / x) + x


def log_spike(snr, t, moment=0):
    """ln S(t), the same average over the spectrum as the signal sees it: a tilted bulk and an outlier at 1 + λ.

    With moment=1 each eigenvalue also counts in proportion to its height above the lower edge of the bulk.
    """
    angle = np.pi * np.arange(1, 400) / 400
    x = np.append(2 * np.sqrt(snr) * np.cos(angle), 1 + snr)
    weight = np.append(2 * np.sin(angle) ** 2 / 400 / (1 + snr - x[:-1]), 1 - 1 / snr)
    return logsumexp(np.multiply.outer(t, x), b=weight * (x + 2 * np.sqrt(snr)) ** moment, axis=-1)


def log_norm(snr, m0, t):
    if not m0:
        return log_bulk(snr, t)
    return np.logaddexp(2 * np.log(abs(m0)) + log_spike(snr, t), np.log1p(-(m0**2)) + log_bulk(snr, t))


def log_m(snr, m0, t):
    return np.log(abs(m0)) + log_spike(snr, t) - log_norm(snr, m0, 2 * t) / 2


def mu(snr, m0, t):
    """The mean eigenvalue in the state; the energy is −μ/2."""
    edge, x = 2 * np.sqrt(snr), 4 * np.sqrt(snr) * np.maximum(t, 1e-100)
    bulk = edge * ive(2, x) / ive(1, x)
    if not m0:
        return bulk
    spike = np.exp(log_spike(snr, 2 * t, moment=1) - log_spike(snr, 2 * t)) - edge
    return bulk + (spike - bulk) * np.exp(2 * np.log(abs(m0)) + log_spike(snr, 2 * t) - log_norm(snr, m0, 2 * t))


def C(snr, m0, t, s):
    return np.exp(log_norm(snr, m0, t + s) - (log_norm(snr, m0, 2 * t) + log_norm(snr, m0, 2 * s)) / 2)


def R(snr, m0, t, s):
    return np.exp(log_bulk(snr, t - s) + (log_norm(snr, m0, 2 * s) - log_norm(snr, m0, 2 * t)) / 2)
