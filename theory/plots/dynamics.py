"""One page of pictures of a DMFT run, or of several runs together."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from theory.dmft.solution import Solution
from theory.landscape.threshold_states import ThresholdStates, threshold_states
from theory.model import SpikedMatrixTensor
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import new_figure, shades

SIZE = (11.0, 6.4)
POINTS = 300  # of a curve
RINGING = 5  # times as many with a mass, under which the curves oscillate
GUIDE: dict[str, Any] = {"ls": (0, (4, 2)), "lw": 0.9}


def plot_dynamics(
    runs: Solution | Sequence[Solution], *, labels: Sequence[str] | None = None, figure: Figure | None = None
) -> Figure:
    """Draw m, the energy and μ against t; C at several ages; and the fluctuation-dissipation plot.

    The sixth panel shows the schedules, or else the effective temperature. Dashed lines mark the values of
    `threshold_states`, but for those that are NaN; they do not hold with batches or in a field. The axis of m is
    logarithmic. If m changes its sign it is so on both sides of 0, and in a field it is linear.

    Parameters
    ----------
    runs : Solution or sequence of Solution
        With several, each gets a colour and the two-time panels show one age.
    labels : sequence of str, optional
        One for each run.
    figure : matplotlib.figure.Figure, optional
        An empty one to draw on. Left out, it is a new pyplot figure.

    Returns
    -------
    matplotlib.figure.Figure
        With six axes.

    Raises
    ------
    ValueError
        If there is no run, or the labels do not match the runs in number.

    Examples
    --------
    >>> import theory
    >>> from matplotlib.figure import Figure
    >>> figure = theory.plot_dynamics(theory.solve_dmft(theory.MixedSpin({2: 0.5}), t_max=1), figure=Figure())
    >>> figure.axes[1].lines[1].get_ydata()  # the threshold energy
    [-1.0, -1.0]
    """
    runs = list(runs) if isinstance(runs, Iterable) else [runs]
    if not runs or not all(isinstance(run, Solution) for run in runs):
        raise ValueError("runs must hold at least one run, and only runs of solve_dmft.")
    if labels is not None and (isinstance(labels, str) or len(labels) != len(runs)):
        raise ValueError(f"labels must be a list with one label for each of the {len(runs)} runs, not {labels!r}.")
    figure = figure or new_figure(SIZE)
    overlap, energy, mu, correlation, response, heat = figure.subplots(2, 3, squeeze=False).ravel()
    single = len(runs) == 1
    _overlaps(overlap, runs, labels or [None] * len(runs))
    for run, colour in zip(runs, shades(len(runs)), strict=True):
        t, limit, end = _times(run), _limit(run), run.t[-1]
        _protocol(heat, run, t, limit, colour)
        for ax, name in (energy, "energy"), (mu, "mu"):
            ax.plot(t, getattr(run, name)(t), color=colour)
            if limit and not np.isnan(getattr(limit, name)):
                ax.axhline(
                    getattr(limit, name), color=colour, label="threshold states" if limit.q else "equilibrium", **GUIDE
                )
        waits = _ages(t[0], end / 2) if single else np.array([end / 10])
        for wait, shade in zip(waits, shades(waits.size) if single else [colour], strict=True):
            lag = np.geomspace(min(t[0], wait), end - wait, POINTS * _detail(run))
            correlation.plot(lag, run.C(wait + lag, wait), color=shade, label=f"$t'$ = {wait:.6g}")
        ages = _ages(t[0], end) if single else np.array([end])
        for age, shade in zip(ages, shades(ages.size) if single else [colour], strict=True):
            response.plot(*_response_curve(run, age), color=shade, label=f"$t$ = {age:.6g}")
    if (temperatures := {run.temperature for run in runs}) not in ({0.0}, {None}) and len(temperatures) == 1:
        span = response.get_ylim()
        response.plot([1, 0], [0, 1 / runs[0].temperature_at(0)], color="0.4", label="$(1 - C)/T$", **GUIDE)
        response.set_ylim(span)

    for ax in overlap, energy, mu, heat:
        ax.set(xlim=(min(_times(run)[0] for run in runs), max(run.t[-1] for run in runs)), xlabel="$t$")
        ax.set_xscale("log")
    energy.set_ylabel("energy")
    mu.set_ylabel(r"$\mu$")
    correlation.set(xscale="log", xlabel="$t - t'$", ylabel="$C(t, t')$")
    response.set(xlabel="$C(t, t')$", ylabel=r"$\chi(t, t')$", xlim=(min(0, response.get_xlim()[0]), 1.02))
    for ax in figure.axes:
        entries = dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
        if entries:
            ax.legend(entries.values(), entries.keys(), frameon=False, fontsize=8)
    if single:
        figure.suptitle(_title(runs[0]), fontsize="medium")
    return figure


def _detail(run: Solution) -> int:
    return RINGING if run.mass else 1


def _has_field(run: Solution) -> bool:
    return 1 in run.model.P_terms


def _response_curve(run: Solution, age: float) -> tuple[FloatArray, FloatArray]:
    if not run.mass:
        return run.fluctuation_dissipation(age)
    near = np.append(0, np.geomspace(min(run.history.micro, age) / 10, age / 2, POINTS * RINGING // 2))
    s = np.concatenate([age - near, near[::-1]])
    return run.C(age, s), run.chi(age, s)


def _times(run: Solution) -> FloatArray:
    """Evenly spaced in ln t, and more wherever the strips crowd."""
    first, ends = min(run.history.micro, run.t[-1]) / 10, run.history.plane.t
    t = np.append(np.geomspace(first, ends[-1], POINTS), np.linspace(ends[:-1], ends[1:], 6 * _detail(run)))
    return np.unique(t[t >= first])


def _ages(first: float, last: float) -> FloatArray:
    """Up to five powers of ten."""
    top = np.floor(np.log10(last) + 1e-9)
    powers = np.arange(min(max(top - 4, np.ceil(np.log10(5 * first))), top), top + 1)
    return np.asarray(np.minimum(10**powers, last))


def _limit(run: Solution) -> ThresholdStates | None:
    """The threshold states at the final temperature, unless the run ends with another loss than the model's."""
    if run.batch_fraction < 1 or _has_field(run):
        return None
    temperature, *weights = run.history.controls[-1, :, -1]
    return threshold_states(run.model, temperature) if np.allclose(weights, 1, atol=1e-3) else None


def _overlaps(ax: Axes, runs: list[Solution], labels: Sequence[str | None]) -> None:
    """The overlap, or the memory of the start if no run has one."""
    field = any(map(_has_field, runs))
    planted = field or any(run.m0 for run in runs)
    infinitesimal = not planted and all(run.infinitesimal for run in runs)
    curves = []
    for run in runs:
        t = _times(run)
        t = t[t <= run.growth_known_until] if planted or infinitesimal else t
        curves.append((t, run.m(t) if planted else run.log_growth(t) if infinitesimal else run.C(t, 0)))
    logarithmic = planted and not field and not any((y < 0).any() and (y > 0).any() for _, y in curves)
    for (t, y), colour, label in zip(curves, shades(len(runs)), labels, strict=True):
        ax.plot(t, abs(y) if logarithmic else y, color=colour, label=label)
    if logarithmic:
        ax.set(yscale="log", ylabel="$|m|$" if any((y < 0).any() for _, y in curves) else "$m$")
    elif planted:
        ax.axhline(0, color="0.8", lw=0.6, zorder=0)
        ax.set_ylabel("$m$")
        if not field:  # growth from a small start must stay visible
            decade = 10 ** np.floor(np.log10(min(abs(run.m0) for run in runs if run.m0)))
            ax.set_yscale("symlog", linthresh=decade, linscale=0.9 / np.log(10))  # this width makes no kink
            ax.autoscale_view()
    else:
        ax.set_ylabel(r"$\ln\,|m(t)/m(0)|$" if infinitesimal else "$C(t, 0)$")


def _protocol(ax: Axes, run: Solution, t: FloatArray, limit: ThresholdStates | None, colour: Any) -> None:
    if np.ptp(run.history.controls, axis=(0, 2)).any():
        names = ["temperature", *(f"weight of order {k}" for k in run.weighted_orders)]
        for n, name in enumerate(names):
            dashes = (4, 1.5, *(1, 1.5) * (n - 1)) if n else (1, 0)
            ax.plot(t, run.history.read(run.history.controls[:, n], t), color=colour, dashes=dashes, label=name)
        ax.set_ylabel("schedule")
        return
    heat = run.effective_temperature(t)
    ceiling = 3 * np.percentile(np.nan_to_num(abs(heat)), 90)  # it has no bound in an escape, or as a mass rings
    ax.plot(t, np.where(abs(heat) < ceiling, heat, np.nan), color=colour)
    ax.set_ylabel("effective temperature")
    if limit and np.isfinite(limit.effective_temperature):
        ax.axhline(limit.effective_temperature, color=colour, label="one-step aging" if limit.q else "bath", **GUIDE)


def _polynomial(terms: Mapping[int, float], x: str) -> str:
    return "".join(f"{a:+.4g}\\,{x}" + (f"^{{{k}}}" if k > 1 else "") for k, a in terms.items()).removeprefix("+")


def _title(run: Solution) -> str:
    model = run.model
    if isinstance(model, SpikedMatrixTensor):
        parts = [f"$p = {model.p}$", rf"$1/\Delta_2 = {model.snr:g}$", rf"$\Delta_p$ = {model.deltap:g}"]
    else:
        sums = (("Q", "q", model.Q_terms), ("P", "m", model.P_terms))
        parts = [f"${name} = {_polynomial(terms, x)}$" for name, x, terms in sums if terms]
    parts += [] if run.temperature is None else [f"$T = {run.temperature:g}$"]
    parts += [f"$M = {run.mass:g}$"] if run.mass else []
    parts += [f"$b = {run.batch_fraction:g}$", rf"$\tau = {run.persistence:g}$"] if run.batch_fraction < 1 else []
    parts += [f"$m_0$ = {run.m0:g}"] if run.m0 else []
    parts += [f"from equilibrium at $T = {run.start_temperature:g}$"] if run.start_temperature < np.inf else []
    return ",  ".join(parts)
