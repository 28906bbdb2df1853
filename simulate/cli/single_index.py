"""From the flags of ``python -m simulate descend`` to a single-index model."""

from argparse import Namespace

import numpy as np

from theory.optimizer import Optimizer
from theory.single_index.model import PhaseRetrieval, SingleIndex, functions_of
lazy from theory.single_index.process import checked_samples

RAREST = 5.0  # the distance from the origin, in (h, z), of the rarest among some millions of samples


def model_asked_for(arguments: Namespace) -> SingleIndex | None:
    """None if the flags ask for a model with Q and P."""

    def given(*names: str) -> list[str]:
        return [name for name in names if getattr(arguments, name) is not None]

    if arguments.alpha is None:
        for name in given("a0", "loss", "label", "samples"):
            raise ValueError(f"--{name} needs --alpha, the number of samples per dimension.")
        return None
    for name in given("p", "snr", "delta2", "deltap", "mixture", "signal"):
        raise ValueError(f"--{name} and --alpha belong to different models; give one of them.")
    if arguments.samples is not None:
        checked_samples(arguments.samples)
    if arguments.loss is None:
        if arguments.label is not None:
            raise ValueError("--label needs --loss; phase retrieval has the label z.")
        return PhaseRetrieval(arguments.alpha, a0=arguments.a0)
    if arguments.a0 is not None:
        raise ValueError("--a0 belongs to phase retrieval's own loss, so --loss would ignore it.")
    return SingleIndex(arguments.alpha, **{name: getattr(arguments, name) for name in given("loss", "label")})


def safe_step(model: SingleIndex) -> float:
    """The usual default, or 1 over the curvature of a random start: that of its stiffest sample, on top of the bulk."""
    loss, (h, z) = functions_of(model), np.meshgrid(*2 * [np.linspace(-RAREST, RAREST, 200)])
    curvature, radii = abs(loss.curvature(h, loss.label(z))), np.hypot(h, z)
    stiffest = curvature[radii < RAREST].max() + 2 * model.alpha * np.average(
        curvature, weights=np.exp(-(radii**2) / 2)
    )
    return float(f"{1 / max(stiffest, 1 / Optimizer().step_at(0)):.1g}")
