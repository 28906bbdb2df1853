"""Tables, for the terminal and as CSV."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from theory.runtime.io import files


def write_csv(path: files.PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with files.replacing(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file, "backslashreplace"), lineterminator="\n")
        writer.writerows([_as_text(x) if isinstance(x, str) else x for x in row] for row in chain([header], rows))


def _as_text(cell: str) -> str:
    """A spreadsheet would take text that starts with one of these signs for a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def escaped(text: str) -> str:
    r"""As Python would write it in ASCII, such as \u65e5 for 日."""
    return text.encode("unicode_escape").decode()


def printable(text: str) -> str:
    """A user's text on one line. Control characters are escaped, and so are a file name's bytes that are not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: escaped(found[0]), text)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with floats to six digits and a dash for NaN."""
    lines = [
        [f"{x:.6g}".replace("nan", "-") if isinstance(x, float) else printable(str(x)) for x in row]
        for row in [header, *rows]
    ]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(_padded, line, widths, strict=True)).rstrip() for line in lines)


def _width(text: str) -> int:
    """On a terminal, where a Chinese character takes two places and a combining accent none."""
    return sum(1 + (unicodedata.east_asian_width(x) in "WF") for x in text if not unicodedata.combining(x))


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))
