"""The equations in the form that the collocation solves: S is C, G is R, the multiplier is μ, and z is ln|m|."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from theory.dmft import equations
from theory.dmft.collocation.dual import Dual, Value, chained, value_of
from theory.dmft.collocation.plane import CAUSAL, SYMMETRIC
from theory.dmft.collocation.strip import Integrals, Strip, Unknowns
from theory.dmft.equations import Memory, Point
from theory.dmft.history import History
from theory.dmft.protocol import Protocol
from theory.model import Model, polynomial
from theory.runtime.checks import FloatArray


@dataclass(frozen=True)
class Polynomial:
    """Σ terms[k] x^k, for coefficients that may vary from node to node."""

    terms: Mapping[int, Any]

    def __call__(self, x: Value, derivative: int = 0) -> Value:
        value = polynomial(self.terms, value_of(x), derivative)
        return chained(value, [(x, self(x.value, derivative + 1))]) if isinstance(x, Dual) else value


class Dynamics:
    """The equations on one strip, given the ``controls`` of all strips as [strip, control, time node].

    ``sign`` is that of m. With 0, z follows an infinitesimal overlap, which does not act back. Unless ``moves_z``, z
    is held where it is.
    """

    at: Point

    def __init__(
        self, model: Model, protocol: Protocol, strip: Strip, controls: FloatArray, *, sign: float, moves_z: bool
    ) -> None:
        self.model, self.strip, self.sign, self.moves_z = model, strip, sign, moves_z
        weighted = list(enumerate(protocol.weights, start=1))
        now = {k: controls[-1, n, :, None] for n, k in weighted}
        # A node on a jump belongs to the cell, and so to the weights, after it.
        self.then = {k: strip.plane.read(controls[:, n], strip.at.past, "right") for n, k in weighted}
        self.given = self._loss(now)
        self.given |= {"temperature": controls[-1, 0, :, None], "start_beta": protocol.start_beta}
        self.given["batches"] = protocol.batch_factor(strip.at.lag)

    def _loss(self, now: Mapping[int, FloatArray]) -> dict[str, Any]:
        Q: dict[int, Any] = {k: a * now.get(k, 1) * self.then.get(k, 1) for k, a in self.model.Q_terms.items()}
        P = {k: b * now.get(k, 1) for k, b in self.model.P_terms.items()}
        return {
            "Q": Polynomial(Q),
            "Q_start": Polynomial({k: a[:, -1:] if k in self.then else a for k, a in Q.items()}),
            "P": Polynomial(P),
            "pull": Polynomial({k - 2: k * b for k, b in P.items() if k > 1}),
        }

    def _overlaps(self, z: Value, z_past: Value) -> tuple[Value, Value]:
        return self.sign * np.exp(z), self.sign * np.exp(z_past)

    def _point(self, unknowns: Unknowns) -> Point:
        S, G, z, z_past, S_start, S_past_start = unknowns
        m, m_past = self._overlaps(z, z_past) if self.sign else (0.0, 0.0)
        return Point(self.strip.t[:, None], self.strip.at.lag, S, G, m, m_past, S_start, S_past_start, **self.given)

    def solved(self) -> Point:
        """The strip's present values, as plain arrays."""
        return self._point(Unknowns(*map(value_of, self.strip.unknowns())))

    def energy(self) -> FloatArray:
        at = self.solved()._replace(**self._loss({}))
        return np.asarray(equations.energy(at, self.strip.against_causal(equations.energy_kernel(at))[:, None])[:, 0])

    def take(self, unknowns: Unknowns) -> None:
        self.at = self._point(unknowns)

    def kernels(self) -> tuple[Value, Value]:
        return equations.memory_kernel(self.at), equations.noise_kernel(self.at)

    def multiplier(self, integrals: Integrals) -> Value:
        return equations.multiplier(self.at, Memory(*integrals))

    def symmetric(self, multiplier: Dual, integrals: Integrals) -> Value:
        return equations.drift_of_C(self.at, multiplier, Memory(*integrals))

    def causal(self, multiplier: Dual, integrals: Integrals) -> Value:
        return equations.drift_of_R(self.at, multiplier, Memory(*integrals))

    def amplitude(self, multiplier: Dual, integrals: Integrals) -> Value | None:
        return equations.drift_of_log_m(self.at, multiplier, Memory(*integrals)) if self.moves_z else None


def products(
    model: Model, protocol: Protocol, history: History, lag: FloatArray, past: FloatArray, fields: Sequence[FloatArray]
) -> Iterator[tuple[FloatArray, int]]:
    """What else is interpolated in t′, given the ``fields`` of each plane; each with the field whose size it has.

    Those are the kernels of each order, whose weights at t may yet change, and what a fall of m would make of R.
    """
    weights = {k: history.plane.read(history.controls[:, n], past, "right") for n, k in enumerate(protocol.weights, 1)}
    blank = Point._make([None] * len(Point._fields))._replace(t=past + lag, lag=lag, batches=protocol.batch_factor(lag))
    for k in model.Q_terms:
        w = weights[k] / (history.controls[:, 1 + list(weights).index(k)].max() or 1) if k in weights else 1.0
        at = blank._replace(C=fields[SYMMETRIC], R=fields[CAUSAL], Q=Polynomial({k: w / k / np.max(blank.batches)}))
        yield equations.noise_kernel(at), SYMMETRIC
        for field in range(CAUSAL, 2 * len(history.pasts), 2):
            yield equations.memory_kernel(at._replace(R=fields[field])) / (k - 1), field
    if history.has_overlap and not history.motion:
        z = history.z_at(past)
        yield np.ones(past.shape), SYMMETRIC
        yield fields[CAUSAL] * np.exp(z - z.max(axis=-1, keepdims=True)), CAUSAL


class ScaledResponse:
    """The equation of W(t, t′) = R(t, t′) m(t′)/m(t), given C, m and μ on the same strip. See `overlap`.

    W obeys the equation of R, less the growth rate of m. Here G is W, and S stays 1, which makes the multiplier the
    integral of the scaled kernel: the memory in the equation of ln|m|.
    """

    def __init__(self, solved: Point, mu: FloatArray, micro: float) -> None:
        self.at, self.mu, self.micro = solved, mu[:, None], micro

    def growth(self, Sigma_m: Value) -> Value:
        return equations.drift_of_log_m(self.at, self.mu, Memory(None, None, None, Sigma_m))

    def take(self, unknowns: Unknowns) -> None:
        self.at, self.one = self.at._replace(R=unknowns.G), unknowns.S

    def kernels(self) -> tuple[Value, Value]:
        return equations.memory_kernel(self.at), 0.0

    def multiplier(self, integrals: Integrals) -> Value:
        return integrals.A_S + integrals.B_G

    def symmetric(self, multiplier: Dual, integrals: Integrals) -> Value:
        """The last term keeps errors of quadrature from adding up over a long strip."""
        return -multiplier * self.one + integrals.A_S + integrals.B_G + (1 - self.one) / self.micro

    def causal(self, multiplier: Dual, integrals: Integrals) -> Value:
        return equations.drift_of_R(self.at, self.mu, Memory(*integrals)) - self.growth(multiplier) * self.at.R

    def amplitude(self, multiplier: Dual, integrals: Integrals) -> None:
        return None
