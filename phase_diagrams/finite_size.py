"""The lines on which a run of size N recovers the signal in a given time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from phase_diagrams.diagram import Point
from theory.runtime import checks
from theory.runtime.jobs.workers import Workers
lazy from theory.measure.recovery.law import checked_size
lazy from theory.measure.recovery.required import chance_sought, checked_point, snr_at

TIME, PROBABILITY, LEVEL = 1e3, 0.5, 0.5


class Budget(NamedTuple):
    N: int
    t: float
    probability: float


def checked_budgets(N: Any, time: Any, probability: Any) -> tuple[Budget, ...]:
    if not (sizes := checks.numbers("N", N).ravel()).size:
        if (time, probability) != (None, None):
            raise ValueError("time and probability belong to the lines at finite N, so they need N.")
        return ()
    time = checks.number("time", TIME if time is None else time, above=0, most=1e6)
    point = checked_point(3, time, PROBABILITY if probability is None else probability, LEVEL, None, None)
    return tuple(Budget(checked_size(size, LEVEL)[0], time, point["probability"]) for size in sorted(set(sizes)))


def recovery_points(
    p: int, places: Sequence[tuple[float, float]], budgets: Sequence[Budget], workers: Workers
) -> list[Point]:
    """At each pair of a temperature and a Δₚ."""
    wanted: list[dict[str, Any]] = [
        {"temperature": heat, "deltap": deltap, **budget._asdict()} for budget in budgets for heat, deltap in places
    ]
    outcomes = workers.map(_point, [at | {"p": p} for at in wanted], label="Recovery") if wanted else []
    return [
        outcome.value or Point(line="recovery", **at, status="failed", note=outcome.failure)
        for at, outcome in zip(wanted, outcomes, strict=True)
    ]


def _point(p: int, **at: Any) -> Point:
    try:
        snr = snr_at(p, **at, level=LEVEL, optimizer=None)
    except ValueError as reason:  # the arguments are good, so the law does not hold here
        return Point(line="recovery", **at, status="declined", note=str(reason))
    chance = chance_sought(p, at["deltap"], at["probability"])
    note = f"|m| reaches {LEVEL:g} by t = {at['t']:g} with probability {chance:g} at N = {at['N']:g}."
    return Point(line="recovery", **at, snr=snr, note=note)
