"""The figure. Lightness, hatching and dashes carry the meaning, so that it survives grey print."""

import textwrap
from dataclasses import replace
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from phase_diagrams.diagram import Curve, Diagram, Point
from phase_diagrams.optimizers import in_words
from theory.plots.recovery import power_of_ten
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, GREEN, PURPLE, VERMILION
lazy from theory.measure.recovery.required import chance_sought

SIZE = (8.6, 4.8)
BOTTOM = 0.5

LINES: dict[str, dict[str, Any]] = {
    "trivialization": {"label": "trivialization (Kac–Rice)", "color": "0.25", "lw": 1.1, "dashes": (7, 2, 1, 2, 1, 2)},
    "gradient_flow": {"label": "gradient flow", "color": BLUE, "lw": 1.7, "dashes": (4, 1.5)},
    "langevin": {"color": VERMILION, "lw": 1.7},
    "ml_amp": {"label": "maximum-likelihood AMP", "color": "#00664A", "lw": 1.1, "dashes": (5, 1.5, 1, 1.5)},
    "maximum_likelihood": {"label": "maximum likelihood", "color": "#7A1F5C", "lw": 1.3, "dashes": (8, 1.5)},
    "amp": {"label": "AMP", "color": "black", "lw": 1.0},
    "it": {"label": "information-theoretic", "color": "black", "lw": 1.2, "dashes": (3, 1.5)},
    "dynamic_spinodal": {"label": "spinodals", "color": "black", "lw": 1.0, "dashes": (1, 1.5)},
    "algorithmic_spinodal": {"color": "black", "lw": 1.0, "dashes": (1, 1.5)},
}
WARM = [(VERMILION, "o"), (PURPLE, "^"), ("#8C510A", "D"), (GREEN, "v")]  # for each temperature in turn
# For each optimizer in turn: colour, marker and dashes.
DISCRETE = [
    ("#B8860B", "p", (1, 0.8)),
    ("#5E3C99", "h", (3, 0.8, 1, 0.8)),
    ("#008B8B", "<", (2, 0.8)),
    ("#B2182B", ">", (5, 0.8, 1, 0.8, 1, 0.8)),
    ("0.35", "d", (1, 2)),
]
SIZE_MARKERS = "v^D*P"
LEGEND_WIDTH, LEGEND_HEIGHT = 36, 255  # in characters, and in points of type


def draw(diagram: Diagram, ax: Axes, hidden: set[str]) -> Axes:
    diagram = replace(
        diagram,
        temperatures=() if "langevin" in hidden else diagram.temperatures,
        points=tuple(point for point in diagram.points if point.line not in hidden),
    )
    shown = [c for c in diagram.curves if c.optimizer and c.line not in hidden]
    shown += [c for c in diagram.curves if c.line in ("gradient_flow", "langevin")]
    top = max(1.25 * max(np.nanmax(c.snr) for c in shown), 2.0)
    top = max([top, *(1.1 * trials.snr for trials in diagram.trials)])
    top = max([top, *(1.1 * x.snr for x in diagram.points if x.N and x.status == "ok")])
    ax.set(xscale="log", yscale="log", xlim=diagram.deltap, ylim=(BOTTOM, top))
    ax.set(xlabel=r"tensor noise $\Delta_p$", ylabel=r"matrix signal-to-noise ratio $1/\Delta_2$")
    ax.set_title(f"Spiked matrix-tensor model, $p = {diagram.p}$", fontsize="medium")
    for axis, (low, high) in ((ax.xaxis, diagram.deltap), (ax.yaxis, (BOTTOM, top))):
        decades = np.log10(high / low)
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)) if decades > 0.9 else MaxNLocator(6))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    regions = _shade(diagram, ax, top, hidden)
    entries = _lines(diagram, ax, hidden) + _points(diagram, ax) + _optimizers(diagram, ax, hidden)
    entries += _finite_sizes(diagram, ax) + _trials(diagram, ax) + regions
    ax.legend(
        handles=entries,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        frameon=False,
        fontsize=min(8.5, LEGEND_HEIGHT / sum(entry.get_label().count("\n") + 1.4 for entry in entries)),
        handlelength=2.8,
    )
    _name_phases(diagram, ax, top)
    _magnify(diagram, ax, top, hidden)
    return ax


def _shade(diagram: Diagram, ax: Axes, top: float, hidden: set[str]) -> list[Any]:
    """Fill the regions that exist in the range, for Langevin's first temperature, and return them for the legend."""
    deltap = np.unique(np.concatenate([np.geomspace(*diagram.deltap, 1000), *(c.deltap for c in diagram.curves)]))

    def along(line: str, missing: float) -> FloatArray:
        curve = diagram.curve(line)
        snr = np.interp(np.log(deltap), np.log(curve.deltap), curve.snr)
        return np.where(np.isnan(snr), missing, snr)

    it, flow = along("it", 0.0), np.ones(deltap.size) if "gradient_flow" in hidden else along("gradient_flow", 1.0)
    possible = np.clip(it, BOTTOM, 1)
    regions: list[tuple[str, Any, Any, dict[str, Any]]] = [("easy", flow, top, {"fc": "#F6FBF1"})]
    if diagram.temperatures:
        heat = diagram.temperatures[0]
        langevin, window = along("langevin", 1.0), along("langevin_reentrance", 1.0)
        opens = along("langevin_reentrance_bottom", np.inf)
        name = "Langevin" if len(diagram.temperatures) == 1 else f"Langevin at $T = {heat:g}$"
        regions += [
            ("easy, but not for gradient flow", langevin, flow, {"fc": "#D5E8F6"}),
            (
                f"easy, but neither for gradient\nflow nor for {name}",
                1.0,
                np.minimum(langevin, flow),
                {"fc": "#97BEE0"},
            ),
            (f"easy, but not for {name}", flow, langevin, {"fc": "#F3C9AE"}),
            (f"re-entrant window of {name}", opens, window, {"fc": "#D5E8F6", "hatch": "....", "ec": VERMILION}),
        ]
    else:
        regions.append(("easy, but not for gradient flow", 1.0, flow, {"fc": "#D5E8F6"}))
    regions += [
        (
            "hybrid-hard",
            np.maximum(it, 1),
            along("algorithmic_spinodal", 1.0),
            {"fc": "none", "hatch": "/////", "ec": "#4B2A6B"},
        ),
        ("hard", possible, 1.0, {"fc": "#F7DE9B"}),
        ("impossible", BOTTOM, possible, {"fc": "#A3A3A3"}),
    ]
    shown = []
    for label, low, high, style in regions:
        if np.any(high > low * (1 + 1e-6)):
            shown.append(ax.fill_between(deltap, np.minimum(low, high), high, label=label, lw=0, zorder=0, **style))
    return shown


def _name_phases(diagram: Diagram, ax: Axes, top: float) -> None:
    """Write AMP's three phases into the picture, each where it has room."""
    it, level = diagram.curve("it"), np.sqrt(BOTTOM)
    hard = it.deltap[~(it.snr > level)].max(initial=diagram.deltap[0])
    edge, place = (
        np.log(hard / diagram.deltap[0]) / np.log(diagram.deltap[1] / diagram.deltap[0]),
        ax.get_yaxis_transform(),
    )
    for name, left, right, snr in (("hard", 0, edge, level), ("impossible", edge, 1, level), ("easy", 0, 1, top / 1.2)):
        if right - left > 0.16:
            ax.text((left + right) / 2, snr, name, transform=place, ha="center", va="center", style="italic")


def _broken(curve: Curve) -> tuple[FloatArray, FloatArray]:
    """The curve's points, with a gap at each jump."""
    jumps = np.flatnonzero(abs(np.diff(np.log1p(curve.snr))) > 1e4 * np.diff(np.log(curve.deltap))) + 1
    return np.insert(curve.deltap, jumps, np.nan), np.insert(curve.snr, jumps, np.nan)


def _warm_styles(diagram: Diagram) -> dict[float, tuple[str, str]]:
    return dict(zip(diagram.temperatures, cycle(WARM), strict=False))


def _lines(diagram: Diagram, ax: Axes, hidden: set[str]) -> list[Any]:
    drawn, held = [], {curve.line for curve in diagram.curves}  # a saved diagram may lack a line
    for line, style in LINES.items():
        if line == "langevin":
            for n, (heat, (colour, _)) in enumerate(_warm_styles(diagram).items()):
                look: dict[str, Any] = style | {"color": colour} | ({"dashes": (12 / n, 1.2)} if n else {})
                drawn += ax.plot(*_broken(diagram.curve(line, heat)), label=f"Langevin, $T = {heat:g}$", **look)
                for edge in ("langevin_reentrance", "langevin_reentrance_bottom"):
                    ax.plot(*_broken(diagram.curve(edge, heat)), **look)
        elif line in held - hidden and (diagram.curve(line).snr > BOTTOM).any():
            artists = ax.plot(*_broken(diagram.curve(line)), **style)
            drawn += artists if "label" in style else []
    return drawn


def _points(diagram: Diagram, ax: Axes) -> list[Any]:
    drawn, continuous = [], [x for x in diagram.points if x.status == "ok" and not (x.optimizer or x.N)]
    for slow, (heat, (colour, marker)) in product((False, True), ({0.0: (BLUE, "s")} | _warm_styles(diagram)).items()):
        points = [x for x in continuous if (x.line == "slow_growth", x.temperature) == (slow, heat)]
        if points and slow:
            label = f"slow growth at $t = {points[0].t:g}$, $T = {heat:g}$"
            drawn.append(_bars(ax, points, color=colour, marker=marker, ms=3.5, lw=0.7, label=label))
        elif points:
            drawn.append(_measured(ax, points, f"DMFT, $T = {heat:g}$", colour, marker))
    return drawn


def _finite_sizes(diagram: Diagram, ax: Axes) -> list[Any]:
    """Each has the colour of its line at N = ∞, and a marker for its size."""
    drawn, points = [], [x for x in diagram.points if x.N]
    sizes = zip(sorted({x.N or 0 for x in points}), cycle(SIZE_MARKERS), strict=False)
    for (heat, (colour, _)), (N, marker) in product(({0.0: (BLUE, "")} | _warm_styles(diagram)).items(), sizes):
        line = [x for x in points if (x.temperature, x.N) == (heat, N)]
        if any(x.snr > 0 for x in line):
            chance = chance_sought(diagram.p, line[0].deltap, line[0].probability or 0)
            label = f"$N = {power_of_ten(N)}$, $T = {heat:g}$: {100 * chance:g}% by $t = {line[0].t:g}$"
            deltap, snr = np.transpose([(x.deltap, x.snr or np.nan) for x in line])
            drawn += ax.plot(deltap, snr, color=colour, lw=0.8, marker=marker, ms=4, zorder=3, label=label)
    return drawn


def _optimizers(diagram: Diagram, ax: Axes, hidden: set[str]) -> list[Any]:
    drawn = []
    for optimizer, (colour, marker, dashes) in zip(diagram.optimizers, cycle(DISCRETE), strict=False):
        if (curve := diagram.curve(optimizer)).line in hidden:
            continue
        label = textwrap.fill(", ".join(in_words(optimizer)), LEGEND_WIDTH)
        drawn += ax.plot(*_broken(curve), color=colour, lw=1.9, dashes=dashes, label=label)
        if points := [x for x in diagram.points if x.line == curve.line and x.status == "ok"]:
            drawn.append(_measured(ax, points, "its DMFT", colour, marker))
    return drawn


def _measured(ax: Axes, points: list[Point], name: str, colour: str, marker: str) -> Any:
    worst = np.ceil(1e4 * max(x.error / x.snr for x in points)) / 100
    label = f"{name} (error < {worst:g}%)"
    return _bars(ax, points, color=colour, marker=marker, ms=6, mfc="white", mew=1.2, ls="", label=label)


def _bars(ax: Axes, points: list[Point], **look: Any) -> Any:
    deltap, snr, error = np.transpose([(x.deltap, x.snr, x.error) for x in points])
    return ax.errorbar(deltap, snr, error, capsize=1.5, elinewidth=0.8, zorder=3, **look)


def _trials(diagram: Diagram, ax: Axes) -> list[Any]:
    drawn = []
    for marker, wanted in ("+", True), ("x", False):
        if points := [(x.deltap, x.snr) for x in diagram.trials if (x.recovered > 0.5) == wanted]:
            label = (
                "descent recovers the signal"
                if wanted
                else "descent fails; all runs at\n"
                + diagram.trials_in_words().replace(", t", ",\nt").replace("m0", "$m_0$")
            )
            drawn += ax.plot(
                *np.transpose(points), marker, color="black", ms=6 if wanted else 4, mew=1.1, label=label, zorder=4
            )
    return drawn


def _magnify(diagram: Diagram, ax: Axes, top: float, hidden: set[str]) -> None:
    """An inset on the tip of the hybrid-hard region, if that region is too thin to be seen."""
    spinodal = diagram.curve("algorithmic_spinodal")
    if not np.isnan(spinodal.snr[-1]) or not (spinodal.snr > 1).any():
        return
    tip = np.nanargmax(spinodal.snr)
    deltap, snr = spinodal.deltap[tip], spinodal.snr[tip]
    if np.log(snr) > 0.12 * np.log(top / BOTTOM):
        return
    xlim = max(0.5 * deltap, diagram.deltap[0]), min(1.2 * deltap, diagram.deltap[1])
    inset = ax.inset_axes((0.69, 0.68, 0.295, 0.3), xlim=xlim, ylim=(1 - 0.35 * (snr - 1), 1 + 1.5 * (snr - 1)))
    _shade(diagram, inset, top, hidden)
    _lines(diagram, inset, hidden)
    inset.tick_params(labelsize=7, length=2, pad=1.5)
    inset.locator_params(nbins=4)
    ax.add_patch(
        Rectangle(
            (xlim[0], inset.get_ylim()[0]),
            xlim[1] - xlim[0],
            np.ptp(inset.get_ylim()),
            fill=False,
            ec="0.2",
            lw=0.6,
            zorder=4,
        )
    )
