"""The changes of shape at the boundaries between phases, where the new feature is too small for any grid."""

from collections.abc import Iterator

import numpy as np

from theory.equilibrium.certificate import Certificate, concave_along
from theory.equilibrium.parisi import Problem, Shape
from theory.runtime.roots import root


def _replaced(shape: Shape, first: int, last: int, q: list[float], continuous: list[bool]) -> Shape:
    """With other points and links from one point to another. Two continuous links that meet become one."""
    q = [*shape.q[:first], *q, *shape.q[last + 1 :]]
    continuous = [*shape.continuous[:first], *continuous, *shape.continuous[last:]]
    for n in reversed(range(1, len(continuous))):
        if continuous[n - 1] and continuous[n]:
            del q[n], continuous[n]
    return Shape(q, continuous)


def shrunk(shape: Shape, n: int) -> Shape:
    """A link becomes a point."""
    return _replaced(shape, n, n + 1, [(shape.q[n] + shape.q[n + 1]) / 2], [])


def without(shape: Shape, n: int) -> Shape:
    """A point loses its weight."""
    if n == 0:
        return Shape(shape.q[1:], shape.continuous[1:])
    if n == len(shape.q) - 1:
        return Shape(shape.q[:-1], shape.continuous[:-1])
    return _replaced(shape, n - 1, n + 1, [shape.q[n - 1], shape.q[n + 1]], [False])


def renamed(problem: Problem, shape: Shape, n: int) -> Shape:
    """A step becomes continuous, or a continuous link gets a step over a stretch where 1/√Q″ is convex."""
    low, high = shape.q[n : n + 2]
    q, concave = concave_along(problem.Q, low, high)
    turns = [root(problem.Q.concavity, q[k], q[k + 1]) for k in np.flatnonzero(np.diff(concave))]
    if not turns:
        return _replaced(shape, n, n + 1, [low, high], [bool(concave[0])])
    # The shares are those of a short step, which is the best straight fit to a cubic or a quartic.
    if not concave[0]:
        points, links = [low, turns[0] + (turns[0] - low) * 2 / 3, high], [False, True]
    elif not concave[-1]:
        points, links = [low, turns[-1] - (high - turns[-1]) * 2 / 3, high], [True, False]
    else:
        reach = (turns[1] - turns[0]) * 0.58
        points, links = [low, turns[0] - reach, turns[1] + reach, high], [True, False, True]
    return _replaced(shape, n, n + 1, points, links)


def enriched(problem: Problem, shape: Shape, proof: Certificate) -> Iterator[Shape]:
    """An unstable point splits, or else a well of g becomes a point."""
    q, continuous = shape
    if proof.unstable:
        n = proof.unstable[0]
        well = min(proof.wells, key=lambda x: abs(x - q[n]), default=q[n])
        reach = max(abs(well - q[n]), 1e-4 * (q[n] or 1)) / 2
        pair = [max(q[n] - reach, problem.floor), min(q[n] + reach, 1.0)]
        yield _replaced(shape, n, n, pair, [bool(problem.Q.concavity(q[n]) >= 0)])
    elif proof.wells:
        n = sum(x < proof.wells[0] for x in q)
        yield Shape([*q[:n], proof.wells[0], *q[n:]], [*continuous[:n], False, *continuous[n:]])
