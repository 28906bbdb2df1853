"""An optimizer at N = ∞, on a model of either kind."""

from typing import Any, overload

from theory.model import Model
from theory.optimizer import Optimizer
from theory.runtime.io.files import PathLike
from theory.single_index.model import SingleIndex
lazy from theory.dmft.discrete import solve as closed
lazy from theory.dmft.discrete.solution import DiscreteSolution, LongSolution
lazy from theory.single_index import process


@overload
def solve_discrete(model: Model, optimizer: Optimizer, **settings: Any) -> DiscreteSolution | LongSolution: ...
@overload
def solve_discrete(model: SingleIndex, optimizer: Optimizer, **settings: Any) -> process.SampledSolution: ...
def solve_discrete(  # type: ignore[misc]
    model: Model | SingleIndex,
    optimizer: Optimizer,
    *,
    m0: float = 0.0,
    steps: int,
    check_step: bool = True,
    tol: float | None = None,
    checkpoint: PathLike | None = None,
    samples: int | None = None,
    seed: int | None = None,
    n_jobs: int = 1,
    store: PathLike | None = None,
    progress: bool = False,
) -> DiscreteSolution | LongSolution | process.SampledSolution:
    """Run an optimizer at N = ∞, at any step size and from a start that knows nothing of the noise.

    It follows the rule of `Optimizer`. Let G_ts be the response of y_t to the noise ξ_s. A model with Q and P closes
    on the overlaps, with K from `Batches.kernel`::

        F_t = P′(⟨y_t, x*⟩) x* + ξ_t + Σ_{s<t} K_ts Q″(⟨y_t, y_s⟩) G_ts y_s
        ⟨ξ_t, ξ_s⟩ = K_ts Q′(⟨y_t, y_s⟩) + (2T_t/η_t) δ_ts

    A single-index model needs means over samples of an effective process, which one pass solves. With the batch
    weight w_t, and (z, u_0, u_1, …) Gaussian with the covariances of (x*, y_0, y_1, …)::

        h_t = u_t − Σ_{s<t} G_ts r_s,        r_t = w_t ℓ′(h_t, label(z))
        F_t = ξ_t − α E[∂r_t/∂z] x* − α Σ_{s≤t} E[∂r_t/∂u_s] y_s
        ⟨ξ_t, ξ_s⟩ = α E[r_t r_s] + (2T_t/η_t) δ_ts

    Parameters
    ----------
    model : SpikedMatrixTensor, MixedSpin, SingleIndex or PhaseRetrieval
        The law of the landscape.
    optimizer : Optimizer
        The update rule.
    m0 : float
        The signed overlap of the start, from −1 to 1.
    steps : int
        For a model with Q and P, up to 1,500 are taken one by one, in a time that grows as steps³. More are solved on
        strips, in a time that grows as a power of ln(steps), unless the momentum is t/(t+3), the batches are cyclic or
        reshuffled, or a schedule is rough. A single-index model takes every step, and its memory grows as steps².
    check_step : bool
        False allows a step past the edge of stability, and gives the oscillation itself, for up to 10,000 steps.
    tol : float, optional
        For a model with Q and P: that of a run on strips, from 1e-10 to 1e-2, as for `solve_dmft`; 1e-6 unless given.
        With 0 every step is taken.
    checkpoint : str or path, optional
        For a model with Q and P: a file that keeps a run on strips as it goes. The same call, or one with more steps,
        goes on from it.
    samples : int, optional
        For a single-index model: from 1,000 to 2³⁰, rounded up by at most 1/8. The errors fall at least as its square
        root. Left out, it is 2²¹ for short runs, and falls to 2¹⁶ for long ones.
    seed : int, optional
        For a single-index model. Left out, one is drawn and recorded in the result.
    n_jobs : int
        For a single-index model: the number of cores, or −1 for all. It changes no result.
    store : str or path, optional
        For a single-index model: a folder that keeps finished work, so that the same call resumes. It needs a seed.
    progress : bool
        Report on stderr.

    Returns
    -------
    DiscreteSolution, LongSolution or SampledSolution
        The second is from strips. It has the attributes of the first, but computes C and chi where they are indexed.
        The third is for a single-index model. It has ``error(name)``, and no chi.

    Raises
    ------
    ValueError
        If an argument is out of range or is for the other kind of model, if the samples are too few for the problem,
        or if the result would not fit in memory.
    SolverError
        If the descent diverges, if it oscillates and ``check_step`` is on, or if sampling noise decides its path.

    Examples
    --------
    Descent on a matrix alone ends at its top eigenvector, where m² = 1 − Δ₂.

    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf"))
    >>> round(float(solve_discrete(model, Optimizer(0.1), m0=0.3, steps=200).m[-1] ** 2), 6)
    0.75

    The loss −yh has a constant force, whose cosine with the signal is √(α/(1 + α)).

    >>> model = theory.SingleIndex(3, loss="-y*h")
    >>> round(float(solve_discrete(model, Optimizer(0.1), steps=40, samples=2**12, seed=0).m[-1] ** 2), 3)
    0.75
    """
    exact = _given(tol=tol, checkpoint=checkpoint)
    sampled = _given(samples=samples, seed=seed, store=store, n_jobs=None if n_jobs == 1 else n_jobs)
    common: dict[str, Any] = {"m0": m0, "steps": steps, "check_step": check_step, "progress": progress}
    if isinstance(model, SingleIndex):
        _refuse(exact, "a model with Q and P", model)
        return process.solve_sampled(model, optimizer, **common, **sampled)
    if not isinstance(model, Model):
        raise ValueError(f"model must be a SpikedMatrixTensor, a MixedSpin or a SingleIndex, not {model!r}.")
    _refuse(sampled, "a single-index model, whose theory is sampled", model)
    return closed.solve_discrete(model, optimizer, **common, **exact)


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _refuse(settings: dict[str, Any], kind: str, model: Model | SingleIndex) -> None:
    if settings:
        raise ValueError(f"{next(iter(settings))} is only for {kind}; {model} would ignore it.")
