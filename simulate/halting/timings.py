"""Measured times from a file."""

import csv
import math
import re
from array import array
from collections import Counter, defaultdict, deque
from itertools import chain, islice, takewhile
from pathlib import Path

from simulate.halting import sheet
from simulate.halting.sheet import HEAD, UNIT, Row, Rows, counts, is_missing, is_number, is_reading, labels, mostly
from simulate.halting.statistics.result import HaltingTimes
from theory.runtime import checks
from theory.runtime.io.files import PathLike
from theory.runtime.io.tables import printable

TIME = r"(run|wall|elapsed)?[ _-]?times?|durations?|elapsed|latency|(lauf)?zeit|dauer|temps|durée|ti?empo|duración"
TIME_NAME = re.compile(rf"(?i)#?({TIME})([ _,/]*(in )?[(\[]?{UNIT}[)\]]?)?|(milli|micro|nano)?seconds|secs?|ms")
APART = r"(?:(?<![a-z])|(?-i:(?=[A-Z][a-z])))(?:{})(?![a-z])"  # a word of a name, as in wall_ms or wallMs
TIME_WORD = re.compile(rf"(?i)({TIME})(?!s?tamp|out|nt)|" + APART.format(f"rt|wall|cpu|millis|(?!^[hs]$){UNIT}"))
UNIT_NAME = re.compile("(?i)" + APART.format("(time)?unit[sé]?|(zeit)?einheit|unidad"))
COUNTER = re.compile(r"(?i)(trial|run|row|rep(eat|etition)?|sample|unnamed: 0)?[ _.]?(i|idx?|index|n[or]|num(ber)?)?")
TOTAL = r"(.+ |sub)?total|summ?e?|gesamt(ergebnis|summe)?|overall|(?-i:All)"
MEAN = r"(grand )?(mean|average)|avg|median|mittelwert|moyenne|promedio|std?\.? ?dev|.+_(stddev|cv|rms)"
OTHER = r"sd|sem?|std|standard \w+|var(iance)?|skew(ness)?|kurt(osis)?|count|n|(min|max)(imum)?"  # may be a name
OF_WHAT = rf"s?([ _](of .+|.*({TIME})|rt|{UNIT}))?( ?[(\[].*[)\]])?:?"
SUMMARY = re.compile(rf"(?i)((?P<sure>{TOTAL}|{MEAN})|{OTHER}){OF_WHAT}")
REFUSAL = "line {} has the label {!r}, as a summary of other rows does; delete such rows, or label them otherwise"
FOOT = 12  # rows at the end among which "Total" is a summary, whatever follows it
AGGREGATES = ("mean", "median", "stddev", "cv")  # Google Benchmark adds a_mean and so on to the repeats of a
GROUPS = {".": ",'’ \xa0\u202f", ",": ".'’ \xa0\u202f"}  # the marks of thousands, for each decimal mark
SPELLING = r"(\+?(?=[{0}]?\d)(?:[1-9]\d?\d?(?:[{1}]\d\d\d)+|\d*)(?:[{0}]\d*)?(?:[eE][-+]?\d+)?) ?({2}|)"
is_unit, is_unix_time = re.compile(rf"{UNIT}(/\w+)?").fullmatch, re.compile(r"1\d{9}(\d{3})*\b").match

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
            names, rows, split = sheet.read_sheet(file, decimal, wanted, sure=isinstance(column, str))
            head, grouped = list(islice(rows, HEAD)), [_position("by", key, names) for key in keys]
            chosen = _candidate(names, head, grouped) if column is None else _position("column", column, names)
            if chosen in grouped:
                raise ValueError("by must not hold the column of the times")
            units = [n for n, x in enumerate(names) if UNIT_NAME.search(x) or mostly(is_unit, {y[n] for _, y in head})]
            rows = _measurements(chain(head, rows), head, names, chosen, grouped)
            groups = _times(rows, chosen, grouped, [n for n in units if n != chosen], marks, split == ";")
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
    """The only column that can hold the times; or else one named as a time, if no other name speaks of time."""
    columns = {n: [cells[n] for _, cells in head] for n in range(len(names)) if n not in grouped}
    counters = [n for n, x in columns.items() if names[1:] and counts(x) and COUNTER.fullmatch(names[n])]
    # A column without a name that holds many words is text, though one of them be a number such as 1984.
    queries = [n for n, x in columns.items() if not names[n] and len({y for y in x if not is_reading(y)}) > 3]
    timed = [n for n, x in columns.items() if TIME_WORD.search(names[n]) and (not any(x) or any(map(is_reading, x)))]
    numeric = [n for n, x in columns.items() if mostly(is_reading, x) or (n not in queries and any(map(is_number, x)))]
    found = sorted({*numeric, *timed} - {*counters})
    named = [n for n in timed if TIME_NAME.fullmatch(names[n]) and not mostly(is_unix_time, columns[n])]
    if len(found) == 1 or (len(named) == 1 and named == timed):
        return (named or found)[0]
    listing = ", ".join(f"{n + 1} ({names[n] or head[0][1][n]})" for n in found or range(len(names)))
    doubt = "the times could be in any" if found else "no times, or only a row counter, are in any"
    raise ValueError(f"{doubt} of the columns {listing}; choose one with column= (--column)")


def _measurements(rows: Rows, head: list[Row], names: list[str], chosen: int, by: list[int]) -> Rows:
    """Without Google Benchmark's aggregates. Any other summary is refused, and so is a mix of our own samples."""
    ours = [n for n, x in enumerate(names) if x in ("label", "step", "eps") and {"eps", "trial"} <= {*names}]
    at = max((n for n, name in enumerate(names) if _plain(name) == "name"), default=0)  # where the labels stand
    numbered, google = chosen and mostly(is_number, (x[0] for _, x in head)), "real time" in map(_plain, names)
    last = deque([(0, [""] * len(names))] * 2, HEAD)  # the latest rows that have a time
    for line, cells in rows:
        if ours and any(cells[n] != head[0][1][n] for n in ours if n not in by):
            raise ValueError(f"line {line} begins another sample; give by={[names[n] for n in ours]} (--by)")
        name, _, statistic = cells[at].rpartition("_")
        aggregate = name and name == last[-1][1][at] == last[-2][1][at] and statistic in (*AGGREGATES, "min", "max")
        if (aggregate and google and statistic in AGGREGATES) or (by and not any(cells)):
            continue
        if aggregate or (name and statistic == "stddev") or (numbered and SUMMARY.fullmatch(cells[0])):
            raise ValueError(REFUSAL.format(line, cells[at] if name else cells[0]))
        if cells[chosen]:
            last.append((line, cells))
        yield line, cells
    ends = {line: x for line, x in chain((row for row in head if row < last[0]), last) if x[chosen]}
    for n in set(range(len(names))) - {chosen, *by}:
        if summaries := _summaries({line: cells[n] for line, cells in ends.items()}):
            raise ValueError(REFUSAL.format(summaries[0], ends[summaries[0]][n]))
    if [line for line, x in ends.items() if not x[0]] == [last[-1][0]] and labels([x[0] for _, x in head]):
        raise ValueError(f"line {last[-1][0]} alone has no label, as a spreadsheet's total; delete it, or give it one")


def _summaries(cells: dict[int, str]) -> list[int]:
    """The lines at either end of a column whose cells label a summary. Between the ends, "median" may be a query."""
    seen = Counter(cells.values())
    categories = {x for x in seen if seen[x] > 1 and 2 * (len(seen) - 1) <= len(cells)} - {"Total", "Subtotal"}
    found = {n: match for n, x in cells.items() if x not in categories and (match := SUMMARY.fullmatch(x))}
    lines = [n for n, x in cells.items() if x and not re.fullmatch(r"[\d.]+%|p\d\d", x)]  # quantiles prove nothing
    blocks = [sorted(takewhile(found.get, end)) for end in (lines, lines[::-1])]
    summaries = [n for block in blocks for n in block if found[n]["sure"] or len({cells[k] for k in block}) > 1]
    return summaries + [n for n in lines[-FOOT:] if n in found and found[n]["sure"] and cells[n][0].isupper()]


def _times(rows: Rows, chosen: int, by: list[int], units: list[int], marks: str, semicolons: bool) -> Groups:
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
                    raise ValueError(f"line {line}: the unit {unit_of[group]!r} turns to {unit!r}; use one, or by=")
                readings[mark][group].append(time)
                whole |= match[1].isdecimal()
                if mark in cell and mark not in marked:
                    marked[mark] = f"line {line}: the {mark!r} in {cell!r} may mark decimals or thousands"
            elif is_missing(cell):
                readings[mark][group].append(math.nan)
            elif readings.pop(mark) is not None and not readings:
                fix = "write a number or NA, or give the name of the times as column= (--column)"
                raise ValueError(f"line {line}: {cell[:40]!r} in column {chosen + 1} is not a time; {fix}")
    if len(readings) > 1 and marked and ("," in marked or semicolons or whole):
        raise ValueError(f'{next(iter(marked.values()))}; give decimal="," or "." (--decimal , or --decimal .)')
    return next(iter(readings.values()))
