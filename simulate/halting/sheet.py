"""The header and the rows of a table in a text file, which is read once from top to bottom."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice
from statistics import mode

HEAD = 2000  # rows that show the layout; the others are never held in memory
UNIT = r"(?i:[mnuµμ]?s(?:ecs?)?|(?:milli|micro|nano)?se(?:conds?|kunden)|mins?|minutes?|h|hrs?|hours?|days?)"
NUMBER = rf"[-+−]?[.,]?\d[\d.,'’\xa0\u202f]*(?:[eE][-+]?\d+)?(?: ?{UNIT})?"
MISSING = r"(?i:nan|nat|#?n/?a|<na>|null|none)"
FAILED = r"(?i:-?inf(inity)?|[-–—?.]+|#+|#.+[!?]|#nv|missing|timed?[- ]?out|error|fail(ed)?|dnf|[tm]le|oom)"
DATE = r"\d+[-/. ]\w+[-/. ]\d{4}|\d{4}[-/]\d"
WORD = rf'(?!(?:{NUMBER}|{MISSING})(?!\S))[^\s"]\S*'
PAIR = r"(?<!\S)(\d[\d.]*),(\d+(?:e[-+]?\d+|[a-z]+)?|\d{3}(?:,\d{3})*(?:\.\d+)?)(?!\S)"  # 0,36 or 1,234.5
is_number, is_missing = re.compile(NUMBER).fullmatch, re.compile(f"|{MISSING}").fullmatch
# A cell that was meant as a measurement, such as 00:01.5 or "about 0.4", must not pass for a title or a name.
is_reading = re.compile(rf"(?!{DATE})[-+−<>~]? ?[.,]?\d.*|.* \d+[.,]\d+|{MISSING}|{FAILED}").fullmatch
is_comment = re.compile(r"\s*(##?|#{5,})( |\s*$)").match  # but not #metoo, or a spreadsheet's #N/A or ####

type Row = tuple[int, list[str]]  # the number of its line, and its cells
type Rows = Iterator[Row]
type Test = Callable[[str], object]
type Split = str | re.Pattern[str]  # the mark between cells, or the pattern of a cell between spaces


def read_sheet(file: Iterator[str], decimal: str | None, wanted: Test, sure: bool) -> tuple[list[str], Rows, Split]:
    """The name of each column, or "", and the rows. A ``wanted`` name marks the header; the user's own is ``sure``."""
    lines = list(islice(file, HEAD))
    if "\0" in "".join(lines[:1]):
        raise ValueError("it is not UTF-8 text; save it as CSV UTF-8")
    if re.match(r'\s*(\{\s*["}]|\[\s*([-\d"\[\]{]|null|NaN))', "".join(lines)):
        raise ValueError("it is JSON; write its times as CSV, or give them to HaltingTimes.measured")
    split = _split(["" if is_comment(line) else line.strip(" \n") for line in lines], decimal)
    rows = _rows(("" if is_comment(x) or (x.isspace() and split != "\t") else x for x in chain(lines, file)), split)
    read = list(islice(rows, HEAD))
    top = [(line, cells) for line, cells in read if any(cells) or cells == [""]]
    table = [cells for _, cells in top]
    low = table[len(table) // 2 :]  # clear of the titles
    width = mode(map(len, low)) if top else 0
    numeric = {n for n in range(width) for part in (low, table) if mostly(is_reading, (x[n] for x in part if x[n:]))}
    if not numeric:
        raise ValueError(f"no column holds numbers, down to line {top[-1][0]}" if top else "the file is empty")
    names, first = _header(top, width, numeric, wanted)
    start = top[first - 1][0] + 1 if sum(map(bool, names)) > 1 else top[first][0]
    notes = [line.lstrip("# ") for line in lines[: top[first][0]] if is_comment(line) and line.strip("# \n")]
    names = names or next((cells for _, cells in _rows(notes[-1:], split)), [])  # as numpy.savetxt writes them
    names = _aligned([x.removeprefix("#") for x in names], low, split, decimal, sure and any(map(wanted, names)))
    hashtags = any(names) and not any(map(is_comment, lines)) and not any(is_number(cells[0]) for cells in table)
    labelled = any(labels([cells[n] for cells in table[first:] if cells[n:]]) for n in range(width))

    def data() -> Rows:
        empty: list[Row] = []  # rows of bare marks: pandas's NaN between rows of numbers, and elsewhere a gap
        for line, cells in dropwhile(lambda row: row[0] < start, chain(read, rows)):
            if cells[1:] and not any(cells):
                empty += [] if labelled else [(line, [""] * len(names))]
                continue
            if cells[0].startswith("#") and not hashtags and not is_reading(cells[0]):
                raise ValueError(f"line {line} may be data or a comment; remove its #, or put a space after it")
            if len(cells) != len(names):  # between spaces, only the first cell keeps its place for sure
                if any(cells[len(names) :]) if isinstance(split, str) else numeric != {0}:
                    raise ValueError(f"line {line} has {len(cells)} cells, where the table has {len(names)}")
                cells += ["(no cell)"] * (len(names) - len(cells))
            yield from (*empty, (line, cells))
            empty.clear()

    return names, data(), split


def mostly(test: Test, cells: Iterable[str]) -> bool:
    return sum(1 if test(cell) else -1 for cell in cells if cell) > 0


def counts(cells: list[str]) -> bool:
    """Whether a column just numbers its rows."""
    numbers = [cell.removesuffix(".0") for cell in cells if is_number(cell)]
    return len(numbers) > 2 and any(numbers == [str(n + start) for n in range(len(numbers))] for start in (0, 1))


def labels(cells: list[str]) -> bool:
    return counts(cells) or mostly(lambda cell: not is_reading(cell), cells)


def _split(lines: list[str], decimal: str | None) -> Split:
    """The first mark that sets a number apart in most lines; failing that, spaces."""
    filled = [line for line in lines if re.search(r"\d", line)]
    for mark in "\t;|,":
        rows = [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in filled]
        apart = [row for row in rows if row[1:] and any(is_number(x) or is_missing(x) for x in map(str.strip, row))]
        if 2 * len(apart) > len(rows) and not (mark == "," and _within_numbers(lines, filled, decimal)):
            return mark
    unit = rf"[\d.,]+ {UNIT}(?!\S)|" if mostly(re.compile(rf"\d {UNIT}(?!\S)").search, filled) else ""
    words, phrases = (re.compile(rf'"[^"]*"|{unit}{x}[^ \t\n]+(?: \(\w+\))?') for x in ("", f"{WORD}(?: +{WORD})*|"))
    widths = {cell: [len(cell.findall(line)) for line in filled] or [1] for cell in (words, phrases)}
    even = max(widths, key=lambda cell: widths[cell].count(mode(widths[cell])))  # a query may have several words
    return even if mode(widths[even]) > 1 else "\x1f"  # a mark that no text holds, for a single column


def _within_numbers(lines: list[str], filled: list[str], decimal: str | None) -> bool:
    """Whether the comma in a line such as 0,36 is part of a number."""
    pairs = [pair for line in filled if (pair := re.search(PAIR, line)) and "," not in re.sub(PAIR, "", line)]
    at = lines.index(pairs[0].string) if pairs else 0
    above = next(filter(None, reversed(lines[:at])), "")
    if 2 * len(pairs) <= len(filled) or re.search(",(?! )", above):
        return False  # as under a header of two names
    plain = [words for line in filled if "," not in line and len(words := line.split()) == len(lines[at].split())]
    if any(map(is_number, chain(*plain))) or any(re.match(r"0\d", pair[2]) for pair in pairs):
        return True
    if decimal or counts([pair[1] for pair in pairs]):
        return decimal == ","
    if above and "," not in above and len({pair[1] for pair in pairs}) < len(pairs):
        return True  # under a single name a first number could only label its row, and labels do not repeat
    fix = 'give decimal="," (--decimal ,) for one, or decimal="." for two'
    raise ValueError(f"line {at + 1}: {lines[at]!r} may be one number or two; {fix}")


def _rows(lines: Iterable[str], split: Split) -> Rows:
    """Those that have cells, as a line of "" has: pandas writes it for NaN in a single column."""
    if not isinstance(split, str):
        for line, text in enumerate(lines, 1):
            if cells := split.findall(text.partition(" # ")[0]):  # a header would be one phrase
                yield line, [cell.strip('"') for cell in (cells if cells[1:] else re.split(r" +(?!\()", cells[0]))]
        return
    reader, line = csv.reader(lines, delimiter=split, skipinitialspace=True), 1
    for cells in reader:
        if reader.line_num > line and re.search(rf"\n(.*[{split}])? *{NUMBER} *([{split}\n]|$)", max(cells, key=len)):
            raise ValueError(f"line {line}: a quotation mark opens here and takes in the rows below")
        if any(cells := list(map(str.strip, cells))) or cells[1:] or (cells and split == "\x1f"):
            yield line, cells
        line = reader.line_num + 1


def _header(top: list[Row], width: int, numeric: set[int], wanted: Test) -> tuple[list[str], int]:
    """The row above the data that has a wanted name, or else the fullest row of text; and where the data begin."""

    def where(test: Test, *rows: list[str]) -> set[int]:
        return {n for cells in rows for n, cell in enumerate(cells) if cell and test(cell)}

    rows = [cells for _, cells in top]
    upper = [[""] * (width - len(row)) + row for row in rows[: len(rows) // 2 + 1]]
    text = [n for n, row in enumerate(upper) if where(bool, row, rows[n]) & numeric - where(is_reading, row, rows[n])]
    heads = [n for n in text if not where(is_number, rows[n])]
    named = [n for n in heads if where(wanted, rows[n]) and (len(rows[n]) >= width or n + 1 not in heads)]
    usual = [n for n, row in enumerate(rows) if len(row) >= width and set() < where(is_number, row) <= numeric]
    first = next((n for n in usual if width == 1 or n > min(named, default=-1)), len(rows) - 1)  # past any settings
    if above := [n for n in named if n < first]:
        return rows[above[-1]], above[-1] + 1
    above, row, below = [n for n in heads if n < first], rows[first], rows[first + 1 :]
    if below and not any(where(bool, rows[n]) >= numeric - {0} for n in above):  # the names may be numbers
        numbered, whole = list(map(str, range(width))), where(str.isdecimal, row) - where(str.isdecimal, *below)
        pandas = row in (numbered, ["", *numbered[:-1]]) and not counts([x[0] for x in rows if row[0]])
        if (pandas and (whole or not row[0])) or where(wanted, row) & numeric or (0 in numeric and labels(row[:1])):
            return row, first + 1
        if pandas or first in text or len(whole) > 1 or (not row[0] and all(x[0] for x in below)):
            raise ValueError(f'line {top[first][0]} may be data or a header; add one, or give a name, as column="200"')
    if above and rows[above[-1] + 1] == [""]:
        raise ValueError('the "" below its heading may be a gap or a missing time; delete it, or give column=')
    if above := [n for n in above if not where(is_number, *rows[n : above[-1]])]:
        at = max(above, key=lambda n: (sum(map(bool, rows[n])), top[n + 1][0] == top[n][0] + 1, width == 1 and n))
        return rows[at], at + 1  # the first of equals, since "bob,slow" is a run; in one column it would be a title
    filled = (where(is_reading if len(row) >= width else is_number, row) & numeric or row == [""] for row in rows)
    return [], next((n for n, found in enumerate(filled) if found), 0)


def _aligned(names: list[str], rows: list[list[str]], split: Split, decimal: str | None, sure: bool) -> list[str]:
    """A name for each column. R and pandas may write none over the labels of the rows."""
    short, text = (width := mode(map(len, rows))) - len(names), "\n".join(map(",".join, rows))
    keys = {tuple(x[:short]) for x in rows if all(not is_number(cell) or cell.isdecimal() for cell in x[:short])}
    fits = sure or (short == 1 and (width > 2 or labels([x[0] for x in rows])))  # else it may be a title
    torn = split == "," and decimal != "." and re.search(r"(?m)^\D.*,\d+,\d+(,|$)|,0\d+(,|$)", text)  # cat,0,36
    beyond = any(any(cells[len(names) - (names[-1:] == [""]) :]) for cells in rows)  # a mark may end each line
    if short > 0 and fits and beyond and len(keys) == len(rows) and (not torn or re.search(r"\d\.\d", text)):
        return [""] * short + names
    return names if len(names) == width or (isinstance(split, str) and names and not beyond) else [""] * width
