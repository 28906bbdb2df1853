"""Measured times from a file."""

import csv
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from simulate.halting.sheet import HEAD, UNIT, Row, counts, is_missing, is_number, is_reading, mostly, read_sheet
from simulate.halting.statistics.result import HaltingTimes
from theory.runtime import checks
from theory.runtime.io.files import PathLike
from theory.runtime.io.tables import printable

TIME = r"(run|wall|elapsed)?[ _-]?times?|durations?|elapsed|latency|(lauf)?zeit|dauer|temps|durée|ti?empo|duración"
TIME_NAME = re.compile(rf"(?i)#?({TIME})([ _,/]*(in )?[(\[]?{UNIT}[)\]]?)?|(milli|micro|nano)?seconds|secs?|ms")
RESPONSE = re.compile(r"(?i)(?<![a-z])(rt|re(sponse|action).?time)(?![a-z])")  # a "time" beside it may be a clock
MEAN = r"(?:.+ |sub)?total|summ?e?|gesamt|overall|mean|average|avg|median|mittelwert|moyenne|promedio|std?\.? ?dev"
OTHER = r"sd|sem?|std|standard \w+|count|n|min|max"  # one of these alone may well be a name, or a key
SUMMARY = re.compile(rf"(?i)(?:(?P<sure>{MEAN}|.+_(?:stddev|cv|rms))|{OTHER})(s| time| rt| \(\w+\))?:?")
AGGREGATES = ("mean", "median", "stddev", "cv")  # Google Benchmark adds a_mean and so on to the repeats of a
GROUPS = {".": ",'’ \xa0\u202f", ",": ".'’ \xa0\u202f"}  # the marks of thousands, for each decimal mark
SPELLING = r"(\+?(?=[{0}]?\d)(?:[1-9]\d?\d?(?:[{1}]\d\d\d)+|\d*)(?:[{0}]\d*)?(?:[eE][-+]?\d+)?) ?({2}|)"

type Column = str | int
type Groups = dict[tuple[str, ...], array[float]]


def read_timings(
    path: PathLike, *, column: Column | None = None, decimal: str | None = None, by: Column | list[Column] | None = None
) -> HaltingTimes | list[HaltingTimes]:
    """One column of times from a table. NaN, NA, null and empty cells count as ``unhalted``.

    Parameters
    ----------
    path : str or path
        UTF-8 text, with commas, semicolons, tabs or spaces between cells. Titles and "# " comments are passed over.
    column : str or int, optional
        A name, or a position from 1. Needed if several columns hold numbers, unless just one is named as a time.
    decimal : {".", ","}, optional
        The decimal mark. Needed if the numbers leave it open.
    by : str, int or list of them, optional
        Columns whose cells tell groups of rows apart.

    Returns
    -------
    HaltingTimes or list of HaltingTimes
        With ``by``, a sample for each group in the order of the file. ``settings["group"]`` holds its cells.

    Raises
    ------
    ValueError
        If the file leaves a choice, a cell is no time, the unit changes or a row is labelled as a summary.

    Examples
    --------
    >>> _ = Path("times.csv").write_text("solver;time\\na;0,5\\nb;2\\na;1,5\\nb;4\\nb;NA")
    >>> [(sample.label, sample.mean) for sample in read_timings("times.csv", by="solver")]
    [('times.csv, solver = a', 1.0), ('times.csv, solver = b', 3.0)]
    """
    marks = ".," if decimal is None else checks.choice("decimal", decimal, (".", ","))
    keys = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    wanted = (lambda name: _plain(name) == _plain(column)) if isinstance(column, str) else TIME_NAME.fullmatch
    try:
        with Path(path).open(encoding="utf-8-sig", errors="backslashreplace") as file:
            names, rows, split = read_sheet(file, decimal, wanted)
            head, grouped = list(islice(rows, HEAD)), [_position("by", key, names) for key in keys]
            chosen = _candidate(names, head, grouped) if column is None else _position("column", column, names)
            if chosen in grouped:
                raise ValueError("by must not hold the column of the times")
            near = [n for n, name in enumerate(names) if n == chosen + 1 or "unit" in name.lower()]
            units = [n for n in near if mostly(re.compile(UNIT).fullmatch, (cells[n] for _, cells in head))]
            rows = _measurements(chain(head, rows), head, names, chosen, grouped)
            groups = _times(rows, chosen, grouped, units, marks, split == ";")
    except (OSError, ValueError, csv.Error) as error:
        raise ValueError(printable(f"{path}: {error.strerror if isinstance(error, OSError) else error}.")) from None
    names, samples = [name or f"column {n}" for n, name in enumerate(names, 1)], []
    for cells, times in groups.items():
        group = {names[n]: cell for n, cell in zip(grouped, cells, strict=True)}
        label = ", ".join([Path(path).name, *(f"{name} = {cell}" for name, cell in group.items())])
        samples.append(HaltingTimes.measured(times, label, column=names[chosen], **{"group": group} if group else {}))
    return samples[0] if by is None else samples


def _plain(name: str) -> str:
    return name.strip(" #").casefold().replace("_", " ")


def _position(keyword: str, key: Column, names: list[str]) -> int:
    if not isinstance(key, str):
        return checks.integer(keyword, key, least=1, most=len(names)) - 1
    found = [n for n, name in enumerate(names) if _plain(name) == _plain(key)]
    if len(found := [n for n in found if names[n] == key] or found) != 1:
        raise ValueError(f"{keyword} must be a position or a name that the header has once, {names}; not {key!r}")
    return found[0]


def _candidate(names: list[str], head: list[Row], grouped: list[int]) -> int:
    """The only column that can hold the times, or else the only one that is named as a time."""
    columns = {n: [cells[n] for _, cells in head] for n in range(len(names)) if n not in grouped}
    named = [n for n, x in columns.items() if TIME_NAME.fullmatch(names[n]) and (not any(x) or any(map(is_reading, x)))]
    found = [n for n, x in columns.items() if n in named or (mostly(is_reading, x) and not (names[1:] and counts(x)))]
    if len(found) == 1 or (len(named) == 1 and not any(RESPONSE.search(name) for name in names)):
        return (named or found)[0]
    listing = ", ".join(f"{n + 1} ({names[n] or head[0][1][n]})" for n in found or range(len(names)))
    doubt = "the times could be in any" if found else "no times, or only a row counter, are in any"
    raise ValueError(f"{doubt} of the columns {listing}; choose one with column= (--column)")


def _measurements(rows: Iterator[Row], head: list[Row], names: list[str], chosen: int, by: list[int]) -> Iterator[Row]:
    """Without Google Benchmark's aggregates. Any other summary is refused, and so is a mix of our own samples."""
    ours = [n for n, x in enumerate(names) if x in ("label", "step", "eps") and {"eps", "trial"} <= {*names}]
    at = max((n for n, name in enumerate(names) if _plain(name) == "name"), default=0)  # where the labels stand
    numbered, google = chosen and mostly(is_number, (x[0] for _, x in head)), "real time" in map(_plain, names)
    before = last = 0, [""] * len(names)  # the latest rows that have a time
    summary = "line {} has the label {!r}, as a summary of other rows does; delete such rows, or label them otherwise"
    for line, cells in rows:
        if ours and any(cells[n] != head[0][1][n] for n in ours if n not in by):
            raise ValueError(f"line {line} begins another sample; give by={[names[n] for n in ours]} (--by)")
        name, _, statistic = cells[at].rpartition("_")
        aggregate = name and name == last[1][at] == before[1][at] and statistic in (*AGGREGATES, "min", "max")
        if aggregate and google and statistic in AGGREGATES:
            continue
        if aggregate or (name and statistic == "stddev") or (numbered and SUMMARY.fullmatch(cells[0])):
            raise ValueError(summary.format(line, cells[at] if name else cells[0]))
        if cells[chosen]:
            before, last = last, (line, cells)
        yield line, cells
    for (line, cells), (_, beside) in (head[0], head[:2][-1]), (last, before):  # elsewhere, "median" may be a query
        for n in set(range(len(names))) - {chosen, *by}:
            label = SUMMARY.fullmatch(cells[n]) if cells[n] != beside[n] else None
            if label and (label["sure"] or SUMMARY.fullmatch(beside[n])):
                raise ValueError(summary.format(line, cells[n]))
    if sum(map(bool, last[1])) == 1 < min((sum(map(bool, cells)) for _, cells in head[:-1]), default=0):
        raise ValueError(f"line {last[0]} alone has no label, as a spreadsheet's total; delete it, or give it one")


def _times(rows: Iterator[Row], chosen: int, by: list[int], units: list[int], marks: str, semicolons: bool) -> Groups:
    """Each group's times. They are read with either decimal mark, until a cell rules one out."""
    spelled = {mark: re.compile(SPELLING.format(mark, GROUPS[mark], UNIT)).fullmatch for mark in marks}
    plain = {mark: str.maketrans(mark, ".", GROUPS[mark]) for mark in marks}
    readings: dict[str, Groups] = {mark: defaultdict(lambda: array("d")) for mark in marks}
    unit_of, marked, whole = dict[tuple[str, ...], str](), dict[str, str](), False
    for line, cells in rows:
        cell, group = cells[chosen], tuple([cells[n] for n in by])
        for mark in list(readings):
            if (match := spelled[mark](cell)) and (time := float(match[1].translate(plain[mark]))) < math.inf:
                unit = (match[2] + "".join([cells[n] for n in units])).lower()
                if unit_of.setdefault(group, unit) != unit:
                    raise ValueError(f"line {line}: the unit changes from {unit_of[group]!r} to {unit!r}; use one")
                readings[mark][group].append(time)
                whole |= match[1].isdecimal()
                if mark in cell and mark not in marked:
                    marked[mark] = f"line {line}: the {mark!r} in {cell!r} may mark decimals or thousands"
            elif is_missing(cell):
                readings[mark][group].append(math.nan)
            elif readings.pop(mark) is not None and not readings:
                fix = "write plain numbers, or choose another column= (--column)"
                raise ValueError(f"line {line}: {cell[:40]!r} in column {chosen + 1} is not a time; {fix}")
    if len(readings) > 1 and marked and ("," in marked or semicolons or whole):
        raise ValueError(f'{next(iter(marked.values()))}; give decimal="," or "." (--decimal , or --decimal .)')
    return next(iter(readings.values()))
