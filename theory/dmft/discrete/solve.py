"""The entry point of the discrete theory, which chooses between its two methods."""

from theory.dmft.collocation.order import MAX_TOL, MIN_TOL
from theory.dmft.discrete.exact import memory_needed, recursion
from theory.dmft.discrete.solution import DiscreteSolution, LongSolution
from theory.model import Model, checked_model
from theory.optimizer import Optimizer, checked_optimizer, tabulated
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.jobs.capacity import require_memory
lazy from theory.dmft.discrete.long import CHECKED_START, on_strips, suits_strips

SHORT = 1500  # steps up to which the exact recursion is about as quick as the strips
MOST_FALLBACK = 10_000  # steps, some ten minutes, up to which it takes over a run that the strips cannot follow


def solve_discrete(
    model: Model,
    optimizer: Optimizer,
    *,
    m0: float = 0.0,
    steps: int,
    check_step: bool = True,
    tol: float = 1e-6,
    checkpoint: files.PathLike | None = None,
    progress: bool = False,
) -> DiscreteSolution | LongSolution:
    """Run an optimizer at N = ∞, exactly at any step size.

    It follows the rule of `Optimizer`, with K from `Batches.kernel` and G_ts the response of y_t to ξ_s::

        F_t = P′(⟨y_t, x*⟩) x* + ξ_t + Σ_{s<t} K_ts Q″(⟨y_t, y_s⟩) G_ts y_s
        ⟨ξ_t, ξ_s⟩ = K_ts Q′(⟨y_t, y_s⟩) + (2T_t/η_t) δ_ts

    This holds for a start that knows nothing of the noise.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The law of the landscape.
    optimizer : Optimizer
        The update rule.
    m0 : float
        The signed overlap of the start, from −1 to 1.
    steps : int
        Up to 1,500 are taken one by one, in a time that grows as steps³. More are solved on strips, in a time that
        grows as a power of ln(steps), unless the momentum is t/(t+3), the batches are cyclic or reshuffled, or a
        schedule is rough.
    check_step : bool
        False allows a step past the edge of stability, and gives the oscillation itself, for up to 10,000 steps.
    tol : float, default 1e-6
        Of a run on strips, from 1e-10 to 1e-2, as for `solve_dmft`. With 0 every step is taken.
    checkpoint : str or path, optional
        A file that keeps a run on strips as it goes. The same call, or one with more steps, goes on from it.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    DiscreteSolution or LongSolution
        The latter from strips. It has the same attributes, but computes C and chi where they are indexed.

    Raises
    ------
    ValueError
        If an argument is out of range, or the result would not fit in memory.
    SolverError
        If the descent diverges, or if it oscillates and ``check_step`` is on.

    Examples
    --------
    Descent on a matrix alone ends at its top eigenvector, where m² = 1 − Δ₂.

    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf"))
    >>> round(float(solve_discrete(model, theory.Optimizer(0.1), m0=0.3, steps=200).m[-1] ** 2), 6)
    0.75
    """
    model, optimizer = checked_model(model, field=True), checked_optimizer(optimizer)
    m0, steps = checks.number("m0", m0, least=-1, most=1), checks.integer("steps", steps, least=1)
    check_step, progress = checks.flag("check_step", check_step), checks.flag("progress", progress)
    tol = checks.number("tol", tol, least=0) and checks.number("tol", tol, least=MIN_TOL, most=MAX_TOL)
    require_memory(f"steps = {steps}", 100.0 * steps, "take longer steps, or use solve_dmft for long times")
    optimizer = tabulated(optimizer, steps)
    if tol and (steps > SHORT or checkpoint is not None) and suits_strips(optimizer, steps):
        recursion(model, optimizer, m0, min(steps, CHECKED_START), check_step)
        try:
            return on_strips(model, optimizer, m0, steps, tol, checkpoint, progress)
        except SolverError:
            if steps > MOST_FALLBACK:
                raise
    elif checkpoint is not None:
        raise ValueError("checkpoint must be left out for the exact recursion, which this optimizer or tol = 0 needs.")
    advice = "take fewer; more need tol > 0, a momentum below 1, smooth schedules, and fresh or persistent batches"
    require_memory(f"The exact recursion for steps = {steps}", memory_needed(steps), advice)
    return recursion(model, optimizer, m0, steps, check_step, progress)
