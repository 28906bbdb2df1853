"""The fields on the two-time plane: how they are stored.

Time is cut into strips. In a strip, each row F(t, ·) is cut into cells, numbered from the diagonal to t′ = 0.
A point is given by its lag t − t′ and by its past time t′ together, because at late times either one, computed
from the other, would lose its digits. ``dt`` is always the time since the start of a strip.

A plane with a *grain* is a lattice, on which integrals are sums. Its row t holds the t points with t′ = 0 to t − 1, so
the diagonal lies at the lag 1. Every node and edge is a whole number, and a cell or strip with as many points as nodes
is exact. No cell is sheared there: those fixed in the lag and those fixed in t′ overlap.
"""

from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray

from theory.dmft.collocation.radau import Radau, basis, through, whole
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined

CELL = np.dtype(
    [
        ("lag", "f8"),  # of the edge nearer the diagonal, at the start of the strip
        ("past", "f8"),  # t′ of that edge
        ("width", "f8"),
        ("speed", "f8"),  # d(lag)/dt of that edge, from FIXED_LAG to FIXED_PAST
        ("spread", "f8"),  # d(width)/dt
        ("bend", "f8"),  # κ in x = (1 + κ) y/(1 + κy), which maps the fraction y of the width to the polynomial's x
        ("pieces", "i8"),  # Gauss rules that the cell needs
        ("bundle", "i8"),  # its number from 1 on, or 0 for a plain cell; see `layout.bundles`
        ("leaf", "i8"),  # the first of a bundle's leaves, which are its pieces
    ]
)
type Cells = NDArray[np.void]

FIXED_LAG, FIXED_PAST = 0.0, 1.0  # the speeds of an edge that keeps its lag, and of one that keeps its t′
SYMMETRIC, CAUSAL = 0, 1  # the fields S and G
EDGE, MEAN, PLACES, GRAM = 2, 3, 4, 5  # rows of a bundle's rule: see `Plane.tests`; from GRAM on, ∫ φᵢ φⱼ dt′
HAIR = 1e-300  # added to a width, since a cell that opens at the diagonal starts with none


class Plane(NamedTuple):
    in_time: Radau
    in_cell: Radau
    t: FloatArray  # strip n is (t[n], t[n + 1]]
    first: NDArray[np.int64]  # and owns cells first[n] to first[n + 1]
    cells: Cells
    F: FloatArray  # [field, time node, node of any cell]
    grain: int  # 1 for a lattice, and otherwise 0
    time_rules: FloatArray  # for `lagrange`: one for each strip of a lattice, and otherwise one for all
    cell_rules: FloatArray
    leaves: Cells  # of all bundles
    leaf_bases: FloatArray  # [leaf, its node, node of its bundle]
    parts: Cells  # [bundle, 2]: the cells that it was made of
    bundle_rules: FloatArray  # [bundle, row, node]

    @classmethod
    def _from_file(cls, **fields: Any) -> Self:
        """Files of format 1 have no grain, no tables of rules and no bundles."""
        cells = np.zeros(fields["cells"].size, CELL)
        cells[list(fields["cells"].dtype.names)] = fields["cells"]
        return cls(**empty_plane(fields["in_time"], fields["in_cell"])._asdict() | fields)._replace(cells=cells)

    def time_rule(self, length: float) -> Radau:
        """That of a strip."""
        return through(whole(length * self.in_time.nodes) / length) if self.grain else self.in_time

    def cell_rule(self, cells: Cells) -> Radau:
        """That of all cells, or on a lattice that of each."""
        if not self.grain:
            return self.in_cell
        bend, width = cells["bend"][:, None], cells["width"][:, None]
        return through(coordinate(bend, whole(width * fraction(bend, self.in_cell.nodes)), width))

    def places(self, cells: Cells) -> FloatArray:
        """The coordinates x of the nodes, as [cell, node]."""
        return self._but_for_bundles(cells, self.cell_rule(cells).nodes, PLACES)

    def tests(self, cells: Cells) -> FloatArray:
        """[cell, row, node] takes a function to its last two modes, its value on the inner edge and its mean."""
        rule = self.cell_rule(cells)
        rows = rule.legendre[..., -2:, :], rule.basis(np.zeros(()))[..., None, :], rule.legendre[..., :1, :]
        return self._but_for_bundles(cells, np.concatenate(rows, axis=-2), slice(PLACES))

    def _but_for_bundles(self, cells: Cells, plain: FloatArray, rows: int | slice) -> FloatArray:
        if self.grain:
            return plain
        result, bundle = np.repeat(plain[None], cells.size, axis=0), cells["bundle"]
        if self.parts.size:
            result[bundle > 0] = self.bundle_rules[bundle[bundle > 0] - 1, rows]
        return result

    def rounded(self, x: FloatArray) -> FloatArray:
        return np.rint(x) if self.grain else x

    def extended(self, end: float, cells: Cells, F: FloatArray) -> Plane:
        """``F`` holds the new strip too."""
        longer = self._replace(
            t=np.append(self.t, end),
            first=np.append(self.first, self.first[-1] + cells.size),
            cells=np.concatenate([self.cells, cells]),
            F=F,
        )
        if not self.grain:
            return longer
        return longer._replace(
            time_rules=np.concatenate([self.time_rules, _tabled(self.time_rule(end - self.end))]),
            cell_rules=np.concatenate([self.cell_rules, _tabled(self.cell_rule(cells))]),
        )

    def for_kernels(self) -> Plane:
        """While a run grows, F is the first part of a longer array. Compiled code needs that one."""
        return self if self.F.flags.c_contiguous else self._replace(F=cast(FloatArray, self.F.base))

    def last_strip(self, F: FloatArray) -> Plane:
        """A plane that holds nothing but other fields on the last strip."""
        first, cells = self.first[-2:] - self.first[-2], self.last_cells
        rules: dict[str, Any] = {"time_rules": self.time_rules[-1:], "cell_rules": self.cell_rules[-cells.size :]}
        return self._replace(t=self.t[-2:], first=first, cells=cells, F=np.ascontiguousarray(F), **rules)

    @property
    def end(self) -> float:
        return float(self.t[-1])

    @property
    def last_cells(self) -> Cells:
        return self.cells[self.first[-2] :]

    def locate(self, t: FloatArray, side: Literal["left", "right"] = "left") -> tuple[NDArray[np.intp], FloatArray]:
        """The strip of each time, and its place in it from 0 to 1. ``side`` says which of two strips owns their end."""
        strip = np.searchsorted(self.t[1:-1], t, side)
        return strip, np.asarray((t - self.t[strip]) / (self.t[strip + 1] - self.t[strip]))

    def basis(self, strip: NDArray[np.intp], x: FloatArray) -> FloatArray:
        """The Lagrange polynomials in time, along a new last axis."""
        rules = self.time_rules[strip if self.grain else 0]
        return basis(rules[..., 0, :], rules[..., 1, :], x)

    def read(self, series: FloatArray, t: FloatArray, side: Literal["left", "right"] = "left") -> FloatArray:
        """A function of one time, given as [strip, time node], at any times."""
        strip, x = self.locate(t, side)
        return np.asarray(np.einsum("...l,...l->...", series[strip], self.basis(strip, x)))


def _tabled(rule: Radau) -> FloatArray:
    return np.stack([rule.nodes, rule.barycentric], axis=-2).reshape(-1, 2, rule.nodes.shape[-1])


def empty_plane(in_time: Radau, in_cell: Radau, grain: int = 0) -> Plane:
    F, rules = np.empty((2, in_time.nodes.size, 0)), (_tabled(in_time)[grain:], _tabled(in_cell)[grain:])
    cells, size = np.empty(0, CELL), in_cell.nodes.size
    bundles = cells, np.empty((0, size, size)), np.empty((0, 2), CELL), np.empty((0, GRAM + size, size))
    return Plane(in_time, in_cell, np.zeros(1), np.zeros(1, np.int64), cells, F, grain, *rules, *bundles)


def fraction(bend: Any, x: Any) -> Any:
    """The fraction of a cell's width that lies below its coordinate x."""
    return x / (1 + bend * (1 - x))


def coordinate(bend: Any, depth: Any, width: Any) -> Any:
    """The inverse of `fraction`, for the fraction depth/width."""
    return (1 + bend) * depth / (width + bend * depth)


inlined_fraction, inlined_coordinate = inlined(fraction), inlined(coordinate)
