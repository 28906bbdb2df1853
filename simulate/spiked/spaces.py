"""What a run needs of a landscape, and the one that holds all its data. In their coordinates, ⟨u, v⟩ = u·v/N."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from copy import copy

import numpy as np
from numpy.typing import NDArray

from simulate.spiked.instance import Instance
from theory.optimizer import Batches, Optimizer, memberships
from theory.runtime.checks import FloatArray
from theory.runtime.jit import lanes


class Space(ABC):
    """Its three vectors have squared length N, and ``random`` is orthogonal to the signal if one is known."""

    N: int
    signal: FloatArray | None
    random: FloatArray
    probe: FloatArray  # the direction in which a response is measured

    def dot(self, u: FloatArray, v: FloatArray) -> float:
        return float(u @ v) / self.N

    def overlap(self, x: FloatArray) -> float:
        return math.nan if self.signal is None else self.dot(x, self.signal)

    @abstractmethod
    def force(self, t: int, y: FloatArray) -> FloatArray:
        """Minus the gradient on the batch of step t, plus its thermal noise. Steps must come in order."""

    def batch_noise(self, y: FloatArray) -> float:
        """⟨g, g⟩, where g is the force on the latest batch minus that on all the data."""
        return 0.0

    @abstractmethod
    def depths(self, x: FloatArray) -> dict[int, float]:
        """−H_k/N on the full data, for each order."""


class DenseSpace(Space):
    def __init__(self, instance: Instance, rng: np.random.Generator, optimizer: Optimizer, threads: int) -> None:
        self.instance, self.rng, self.threads, self.field = instance, rng, threads, instance.field
        self.noise_at, self.batches = optimizer.noise_at, optimizer.batches
        self.N = N = instance.N
        self.signal = None if instance.signal is None else instance.signal * math.sqrt(N)
        random, self.probe = rng.standard_normal(N), rng.choice(np.array([-1.0, 1.0]), N)
        if self.signal is not None:
            random -= self.dot(random, self.signal) * self.signal
        self.random = random / math.sqrt(self.dot(random, random))
        self.step, self.kick, self.known = -1, np.zeros(N), (np.empty(0), dict[int, FloatArray]())
        self.seen, self.members = list(map(copy, instance.tensors)), list[Iterator[NDArray[np.bool_]]]()

    def _full_forces(self, x: FloatArray) -> dict[int, FloatArray]:
        if x is not self.known[0]:
            forces = {tensor.order: tensor.gradient(x, self.threads) for tensor in self.instance.tensors}
            self.known = x, {1: self.field} | forces
        return self.known[1]

    def depths(self, x: FloatArray) -> dict[int, float]:
        return {k: self.dot(x, force) / k for k, force in self._full_forces(x).items()}

    def force(self, t: int, y: FloatArray) -> FloatArray:
        if t != self.step:
            self.step, self.kick = t, self.noise_at(t) * self.rng.standard_normal(self.N)
            if self.batches:
                self._draw_batch(t, self.batches)
        if not self.batches:
            return np.asarray(self.kick + sum(self._full_forces(y).values()))
        on_batch = sum(tensor.gradient(y, self.threads) for tensor in self.seen) / self.batches.fraction
        return np.asarray(self.kick + self.field + on_batch)

    def batch_noise(self, y: FloatArray) -> float:
        departure = self.force(self.step, y) - self.kick - sum(self._full_forces(y).values())
        return self.dot(departure, departure)

    def _draw_batch(self, t: int, batches: Batches) -> None:
        for n, (full, seen) in enumerate(zip(self.instance.tensors, self.seen, strict=True)):
            if not t:
                seen.c = lanes.table(len(full.c), full.c.dtype)
                self.members.append(memberships(batches, full.c.shape, self.rng))
            np.multiply(full.c, next(self.members[n]), out=seen.c)
