"""Bands of simulated runs, with the theory over them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulate.comparison import prediction
from simulate.spiked.runs import Runs, checked_runs, on_sphere
from theory.landscape.hessian import hessian_spectrum
from theory.model import MixedSpin, Model
from theory.optimizer import temperatures_of
from theory.runtime.checks import FloatArray
from theory.runtime.io.figures import BLUE, VERMILION, new_figure

SIZE = (11.0, 6.2)
THEORY = {"color": VERMILION, "lw": 1.3, "dashes": (4, 1.5)}


def plot_runs(runs: Runs, theory: dict[str, FloatArray] | None = None, figure: Figure | None = None) -> Figure:
    """Draw a panel for each observable: the runs as bands, and the theory over them.

    Parameters
    ----------
    runs : Runs
        Those that leave the sphere get a panel for the cosine beside that for m. Each schedule gets one too.
    theory : dict of str to array, optional
        The curves, by observable. Left out, it is ``prediction(runs)``; an empty one draws none.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. Left out, pyplot opens one.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    ValueError
        If ``runs`` is no Runs, or its theory would not fit in memory.

    Examples
    --------
    >>> import simulate, theory
    >>> runs = simulate.amp(theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), N=100, m0=0.3, steps=5)
    >>> [ax.get_ylabel() for ax in plot_runs(runs, figure=Figure()).axes]
    ['$m$', 'cosine', 'energy']
    """
    checked_runs(runs)
    figure, theory = figure or new_figure(SIZE), prediction(runs) if theory is None else theory
    is_amp, middle = isinstance(runs.algorithm, str), runs.kept.size // 2
    panels = [("$m$", runs.t, runs.m, theory.get("m"))]
    if not on_sphere(runs.algorithm):
        panels += [("cosine", runs.t, runs.cosine, theory.get("cosine"))]
    panels += [("energy", runs.t, runs.energy, theory.get("energy"))]
    if not is_amp:
        C = theory["C"][middle] if "C" in theory else None
        panels += [(r"$\mu$", runs.t, runs.mu, theory.get("mu"))]
        panels += [(f"$C(t, {runs.t[runs.kept[middle]]:g})$", runs.t[runs.kept], runs.C[:, middle], C)]
    if runs.chi is not None:
        panels += [(rf"$\chi(t, {runs.t[runs.response_from]:g})$", runs.t, runs.chi, theory.get("chi"))]
    count = len(panels) + len(runs.schedules) + (runs.hessian is not None)
    rows = 1 if count <= 3 else 2 if count <= 8 else 3
    axes = [figure.add_subplot(rows, -(-count // rows), n + 1) for n in range(count)]
    for ax, (name, t, values, exact) in zip(axes, panels, strict=False):
        _band(ax, t, values)
        if exact is not None:
            ax.plot(t, exact, label=r"theory, $N = \infty$", **THEORY)  # type: ignore[arg-type]
        ax.set(xlabel="step" if is_amp else "$t$", ylabel=name)
        ax.locator_params(axis="x", nbins=6)
    for ax, (name, values) in zip(axes[len(panels) :], runs.schedules.items(), strict=False):
        ax.stairs(values[:-1], runs.t, baseline=None, color="0.3")
        ax.set(xlabel="$t$", ylabel=name)
    axes[0].legend(frameon=False, fontsize=8)
    if runs.hessian is not None:
        _spectrum(axes[-1], runs, runs.hessian, theory)
    figure.suptitle(f"{len(runs.m)} {runs.method} runs at $N$ = {runs.N:g}", fontsize="medium")
    return figure


def _band(ax: Axes, t: FloatArray, values: FloatArray) -> None:
    mean = values.mean(axis=0)
    if len(values) > 1:
        error = 2 * values.std(axis=0, ddof=1) / np.sqrt(len(values))
        ax.fill_between(
            t, *np.percentile(values, [10, 90], axis=0), color=BLUE, alpha=0.15, lw=0, label="80% of the runs"
        )
        ax.fill_between(t, mean - error, mean + error, color=BLUE, alpha=0.4, lw=0, label="mean ± 2 standard errors")
    ax.plot(t, mean, color=BLUE, lw=1, label="one run" if len(values) == 1 else None)


def _spectrum(ax: Axes, runs: Runs, eigenvalues: FloatArray, theory: dict[str, FloatArray]) -> None:
    ax.hist(eigenvalues.ravel(), bins=40, density=True, color=BLUE, alpha=0.4)
    known = {"mu", "C"} <= theory.keys() and np.isfinite(theory["mu"][-1])
    if known and isinstance(runs.model, Model) and not isinstance(runs.algorithm, str):
        # At ⟨x, x⟩ = q, which the soft constraint moves from 1, the bulk lies on (μ − T)/q ± 2√Q″(q).
        q = theory["C"][-1, -1]
        matrix = MixedSpin({2: float(runs.model.Q(q, 2)) / 2})
        temperature = temperatures_of(runs.algorithm, runs.t.size - 1)[-1]
        bulk = hessian_spectrum(matrix, mu=(theory["mu"][-1] - temperature) / q)
        x = np.linspace(bulk.lower_edge, bulk.upper_edge, 300)
        ax.plot(x, bulk.density(x), **THEORY)  # type: ignore[arg-type]
    ax.set(xlabel="final Hessian eigenvalue", ylabel="density")
