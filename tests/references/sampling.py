"""Random models, and random points of a run's two-time plane."""

import numpy as np

import theory


def random_run(seed):
    """Keywords of solve_dmft from the box p 3 to 8, Δₚ 0.05 to 20, 1/Δ₂ 0.2 to 20, T 0 to 3, |m0| 1e-300 to 0.9."""
    rng = np.random.default_rng(seed)

    def spread(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    model = theory.SpikedMatrixTensor.from_snr(int(rng.integers(3, 9)), snr=spread(0.2, 20), deltap=spread(0.05, 20))
    temperature = rng.uniform(0, 3) if rng.random() > 0.25 else 0.0
    return {"model": model, "temperature": temperature, "m0": rng.choice([-1, 1]) * np.exp(-spread(0.1054, 690))}


def plane_points(run, count=3000):
    """Times t ≥ s that crowd wherever the strips do, and towards the diagonal."""
    rng, ends = np.random.default_rng(0), np.append(0, run.t)
    place = rng.uniform(0, run.t.size, count)
    t, s = (np.interp(x, range(ends.size), ends) for x in (place, place * rng.random(count)))
    return t, np.where(rng.random(count) < 0.3, t - s, s)


def largest_gap(run, other):
    """Between two runs over the whole plane: of m, μ, the energy, C and R, and of ln|m| in units of its size."""
    t, s = plane_points(run)
    gaps = [getattr(run, name)(t) - getattr(other, name)(t) for name in ("m", "mu", "energy")]
    gaps += [run.C(t, s) - other.C(t, s), run.R(t, s) - other.R(t, s)]
    t = t[(run.m(t) != 0) & (other.m(t) != 0)]
    gaps.append((run.log_m(t) - other.log_m(t)) / np.maximum(abs(other.log_m(t)), 1))
    return max(abs(gap).max(initial=0) for gap in gaps)
