"""Rows of a sheet that sum up its measurements, told by their arithmetic."""

import re
from itertools import pairwise

import numpy as np

from simulate.halting.sheet import Row
from theory.runtime.checks import FloatArray

LABEL = re.compile(
    r"(grand )?(total|sum|mean|average|avg|median|sd|std\.? ?(dev)?|standard deviation|count|n|min|max)s?:?", re.I
)
LONGEST = 12  # rows of a summary
MANY = 10  # so many times seldom add up to within 1% of another by chance


def summary_row(body: list[Row], column: int, times: list[float], decimal: str) -> Row | None:
    """The first row of a summary below the times, or a sum above them.

    A sum gives itself away. A measurement often equals the mean by chance, so that takes a second sign: a label, a
    row set apart or written with more digits, or a standard deviation beside it.
    """
    values = np.array(times)
    digits = [row.number(column).lower().partition("e") for row in body]
    last_place = np.array([float(f"1e{int(power or 0) - len(x.partition(decimal)[2])}") for x, _, power in digits])
    others = [(*row.cells[:column], *row.cells[column + 1 :]) for row in body]

    def equal(rows: range, sample: FloatArray, labelled: bool) -> list[set[str]]:
        """For each row, the statistics of the sample that it equals, up to its rounding."""
        with np.errstate(over="ignore", invalid="ignore"):
            known = [("sum", sample.sum()), ("mean", sample.mean()), ("sd", sample.std()), ("sd", sample.std(ddof=1))]
        known += [("other", x) for x in (np.float64(sample.size), sample.min(), sample.max(), np.median(sample))]
        loose = {"sum": 0.01 * (labelled or sample.size >= MANY), "mean": 0.01 * labelled, "sd": 0.01 * labelled}
        return [
            {name for name, x in known if abs(times[n] - x) <= 0.501 * last_place[n] + loose.get(name, 0) * times[n]}
            for n in rows
        ]

    for n in range(max(2, len(body) - LONGEST), len(body)):
        if any(others[n]) and others[n] in others[:n]:
            continue
        labelled = any(map(LABEL.fullmatch, others[n]))
        block = equal(range(n, len(body)), values[:n], labelled)
        if not block[0] or (n < 3 and not labelled):
            continue
        moments = [names & {"mean", "sd"} for names in block]
        sharp = 10 * last_place[n:].max() < min(times[n:])  # coarse numbers match a mean and an sd too easily
        apart = (
            sum(map(bool, others[n])) < min(sum(map(bool, cells)) for cells in others[:n])
            or body[n].line - body[n - 1].line > max(b.line - a.line for a, b in pairwise(body[:n]))
            or (n >= MANY and last_place[n] < last_place[:n].min())
        )
        if (
            (labelled and (all(block) or any(map(LABEL.fullmatch, others[-1]))))
            or (any("sum" in names for names in block) and (n >= MANY or all(block)))
            or (apart and moments[0])
            or (sharp and all(block) and {"mean"} in moments and {"sd"} in moments)
        ):
            return body[n]
    if len(body) > MANY and others[0] not in others[1:] and "sum" in equal(range(1), values[1:], False)[0]:
        return body[0]
    return None
