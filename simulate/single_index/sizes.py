"""Which way to hold the inputs, and the memory that it takes."""

from simulate.single_index.spaces import sample_count
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.jobs.capacity import require_memory
from theory.single_index.model import SingleIndex
from theory.single_index.samples import expected_directions

PER_SAMPLE = 200.0  # bytes, for the predictions, the residuals and what is computed from them


def dense_size(M: int, N: int, hessian: bool) -> float:
    return 4.0 * N * (M + (6 * M + 10 * N) * hessian + 400) + PER_SAMPLE * M


def chosen_method(
    model: SingleIndex, optimizer: Optimizer, N: int, steps: int, method: str | None, hessian: bool, response: bool
) -> tuple[str, int]:
    """The method, and how many of its trials fit in memory at once."""
    M, directions = sample_count(model, N), min(N, expected_directions(optimizer, steps))
    needs_dense = "hessian=True" if hessian else "response_from" if response else None
    if method is None:
        # Time goes with the bytes that are read: twice for the matrix, whose drawing costs 80 readings, and up to
        # eight times for the half of the directions that is known on average. Below N = 500 or so, calls cost more.
        method = "dense" if needs_dense or N * (2 + 80 / steps) < 4 * directions + 1000 else "lazy"
    if checks.choice("method", method, ("dense", "lazy")) == "dense":
        advice = f'lower N, or take method="lazy"{f" without {needs_dense}" if needs_dense else ""}'
        return method, require_memory(f"A dense run at N = {N}", dense_size(M, N, hessian), advice)
    if needs_dense:
        raise ValueError(f'method="lazy" cannot serve {needs_dense}; that needs every entry of the data.')
    size = (8.0 * directions + PER_SAMPLE) * (M + steps)
    advice = "lower N or steps; theory.solve_discrete gives N = ∞"
    return method, require_memory(f"A lazy run of {steps} steps at N = {N}", size, advice)
