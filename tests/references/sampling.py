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
