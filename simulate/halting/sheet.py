"""Rows and numbers from a text file, as people and spreadsheets write them."""

import csv
import io
import re
from itertools import groupby
from typing import NamedTuple

UNITS = r"ns|us|µs|ms|s|secs?|(?:milli|micro)?se(?:conds?|kunden)|min|minutes?|h|hours?"
TIMES = r"(?:run|wall)?times?|durations?|elapsed|latency|(?:lauf)?zeit|dauer|temps|durée|ti?empo|duración"
NUMBER = re.compile(rf"(?P<digits>[-+−]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][-+]?\d+)?) ?(?P<unit>{UNITS})?")
COMMENT = re.compile(r"\s*#(\s*$|#? )")  # but not #metoo, or a spreadsheet's #N/A or ####
PAIR = re.compile(r"\s*(\d+)(?:,(\d+))?( +[^,]+)?\s*")
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]
    comment: bool

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def number(self, column: int) -> str:
        """The cell without its unit."""
        return match["digits"].strip() if (match := NUMBER.fullmatch(self.cell(column))) else self.cell(column)

    def numeric(self) -> frozenset[int]:
        return frozenset(n for n, cell in enumerate(self.cells) if not self.comment and NUMBER.fullmatch(cell))


def rows_of(text: str, decimal: str | None) -> tuple[list[Row], str | None]:
    """Those that are not blank, and the mark between their cells."""
    lines = text.split("\n")
    filled = [line for line in lines if not COMMENT.match(line) and re.search(r"\d", line)]
    separator = next((mark for mark in "\t;|," if _separates(mark, filled[:200])), None)
    if separator == "," and _decimal_commas(lines, filled, decimal):
        separator = None
    if separator is None:
        split = [
            (n, _words(COMMENT.sub("", line, 1) if COMMENT.match(line) else line)) for n, line in enumerate(lines, 1)
        ]
    else:
        reader, split, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), [], 1
        try:
            for cells in reader:
                if reader.line_num > line and any(
                    separator in cell and "\n" in cell and re.search(r"\n\s*\d", cell) for cell in cells
                ):
                    raise csv.Error("a quotation mark opens here and takes in the rows below")
                split.append((line, cells))
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(f"line {line}: {error}") from None
    rows = [Row(n, [cell.strip() for cell in cells], bool(COMMENT.match(lines[n - 1]))) for n, cells in split]
    return [row for row in rows if any(row.cells)], separator


def _separates(mark: str, lines: list[str]) -> bool:
    """Whether it sets a number apart in most lines. A comma need not, as it may be a decimal one."""
    split = [[cell.strip(' "') for cell in line.split(mark)] for line in lines if mark in line]
    return 2 * sum(mark == "," or any(map(NUMBER.fullmatch, cells)) for cells in split) > len(lines)


def _words(line: str) -> list[str]:
    """Cells between spaces. Beside a number, words in a row are one cell, such as a query."""
    words = [word.strip('"') for word in re.findall(r"[^ \t]+", line)]
    runs = [(numeric, list(run)) for numeric, run in groupby(words, lambda word: bool(NUMBER.fullmatch(word)))]
    return (
        words if len(runs) == 1 else [cell for numeric, run in runs for cell in (run if numeric else [" ".join(run)])]
    )


def _decimal_commas(lines: list[str], filled: list[str], decimal: str | None) -> bool:
    """Whether a line such as 0,36 is one number or two."""
    pairs = [match for line in filled if (match := PAIR.fullmatch(line))]
    if 2 * len(pairs) <= len(filled):
        return False
    above = [line for line in lines[: lines.index(pairs[0][0])] if line.strip()]
    one = any(pair[3] or not pair[2] or re.match(r"0\d", pair[2]) for pair in pairs)
    numbered = counts([pair[1] for pair in pairs])
    if above and len(cells := next(csv.reader(above[-1:]))) == 2 and cells[1].strip():  # two names, or one with a comma
        if decimal:
            return decimal == ","
        if not numbered and re.search(rf"\b({TIMES}), ?(in )?[(\[]?({UNITS})[)\]]?\s*$", above[-1], re.I):
            return True
        if not one and (numbered or (cells[1][0] != " " and any(pair[1] != "0" for pair in pairs))):
            return False
    elif decimal or one:
        return decimal != "." or one
    elif numbered or above:
        return not numbered
    raise ValueError(
        f"line {lines.index(pairs[0][0]) + 1}: {pairs[0][0].strip()!r} may be one number or two; "
        'give decimal="," (--decimal ,) for one, or decimal="." for two'
    )


def counts(cells: list[str]) -> bool:
    """Whether a column just numbers its rows."""
    return (
        len(cells) > 2
        and all(map(str.isdecimal, cells))
        and all(int(cell) == int(cells[0]) + n for n, cell in enumerate(cells))
    )


def decimal_mark(rows: list[Row], column: int, separator: str | None) -> str:
    """From the whole column, since 1,234 alone could be either. So could 1.234, beside 850 or between semicolons."""
    marked = [(row, cell) for row in rows if NUMBER.fullmatch(cell := row.number(column)) and re.search("[.,]", cell)]
    for _, cell in marked:
        if not GROUPED.fullmatch(cell):
            last = re.findall("[.,]", cell)[-1]
            return last if cell.count(last) == 1 else ",."[last == ","]
    grouping = separator == ";" or any(row.number(column).isdecimal() for row in rows)
    if doubtful := [(row, cell) for row, cell in marked if grouping or "," in cell]:
        row, cell = doubtful[0]
        raise ValueError(
            f"line {row.line}: the {cell[-4]!r} in {cell!r} may mark decimals or thousands; "
            'give decimal="," or "." (--decimal , or --decimal .)'
        )
    return "."


def value(cell: str, decimal: str) -> float | None:
    """None for anything but a number, whose thousands may be grouped."""
    group = f"[{',.'[decimal == ',']}'’ \u00a0\u202f]"
    match = re.fullmatch(rf"([-+−]?)([1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d*)(?:[{decimal}](\d*))?([eE][-+]?\d+)?", cell)
    if not match or not (match[2] or match[3]):
        return None
    return float(f"{match[1].replace('−', '-')}{re.sub(group, '', match[2])}.{match[3] or 0}{match[4] or ''}")
