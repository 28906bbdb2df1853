"""The lowest energies of the noise, which are also those of the equator m = 0."""

from functools import lru_cache

from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Problem
from theory.equilibrium.solver import optimum
from theory.model import Model


@lru_cache(maxsize=256)  # `complexity` asks at every call
def ground_state(model: Model) -> float:
    """The least energy, at any level of replica symmetry breaking.

    >>> from theory import MixedSpin
    >>> round(ground_state(MixedSpin({3: 0.5, 16: 1 / 32})), 8)  # two steps of breaking
    -1.28760553
    """
    return optimum(Problem(Noise(model.Q_terms), 0.0)).free_energy


def algorithmic_energy(model: Model) -> float:
    """−∫₀¹√Q″, below which no descent and no Langevin dynamics gets at m = 0 in a time of order 1.

    It is the same problem without its constraint, so it lies at or above the ground state.
    """
    return -Noise(model.Q_terms).marginal_integral(0.0, 1.0)
