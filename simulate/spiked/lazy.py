"""A landscape that is drawn only along the directions that a run visits."""

import math
from itertools import pairwise

import numpy as np

from simulate.spiked.basis import Basis
from simulate.spiked.cubic import CubicAlongPath
from simulate.spiked.lazy_sizes import ROUNDING, TWINS, LazySize, most_directions, require_room
from simulate.spiked.spaces import Space
from simulate.tensor import Index, PackedTensor, slab_starts, weigh
from theory.model import Model, orders
from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.jit import lanes

WORTH = 0.6  # of the tolerance: a new part this large is added at once, since looking again costs about as much
CUBIC_FROM = 80  # directions; with fewer, the whole tensor is as quick as the Hessians of CubicAlongPath
CUBIC_SHARE = 0.1  # of the tolerance, for their error, which always has the same sign
GROWTH = 1.25  # of the room for directions, in a run that outgrows it; that doubles the memory of a cubic


class LazySpace(Space):
    """Draws the noise only along the directions that the run visits. That is exact in law, at any N.

    The noise is invariant under rotations, so it may be drawn in the basis that the run discovers. The force's part
    outside the known directions is GᵀΦ(y), where Φ(y) are the features of y and G is a standard normal matrix that has
    been conditioned to vanish on all earlier features. The part ψ of Φ that is new picks out one new direction, of
    length χ_{N−d}. G's column along it is that length times ψ, plus fresh noise orthogonal to every feature so far.

    With a tolerance, which needs a run without noise, that force is left out while |ψ| is below this share of |Φ|. The
    landscape keeps its exact law, and so the energy is always that of the point reached.
    """

    signal: FloatArray

    def __init__(self, model: Model, N: int, rng: np.random.Generator, optimizer: Optimizer, size: LazySize) -> None:
        self.model, self.N, self.rng, self.noise_at, self.noise = model, N, rng, optimizer.noise_at, 0.0
        self.queries, self.tolerance = size.queries, size.tolerance * TWINS if size.twins else size.tolerance
        self.smooth = size.tolerance > 0 and not size.twins  # the points follow one another along a smooth path
        most = min(N, size.queries + 3, most_directions(*model.Q_terms))
        self.signal, self.random, self.probe = math.sqrt(N) * np.eye(3, most)
        self.d, self.step, self.kick, self.ones = 0, -1, np.zeros(most), np.ones(most)
        # Features have a block for each order, and in an exact run one with a slot for each step's thermal noise.
        self.lengths = lanes.WIDTH * np.array([slab_starts(k - 1, most, lanes.WIDTH) for k in model.Q_terms])
        self.basis, self.tensors = Basis(len(model.Q_terms) + 1, most), list[PackedTensor]()
        self.known = np.empty(0), list[FloatArray]()
        self.added_at = self.looked_at = np.zeros(most)
        self.reach = 0.0  # how far from looked_at the new part should stay below the tolerance
        self._reserve(size.directions)
        for _ in range(3):
            self._add_direction(self._normals())

    def force(self, t: int, y: FloatArray) -> FloatArray:
        if t != self.step and not self.tolerance:
            self.step, self.noise = t, self.noise_at(t)
            self.kick[: self.d] = self.noise * self.rng.standard_normal(self.d)
        if self.d < self.N and not (self.smooth and self._distance(y, self.looked_at) < self.reach):
            self._explore(y)
        F = self.kick.copy()
        F[: self.d] += sum(self._gradients(y))
        m = self.overlap(y)
        F[0] += self.signal[0] * sum(k * b * m ** (k - 1) for k, b in self.model.P_terms.items())
        return F

    def overlap(self, x: FloatArray) -> float:
        return float(x[0]) / math.sqrt(self.N)

    def depths(self, x: FloatArray) -> dict[int, float]:
        m, gradients = self.overlap(x), zip(self.model.Q_terms, self._gradients(x), strict=True)
        noise = {k: self.dot(x[: self.d], gradient) / k for k, gradient in gradients}
        return {k: noise.get(k, 0.0) + self.model.P_terms.get(k, 0.0) * m**k for k in orders(self.model)}

    def _gradients(self, x: FloatArray) -> list[FloatArray]:
        if x is not self.known[0]:
            quick = self.cubic if self.d >= CUBIC_FROM else None
            parts = [quick if quick and tensor.order == 3 else tensor for tensor in self.tensors]
            self.known = x, [part.gradient(x[: self.d]) for part in parts]
        return self.known[1]

    def _explore(self, y: FloatArray) -> None:
        features, starts = self._features(y / math.sqrt(self.N)), self._starts()
        for (k, a), (first, last) in zip(self.model.Q_terms.items(), pairwise(starts), strict=False):
            features[first:last] *= math.sqrt(k * a)
        if self.noise:
            features[-1] = self.noise
        whole, left = math.sqrt(features @ features), self.basis.project_out(features[None], starts)
        if not left > ROUNDING * whole or (self.tolerance and not self._matters(y, features / whole)):
            return
        new, column = both = np.array([features, self._normals()])
        # Twice is enough to make the new part orthogonal, and once is if little cancels.
        self.basis.project_out(both if left < 0.1 * whole else both[1:], starts)
        new /= math.sqrt(new @ new)
        if self.d == self.tensors[0].size:
            self._grow()
        self.basis.append(new, starts)
        self._add_direction(column + (math.sqrt(self.rng.chisquare(self.N - self.d)) - column @ new) * new)

    def _matters(self, y: FloatArray, new: FloatArray) -> bool:
        """Whether to add this new part of the features. It grows with the distance, which says when to look again.

        Its entries along the signal decide how fast m grows, however small that is. So they count relative to m.
        """
        of_signal = new[self._features(np.append(0.0, self.ones[1:])) == 0]
        size = max(new @ new, of_signal @ of_signal * self._weight_of_signal(y))
        share, distance = math.sqrt(size) / self.tolerance, self._distance(y, self.added_at)
        self.looked_at = y
        if share < WORTH:
            self.reach = distance * min(1 / share - 1, 1)
            return False
        self.added_at, self.reach = y, distance * min(WORTH / share**2, 1) * (self.basis.rank > 0)
        return True

    def _distance(self, u: FloatArray, v: FloatArray) -> float:
        apart = u - v
        return math.sqrt(self.dot(apart, apart) + self.overlap(apart) ** 2 * self._weight_of_signal(u))

    def _weight_of_signal(self, y: FloatArray) -> float:
        """1/m², down to the overlap of a random point."""
        return 1 / (self.overlap(y) ** 2 + 1 / self.N)

    def _starts(self) -> Index:
        return np.cumsum([0, *self.lengths[:, self.d], self.step + 1])

    def _features(self, x: FloatArray) -> FloatArray:
        """For each order k, the tensor √n_a ∏ x of order k − 1 on the known directions; then empty slots."""
        starts = self._starts()
        features = np.ones(starts[-1])
        for k, (first, last) in zip(self.model.Q_terms, pairwise(starts), strict=False):
            weigh(features[first:last].reshape(-1, lanes.WIDTH), k - 1, (0, self.d), x, 0.5)
        features[starts[-2] :] = 0
        return features

    def _normals(self) -> FloatArray:
        """Standard normal numbers in the space of the features, with zeros in its padding."""
        used = self._features(self.ones) != 0
        used[self._starts()[-2] :] = True
        return np.asarray(used * self.rng.standard_normal(used.size))

    def _add_direction(self, column: FloatArray) -> None:
        """``column`` holds the entries in which the new index appears once. They open its slab; the rest are fresh."""
        for tensor, (first, last) in zip(self.tensors, pairwise(self._starts()), strict=False):
            k, slab = tensor.order, tensor.slabs(self.d, self.d + 1)
            flat = slab.ravel()
            shared = self.d if k == 2 else last - first  # a vector's padding has room for the new entry
            flat[:shared], flat[shared:] = column[first : first + shared], self.rng.standard_normal(flat.size - shared)
            scale = (self.model.Q_terms[k] * float(self.N)) ** (0.5 / k) / math.sqrt(self.N)
            weigh(slab, k, (self.d, self.d + 1), scale * self.ones, 0.5)
        if self.noise:
            self.kick[self.d] = self.noise * column[-1]
        if self.cubic:
            self.cubic.extend(self.d)
        self.d, self.known = self.d + 1, (np.empty(0), [])

    def _grow(self) -> None:
        """For a run that needs more directions than expected, such as one that oscillates."""
        room = max(min(math.ceil(GROWTH * self.d), self.ones.size), self.d + 1)
        require_room(self.model, room)
        self._reserve(room)

    def _reserve(self, room: int) -> None:
        """Memory that a run never reaches is never touched, and costs nothing."""
        smaller, self.tensors = self.tensors, [PackedTensor(k, room, float) for k in self.model.Q_terms]
        for old, new in zip(smaller, self.tensors, strict=False):
            new.c[: len(old.c)] = old.c
        slots = 0 if self.tolerance else room * self.queries
        self.basis.reserve(int(self.lengths[:, :room].sum()) + slots)
        limit, cubic = CUBIC_SHARE * self.tolerance * self.N, [x for x in self.tensors if x.order == 3]
        self.cubic = CubicAlongPath(cubic[0], limit) if cubic and self.smooth else None
