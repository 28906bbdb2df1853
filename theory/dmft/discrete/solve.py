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
    """For a model with Q and P, as `theory.solve_discrete` describes it."""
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
