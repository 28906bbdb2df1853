"""One descent on fresh data, with a step that backs off whenever the loss would rise."""

import math
from typing import Any

import numpy as np

from simulate.single_index.spaces import DenseInputs
from theory.optimizer import Optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.schedules import Tabulated
from theory.runtime.seeds import trial_rng
from theory.single_index.model import PhaseRetrieval
from theory.step_check import moves

DONE = 0.9999  # the |m| at which a run may stop
RECOVERY = 1.02  # of a step that has been halved, at each later step
BLUR = 1e-5  # of the loss at a minimum, by single precision


def end_point(
    model: PhaseRetrieval, N: int, steps: int, step: float, orthogonal: bool, hessian: bool, seed: int, trial: int
) -> dict[str, Any]:
    space = DenseInputs(model, N, trial_rng(seed, trial), Optimizer(step), held=orthogonal)
    w = space.random if orthogonal else space.normal / math.sqrt(space.dot(space.normal, space.normal))
    energy, length = space.observed(w)[0], step
    while steps and abs(space.overlap(w)) <= DONE:
        optimizer = Optimizer(_recovering(length, step, steps))
        for move in moves(model, optimizer, space, w, steps=steps, check_step=False):
            if (ahead := space.observed(move.x)[0]) > energy * (1 + BLUR):
                length = move.step / 2
                break
            w, energy, steps = move.x, ahead, steps - 1
            if abs(space.overlap(w)) > DONE:
                break
    result = {"m": space.overlap(w), "loss": energy / model.alpha, "y": space.samples.labels, "h": space.predictions(w)}
    if hessian:
        eigenvalues, overlaps = space.hessian(w)
        result |= {"eigenvalues": eigenvalues, "lowest_overlap": overlaps[0]}
    return result


def _recovering(length: float, longest: float, steps: int) -> Tabulated:
    shortfall: FloatArray = math.log(length / longest) + math.log(RECOVERY) * np.arange(steps)
    return Tabulated(longest * np.exp(np.minimum(shortfall, 0)))
