"""Tables, for the terminal and as CSV."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from theory.runtime.io import files


def write_csv(path: files.PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with files.replacing(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file, "replace"), lineterminator="\n")
        writer.writerows([_as_text(x) if isinstance(x, str) else x for x in row] for row in chain([header], rows))


def _as_text(cell: str) -> str:
    """A spreadsheet would take text that starts with one of these signs for a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with floats to six digits and a dash for NaN."""
    lines = [
        [f"{x:.6g}".replace("nan", "-") if isinstance(x, float) else str(x) for x in row] for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
