"""The files that a command writes."""

import logging
from pathlib import Path
from typing import NamedTuple, Self

lazy from matplotlib import rc_context
lazy from matplotlib.backend_bases import get_registered_canvas_class
lazy from matplotlib.figure import Figure

from theory.runtime.io import files


def warm_up() -> None:
    """Load Matplotlib, its fonts, and its readers of formulas and writers of files: half the cost of a first figure."""
    figure = Figure()
    figure.text(0, 0, "$x$")
    figure.draw_without_rendering()
    get_registered_canvas_class("pdf")


class Outputs(NamedTuple):
    """The files of one command."""

    csv: Path
    png: Path
    pdf: Path

    @classmethod
    def checked(cls, folder: files.PathLike, stem: str) -> Self:
        return cls(*(files.writable_file("--out", Path(folder, f"{stem}.{suffix}")) for suffix in cls._fields))

    def save_figure(self, figure: Figure) -> None:
        logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on the dates in Matplotlib's own fonts
        for path in (self.png, self.pdf):
            with files.replacing(path) as file, rc_context({"pdf.fonttype": 42}):  # journals refuse Type 3 fonts
                figure.savefig(file, format=path.suffix[1:], dpi=200)
            figure.set_layout_engine(None)  # the second file keeps the layout, which costs as much as the drawing
