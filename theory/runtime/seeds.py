"""Random streams. A trial owns its own, so trial 731 is the same alone, in a sweep and on any number of workers."""

import secrets
from typing import Any

import numpy as np

from theory.runtime import checks

LARGEST_SEED = 10**4000  # Python writes no integer of over 4,300 digits to a file


def checked_seed(seed: Any, store: Any) -> int:
    """The seed, or a fresh one for None, which the result then records."""
    if seed is None and store is not None:
        raise ValueError("store needs a seed, such as seed=0: a call that draws its own could never be resumed.")
    return secrets.randbits(63) if seed is None else checks.integer("seed", seed, least=0, most=LARGEST_SEED)


def trial_rng(seed: int, trial: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(trial,)))
