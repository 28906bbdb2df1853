"""Measured times from a file."""

import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from simulate.halting.sheet import TIMES, UNITS, Row, counts, decimal_mark, rows_of, value
from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.totals import summary_row
from theory.runtime import checks
from theory.runtime.io import files

MAX_BYTES = 10**8
TIME_NAME = re.compile(rf"(?<![^\W\d_])({TIMES}|steps|iterations|{UNITS})(?![^\W\d_])", re.I)
NO_VALUE = re.compile(
    r"#?n/?a|nan|[-+]?inf(inity)?|null|none|missing|timed?[- ]?out|error|fail(ed)?"
    r"|[-?–—]+|#\S+[!?]|#+|#nv|#\w[/.]\w\.?|[<>~]?[-+]?[\d.,]+ ?\w{0,2}",
    re.I,
)
SPELLED_TIME = re.compile(r"\d+(:\d\d)+([.,]\d+)?|(\d[\d.,]* ?[^\W\d]+\.? ?)+")  # 00:01.5 or 1m3s
DATE = re.compile(r"\d+([-/.])\w+\1\d+")


def read_timings(path: files.PathLike, *, column: str | int | None = None, decimal: str | None = None) -> HaltingTimes:
    """One column of a UTF-8 text file, whose cells are separated by commas, semicolons, tabs or spaces.

    Titles above the data, blank rows and "# " comments are passed over. ``column`` is a name from the header or a
    position from 1; it is needed only if several columns could hold the times. ``decimal`` is "." or ",", and is needed
    only if the numbers leave that open. Anything else in the column raises ``ValueError``, with its line.
    """
    file = Path(path)
    if decimal is not None:
        checks.choice("decimal", decimal, (".", ","))
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB; give an array to HaltingTimes.measured")
        rows, separator = rows_of(file.read_text(encoding="utf-8-sig", errors="replace"), decimal)
        times, name = _times(rows, separator, column, decimal)
    except (OSError, ValueError) as error:
        raise ValueError(f"{file}: {error.strerror if isinstance(error, OSError) else error}.") from None
    return HaltingTimes.measured(times, file.name, column=name)


def _times(
    rows: list[Row], separator: str | None, column: str | int | None, decimal: str | None
) -> tuple[list[float], str]:
    if not rows:
        raise ValueError("the file is empty")
    if _numbered_header(rows):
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
    if separator is None and len(body[0].cells) == 1:  # spaces then part the words of one name
        header = header._replace(cells=[" ".join(header.cells)])
    names = [cell.lstrip("# ") for cell in header.cells]
    tally = Counter(n for columns in numeric[first:] for n in columns)
    chosen = _named(names, column) if column is not None else _likely(body, names, tally)
    body = _lost(above, header, chosen, len(body[0].cells)) + body
    decimal, times = decimal or decimal_mark(body, chosen, separator), []
    for row in body:
        time, cell = value(row.number(chosen), decimal), row.cell(chosen)
        if time is None or not 0 <= time < math.inf:
            raise ValueError(
                f"line {row.line}: {repr(cell[:40]) if cell else 'an empty cell'} in column {chosen + 1} is not a time"
                + "; write times as plain numbers, or choose another column (--column)" * bool(SPELLED_TIME.match(cell))
                + "; a comment needs a space after its #" * row.cells[0].startswith("#")
            )
        times.append(time)
    # Only a table with a header, a first column of text and no comments leaves no doubt that #metoo is a cell.
    if not above or tally[0] or any(row.comment for row in rows):
        for row in body:
            if row.cells[0].startswith("#"):
                raise ValueError(f"line {row.line} may be data or a comment; remove its #, or put a space after it")
    _check_units(body, chosen)
    if summary := summary_row(body, chosen, times, decimal):
        raise ValueError(f"line {summary.line} sums up the other rows, and is no measurement; remove all such rows")
    return times, names[chosen] if chosen < len(names) and names[chosen] else f"column {chosen + 1}"


def _numbered_header(rows: list[Row]) -> bool:
    """Whether the first row is 0, 1, …, as pandas heads columns without names. It writes a float as 2.0, never as 2."""
    top, rest = rows[0], [row for row in rows[1:] if not row.comment]
    numbers = [str(n) for n in range(len(top.cells))]
    if top.cells == ["", *numbers[:-1]]:
        return True
    if top.cells != numbers or counts([row.cell(0) for row in (top, *rest)]):
        return False
    if all(any(row.cell(n).isdecimal() for row in rest) for n in range(len(numbers))):
        raise ValueError(f"line {top.line} may be data, or pandas's header for columns without names; name the columns")
    return True


def _lost(above: list[Row], header: Row, chosen: int, width: int) -> list[Row]:
    """First measurements that are no numbers, and must not pass for a header."""
    name = header.cell(chosen)
    # Over a single column, "search time (s)" is a header, but "Search times" and longer phrases are titles.
    title = width == 1 and re.search(r"\w times\b|(\w+\W+){2}\w", re.sub(r"[(\[,].*| in \w+$", "", name), re.I)
    named = TIME_NAME.search(name) and not header.comment and len(header.cells) == width and not title
    rule = r"[-=_*:]{3,}" + "|#+" * any(row.comment for row in above)
    return [
        row
        for row in above
        if (NO_VALUE.fullmatch(row.cell(chosen)) and row.cell(chosen) != "#") or (named and row.line > header.line)
        if not row.comment and not re.fullmatch(rule, row.cell(chosen))
    ]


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
    """The only column with the name of a time; or else the only one that looks like times, and is no row counter."""
    width, aligned = len(body[0].cells), len(names) == len(body[0].cells)
    spelled = [n for n in range(width) if all(SPELLED_TIME.fullmatch(row.cell(n)) for row in body[:3])]
    numbers = [n for n in tally if 10 * tally[n] > len(body)]
    counters = [n for n in numbers if counts([row.cell(n) for row in body if row.cell(n)[:1].isdecimal()])]
    found = sorted({*numbers, *spelled} - {*counters})
    named = [n for n in range(width) if aligned and TIME_NAME.search(names[n]) and not DATE.match(body[0].cell(n))]
    # A name claims its column even if the times are there in a form that is no number.
    claimed = [n for n in named if n in counters or TIME_NAME.fullmatch(names[n]) or re.search(r"\d", body[0].cell(n))]
    timed = [n for n in named if n in found]
    if not (len(timed) == 1 and _rises(body, timed[0])):  # or else it may be a clock, with the times beside it
        found = timed or claimed or found
    if counters and not found and sum(map(bool, body[0].cells)) > 1:
        raise ValueError(
            f"column {counters[0] + 1} only counts the rows, and line {body[0].line} has no other plain number"
        )
    if len(found := found or numbers or sorted(tally)) != 1:
        listing = ", ".join(f"{n + 1} ({names[n] if aligned else body[0].cell(n)})" for n in found)
        raise ValueError(f"the times could be in any of the columns {listing}; choose one with column= (--column)")
    return found[0]


def _rises(body: list[Row], column: int) -> bool:
    values = [value(row.number(column).replace(",", "."), ".") or 0 for row in body[:100]]
    return len(values) > 10 and all(a < b for a, b in pairwise(values))


def _check_units(body: list[Row], chosen: int) -> None:
    """They stand in the cell of the time, or in the next one."""
    within = {row.cell(chosen).removeprefix(row.number(chosen)).strip(): row for row in body[::-1]}
    beside = {row.cell(chosen + 1): row for row in body[::-1]}
    for units in within, beside:
        if len(units) > 1 and (units is within or all(re.fullmatch(UNITS, unit) for unit in units)):
            line = sorted(row.line for row in units.values())[1]
            raise ValueError(
                f"line {line}: the unit changes; give all times in one of {', '.join(filter(None, units))}"
            )
