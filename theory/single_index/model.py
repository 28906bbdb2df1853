"""Single-index models: H = Σ ℓ(a·x, y) over αN inputs a ~ N(0, I/N), whose labels y are a function of z = a·x*."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.single_index.loss import Loss
lazy from theory.single_index import expressions

type OfSample = Callable[[FloatArray, FloatArray], FloatArray]

REACH = 8.0  # of the grid on which a loss is examined, in standard deviations of h and z; no sample lies further out
NEGLIGIBLE = 1e-3  # the share of its peak that a quantity, times the Gaussian weight, may keep at that reach


class Functions(NamedTuple):
    """A model, as a descent uses it."""

    value: OfSample  # ℓ(h, y)
    slope: OfSample  # ∂ℓ/∂h
    curvature: OfSample  # ∂²ℓ/∂h²
    label: Callable[[FloatArray], FloatArray]
    even_in: Literal["z", "h"] | None = None  # with either symmetry the data cannot tell x* from −x*, and m = 0 lasts
    kinks: bool = False  # whether the slope may jump with h


@dataclass(frozen=True)
class SingleIndex:
    """A signal x* seen through M = αN Gaussian inputs a ~ N(0, I/N), each with a label y(z) of z = a·x*.

    The loss is H = Σ ℓ(h, y), where h = a·x is the prediction and |x|² = |x*|² = N.

    Parameters
    ----------
    alpha : float
        M/N, above 0 and at most 1e6.
    loss : str or SymPy expression
        ℓ, in h and y. It may use + − * / **, comparisons, ``a if condition else b``, and exp, log, sqrt, sin, cos,
        tanh, sinh, cosh, atan, asinh, erf, erfc, abs, sign, Heaviside, min, max and pi. The model keeps it as text.
    label : str or SymPy expression
        y, in z and with the same functions. It may jump.

    Raises
    ------
    ValueError
        If a formula has another name or syntax, if the loss has no slope or ignores a label that was given, or if the
        label, the loss or its slope is not finite or has no mean over Gaussian h and z.

    Examples
    --------
    >>> import sympy
    >>> h, y = sympy.symbols("h y")
    >>> SingleIndex(4, loss=sympy.log(1 + sympy.exp(-y * h)), label="sign(z)")
    SingleIndex(alpha=4.0, loss='log(1 + exp(-h*y))', label='sign(z)')
    """

    alpha: float
    _: KW_ONLY
    loss: str
    label: str = "z"

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", checks.number("alpha", self.alpha, above=0, most=1e6))
        for name in "loss", "label":
            if type(formula := getattr(self, name)) is not str:
                object.__setattr__(self, name, str(expressions.as_text(name, formula)))
        functions_of(self)


@dataclass(frozen=True)
class PhaseRetrieval(SingleIndex):
    """The single-index model with y = z and ℓ = (h² − y²)², divided by a0 + y² if ``a0`` is given.

    Parameters
    ----------
    alpha : float
        M/N, above 0 and at most 1e6.
    a0 : float, optional
        From 1e-6 to 1e6. Left out, the loss is the plain one.

    Attributes
    ----------
    loss, label : str
        The formulas, as `SingleIndex` takes them.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> PhaseRetrieval(4, a0=1).loss
    '(h**2 - y**2)**2/(1.0 + y**2)'
    """

    _: KW_ONLY
    a0: float | None = None
    loss: str = field(init=False, repr=False)
    label: str = field(init=False, repr=False, default="z")

    def __post_init__(self) -> None:
        object.__setattr__(self, "a0", a0 := Loss(self.a0).a0)
        object.__setattr__(self, "loss", "(h**2 - y**2)**2" + ("" if a0 is None else f"/({a0!r} + y**2)"))
        super().__post_init__()

    @classmethod
    def _from_file(cls, *, alpha: float, a0: float | None, **formulas: Any) -> Self:
        return cls(alpha, a0=a0)


def functions_of(model: SingleIndex) -> Functions:
    if isinstance(model, PhaseRetrieval):  # spares the import of SymPy
        loss = Loss(model.a0)
        return Functions(loss.value, loss.slope, loss.curvature, label=lambda z: z, even_in="z")
    return _derived(model.loss, model.label)


@cache
def _derived(loss_text: str, label_text: str) -> Functions:
    loss, label = expressions.parsed("loss", loss_text, "hy"), expressions.parsed("label", label_text, "z")
    if label_text != "z" and not loss.has(expressions.symbol("y")):
        raise ValueError(f"label would be ignored, since the loss {loss_text!r} has no y.")
    first = expressions.derivative(loss, "h")
    value, slope, curvature = (expressions.compiled(x, "hy") for x in (loss, first, expressions.derivative(first, "h")))
    y = expressions.compiled(label, "z")
    _check_finite(f"label = {label_text!r}", lambda h, z: y(z), power=0)
    _check_finite(f"loss = {loss_text!r}", lambda h, z: value(h, y(z)), power=1)
    _check_finite(f"The slope of loss = {loss_text!r}", lambda h, z: slope(h, y(z)), power=2)
    h, z = _grid(0, 0, REACH, points=401)
    if not (slopes := slope(h, y(z))).any():
        raise ValueError(f"loss = {loss_text!r} has no slope in h for label = {label_text!r}, so nothing descends.")

    def same(one: FloatArray, other: FloatArray) -> bool:
        return np.allclose(one, other, rtol=1e-10, atol=1e-14 * np.median(abs(other)))

    even_in: Any = "z" if same(slope(h, y(-z)), slopes) else "h" if same(value(-h, y(z)), value(h, y(z))) else None
    return Functions(value, slope, curvature, y, even_in, kinks=expressions.has_kinks(first, "h"))


def _grid(h: float, z: float, reach: float, points: int) -> tuple[FloatArray, ...]:
    """A square, shifted so that it misses the lines on which a finite formula may read 0/0."""
    line = np.linspace(-1, 1, points)
    return tuple(np.meshgrid(h + reach * (line + 0.382 / points), z + reach * (line + 0.707 / points)))


def _check_finite(what: str, function: OfSample, power: int) -> None:
    """On a grid, towards any pole between its points, and in the mean of the power that the theory needs."""

    def weighted(h: FloatArray, z: FloatArray, power: int = 1) -> FloatArray:
        with np.errstate(all="ignore"):
            return np.asarray(abs(function(h, z)) * np.exp(-(h * h + z * z) / (2 * power)))

    def refuse(at: Any) -> ValueError:
        return ValueError(
            f"{what} is not finite near h = {round(h.flat[at], 2) + 0:g}, z = {round(z.flat[at], 2) + 0:g}."
        )

    h, z = _grid(0, 0, REACH, points=201)
    if (bad := ~np.isfinite(sizes := weighted(h, z))).any():
        raise refuse(np.where(bad, h * h + z * z, np.inf).argmin())
    if power:
        roots = weighted(h, z, power)
        if max(roots[[0, -1]].max(), roots[:, [0, -1]].max()) > NEGLIGIBLE ** (1 / power) * roots.max():
            raise ValueError(
                f"{what} grows too fast: its mean over Gaussian h and z is not finite, or set by no sample."
            )
    peaks = []
    for reach in 0.1 / 4 ** np.arange(18):
        at = np.nan_to_num(sizes, nan=0.0).argmax()
        h, z = _grid(h.flat[at], z.flat[at], reach, points=11)
        peaks.append(np.nan_to_num(sizes := weighted(h, z), nan=0.0).max())
    if max(peaks) / 10 > max(peaks[:9]):  # it still grows on scales below 1e-6
        raise refuse(0)
