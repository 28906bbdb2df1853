"""Measured times from a file."""

import math
import re
from collections import Counter
from pathlib import Path

from simulate.halting.result import HaltingTimes
from simulate.halting.sheet import Row, counts, decimal_mark, rows_of, value
from theory.runtime import checks, files

MAX_BYTES = 10**8
UNITS = r"ns|us|µs|ms|s|secs?|(?:milli|micro)?seconds?|min|minutes?|h|hours?"
TIME_NAME = re.compile(
    rf"(?<![^\W\d_])((?:run|wall)?times?|durations?|elapsed|latency|steps|iterations|{UNITS})(?![^\W\d_])", re.I
)
NO_VALUE = re.compile(
    r"#?n/?a|nan|[-+]?inf(inity)?|null|none|missing|timeout|timed out|error|fail(ed)?"
    r"|[-?–—]+|#\S+[!?]|[<>~]?[-+]?[\d.,]+ ?\w{0,2}",
    re.I,
)
TOTALS = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.I)


def read_timings(path: files.PathLike, *, column: str | int | None = None, decimal: str | None = None) -> HaltingTimes:
    """One column of a UTF-8 text file, whose cells are separated by commas, semicolons, tabs or spaces.

    Titles above the data, blank rows and # comments are passed over. ``column`` is a name from the header or a position
    from 1; it is needed only if several columns could hold the times. ``decimal`` is "." or ",", and is needed only
    if the numbers leave that open. Anything else in the column raises ``ValueError``, with its line.
    """
    file = Path(path)
    if decimal is not None:
        checks.choice("decimal", decimal, (".", ","))
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB; give an array to HaltingTimes.measured")
        times, name = _times(rows_of(file.read_text(encoding="utf-8-sig", errors="replace"), decimal), column, decimal)
    except (OSError, ValueError) as error:
        raise ValueError(f"{file}: {error.strerror if isinstance(error, OSError) else error}.") from None
    return HaltingTimes.measured(times, file.name, column=name)


def _times(rows: list[Row], column: str | int | None, decimal: str | None) -> tuple[list[float], str]:
    if not rows:
        raise ValueError("the file is empty")
    if rows[0].cells == ["", *map(str, range(len(rows[0].cells) - 1))]:  # pandas's header for columns without names
        rows = [rows[0]._replace(comment=True), *rows[1:]]
    numeric = [row.numeric() for row in rows]
    if not any(numeric):
        last = rows[-1]
        raise ValueError(
            f"no column holds numbers, and line {last.line} reads {last.cells[0][:30]!r}; "
            "it must be UTF-8 text, such as a CSV"
        )
    usual = Counter(filter(None, numeric)).most_common(1)[0][0]
    first = next(n for n, columns in enumerate(numeric) if columns & usual)
    body, above = [row for row in rows[first:] if not row.comment], rows[:first]
    header = next(
        (row for row in above[::-1] if any(map(TIME_NAME.search, row.cells))), above[-1] if above else Row(0, [], False)
    )
    names = [cell.lstrip("# ") for cell in header.cells]
    tally = Counter(n for columns in numeric[first:] for n in columns)
    chosen = _named(names, column) if column is not None else _likely(body, names, tally)
    # A first measurement that is no number must not pass for a header.
    named = TIME_NAME.search(header.cell(chosen)) and not header.comment and len(header.cells) == len(body[0].cells) > 1
    lost = [row for row in above if NO_VALUE.fullmatch(row.cell(chosen)) or (named and row.line > header.line)]
    body = [row for row in lost if not row.comment and set(row.cell(chosen)) != {"-"}] + body
    decimal, times = decimal or decimal_mark(body, chosen), []
    for row in body:
        time = value(cell := row.cell(chosen), decimal)
        if time is None or not 0 <= time < math.inf:
            raise ValueError(
                f"line {row.line}: {repr(cell[:40]) if cell else 'an empty cell'} in column {chosen + 1} is not a time"
            )
        times.append(time)
    _check_units(body, chosen)
    if any(map(TOTALS.fullmatch, body[-1].cells)) and len(times) > 2:
        rest = math.fsum(times[:-1])
        if any(math.isclose(times[-1], summary, rel_tol=0.01) for summary in (rest, rest / (len(times) - 1))):
            raise ValueError(f"line {body[-1].line} sums up the rows above it, and is no measurement; remove it")
    return times, names[chosen] if chosen < len(names) and names[chosen] else f"column {chosen + 1}"


def _named(names: list[str], column: str | int) -> int:
    if not isinstance(column, str):
        return checks.integer("column", column, least=1) - 1
    found = [n for n, name in enumerate(names) if name.casefold() == column.strip().casefold()]
    if len(found) != 1:
        raise ValueError(
            f"column must be a position or a name that the header has once ({', '.join(names)}), not {column!r}"
        )
    return found[0]


def _likely(body: list[Row], names: list[str], tally: Counter[int]) -> int:
    """The only column of numbers, apart from row numbers; or else the only one with the name of a time."""
    columns = [n for n in sorted(tally) if 10 * tally[n] > len(body)]
    columns = [n for n in columns if not counts([row.cell(n) for row in body])] or columns
    timed = [n for n in columns if n < len(names) and TIME_NAME.search(names[n])]
    aligned = len(names) == len(body[0].cells)
    if aligned and not timed:  # the times may be there in a form that is no number, beside other numbers
        timed = [n for n, name in enumerate(names) if TIME_NAME.fullmatch(name)]
    if len(found := timed if aligned and timed else columns) != 1:
        listing = ", ".join(f"{n + 1} ({names[n] if aligned else body[0].cell(n)})" for n in found)
        raise ValueError(f"the times could be in any of the columns {listing}; choose one with column= (--column)")
    return found[0]


def _check_units(body: list[Row], chosen: int) -> None:
    units = {row.cell(chosen + 1): row for row in body[::-1]}
    if len(units) > 1 and all(re.fullmatch(UNITS, unit) for unit in units):
        line = sorted(row.line for row in units.values())[1]
        raise ValueError(f"line {line}: the unit changes; give all times in one of {', '.join(units)}")
