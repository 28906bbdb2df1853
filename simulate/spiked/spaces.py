"""The two ways to hold a landscape during a run. Both give forces in coordinates in which ⟨u, v⟩ = u·v/N."""

import math
from abc import ABC, abstractmethod
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulate.spiked.instance import Instance
from simulate.tensor import PackedTensor, slab_starts, storage, weigh
from theory.model import Model, orders, polynomial
from theory.optimizer import Batches, Optimizer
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
        self.seen, self.states = list(map(copy, instance.tensors)), list[NDArray[Any]]()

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
        """An entry's state is the part that it belongs to, or else whether it is in the batch."""
        in_parts = batches.kind in ("cyclic", "reshuffled")
        for n, (full, seen) in enumerate(zip(self.instance.tensors, self.seen, strict=True)):
            if not t:
                seen.c = lanes.table(len(full.c), full.c.dtype)
                self.states.append(np.zeros(full.c.shape, np.uint16 if in_parts else bool))
            if not in_parts:
                # One uniform number decides both whether the entry is drawn anew and, if so, how.
                anew = 1 - batches.keep if t and batches.kind == "persistent" else 1.0
                u = self.rng.random(full.c.shape, np.float32)
                self.states[n] = (u < anew * batches.fraction) | ((u >= anew) & self.states[n])
            elif not t or (batches.kind == "reshuffled" and not t % batches.parts):
                self.states[n] = self.rng.integers(batches.parts, size=full.c.shape, dtype=np.uint16)
            np.multiply(full.c, self.states[n] == t % batches.parts if in_parts else self.states[n], out=seen.c)


def lazy_size(model: Model, N: int, queries: int) -> float:
    d = min(N, queries + 3)
    return sum(storage(k, d, float) + (queries + 4) * storage(k - 1, d, float) for k in model.Q_terms)


class LazySpace(Space):
    """Draws the noise only along the directions that the run visits. That is exact in law, at any N.

    The noise is invariant under rotations, so it may be drawn in the basis that the run discovers. The force's part
    outside the known directions is GᵀΦ(y), where Φ(y) are the features of y and G is a standard normal matrix that has
    been conditioned to vanish on all earlier features. The part ψ of Φ that is new picks out one new direction, of
    length χ_{N−d}. G's column along it is that length times ψ, plus fresh noise orthogonal to every feature so far.
    """

    signal: FloatArray

    def __init__(self, model: Model, N: int, rng: np.random.Generator, optimizer: Optimizer, queries: int) -> None:
        self.model, self.N, self.rng, room = model, N, rng, min(N, queries + 3)
        self.noise_at, self.noise = optimizer.noise_at, 0.0
        self.signal, self.random, self.probe = math.sqrt(N) * np.eye(3, room)
        self.tensors = [PackedTensor(k, room, float) for k in model.Q_terms]
        self.starts = [slab_starts(k - 1, room, lanes.WIDTH) for k in model.Q_terms]
        # The orthonormal features so far: a block for each order, and one with a slot for each step's thermal noise.
        self.basis = [np.zeros((room, lanes.WIDTH * starts[-1])) for starts in self.starts] + [
            np.zeros((room, queries))
        ]
        self.d, self.rank, self.step, self.kick, self.ones = 0, 0, -1, np.zeros(room), np.ones(room)
        for _ in range(3):
            self._add_direction(self._normals())

    def _features(self, x: FloatArray, fill: Any) -> list[FloatArray]:
        """For each order k, a tensor of order k − 1 on the known directions: ``fill`` times √n_a ∏ x."""
        blocks = [fill((starts[self.d], lanes.WIDTH)) for starts in self.starts]
        for tensor, block in zip(self.tensors, blocks, strict=True):
            weigh(block, tensor.order - 1, (0, self.d), x, 0.5)
        return [block.ravel() for block in blocks]

    def _normals(self) -> list[FloatArray]:
        """Standard normal numbers in the space of the features, with zeros in its padding."""
        blocks = [(block != 0) * self.rng.standard_normal(block.size) for block in self._features(self.ones, np.ones)]
        return [*blocks, self.rng.standard_normal(self.step + 1)]

    def _project_out(self, blocks: list[FloatArray]) -> float:
        """Remove the parts along the stored features, and return the length that is left."""
        stored = [basis[: self.rank, : block.size] for basis, block in zip(self.basis, blocks, strict=True)]
        overlaps = sum(basis @ block for basis, block in zip(stored, blocks, strict=True))
        for basis, block in zip(stored, blocks, strict=True):
            block -= overlaps @ basis
        return math.sqrt(sum(block @ block for block in blocks))

    def _add_direction(self, column: list[FloatArray]) -> None:
        """``column`` holds the entries in which the new index appears once. They open its slab; the rest are fresh."""
        for tensor, once in zip(self.tensors, column, strict=False):
            k, slab = tensor.order, tensor.slabs(self.d, self.d + 1)
            flat = slab.ravel()
            shared = self.d if k == 2 else once.size  # a vector's padding has room for the new entry
            flat[:shared], flat[shared:] = once[:shared], self.rng.standard_normal(flat.size - shared)
            scale = (self.model.Q_terms[k] * float(self.N)) ** (0.5 / k) / math.sqrt(self.N)
            weigh(slab, k, (self.d, self.d + 1), scale * self.ones, 0.5)
        self.kick[self.d] = self.noise * column[-1][-1] if column[-1].size else 0.0
        self.d += 1

    def force(self, t: int, y: FloatArray) -> FloatArray:
        if t != self.step:
            self.step, self.noise = t, self.noise_at(t)
            self.kick[: self.d] = self.noise * self.rng.standard_normal(self.d)
        if self.d < self.N:
            self._explore(y)
        F = self.kick + self.model.P(self.overlap(y), 1) * self.signal
        F[: self.d] += sum(tensor.gradient(y[: self.d]) for tensor in self.tensors)
        return np.asarray(F)

    def _explore(self, y: FloatArray) -> None:
        blocks = self._features(y / math.sqrt(self.N), np.ones)
        for (k, a), block in zip(self.model.Q_terms.items(), blocks, strict=True):
            block *= math.sqrt(k * a)
        blocks.append(self.noise * np.eye(1, self.step + 1, self.step)[0])
        whole = math.sqrt(sum(block @ block for block in blocks))
        left = self._project_out(blocks)
        if left < 0.1 * whole:  # twice is enough, and once is if little cancels
            left = self._project_out(blocks)
        if left <= 1e-12 * whole:  # a descent that has converged brings nothing new but rounding
            return
        for basis, block in zip(self.basis, blocks, strict=True):
            basis[self.rank, : block.size] = block / left
        self.rank += 1
        column, length = self._normals(), math.sqrt(self.rng.chisquare(self.N - self.d))
        self._project_out(column)
        self._add_direction([z + length / left * block for z, block in zip(column, blocks, strict=True)])

    def depths(self, x: FloatArray) -> dict[int, float]:
        known, m = x[: self.d], self.overlap(x)
        noise = {tensor.order: self.dot(known, tensor.gradient(known)) / tensor.order for tensor in self.tensors}
        return {
            k: noise.get(k, 0.0) + float(polynomial({k: self.model.P_terms.get(k, 0)}, m)) for k in orders(self.model)
        }
