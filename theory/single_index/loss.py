"""The loss of one sample, for a prediction h = a·w and a label y."""

from dataclasses import dataclass

from theory.runtime import checks
from theory.runtime.checks import FloatArray


@dataclass(frozen=True)
class Loss:
    """ℓ = (h² − y²)², divided by a0 + y² if ``a0`` is given.

    Parameters
    ----------
    a0 : float, optional
        From 1e-6 to 1e6. Left out, the loss is the plain one.

    Raises
    ------
    ValueError
        If ``a0`` is out of range.

    Examples
    --------
    >>> Loss(a0=2).value(2.0, 1.0)
    3.0
    """

    a0: float | None = None

    def __post_init__(self) -> None:
        if self.a0 is not None:
            object.__setattr__(self, "a0", checks.number("a0", self.a0, least=1e-6, most=1e6))

    def _scale(self, y: FloatArray) -> FloatArray | float:
        return 1.0 if self.a0 is None else self.a0 + y * y

    def value(self, h: FloatArray, y: FloatArray) -> FloatArray:
        """The loss ℓ of each sample.

        Parameters
        ----------
        h, y : array
            The predictions and the labels.

        Returns
        -------
        array
            In their common shape.
        """
        return (h * h - y * y) ** 2 / self._scale(y)

    def slope(self, h: FloatArray, y: FloatArray) -> FloatArray:
        """The derivative ∂ℓ/∂h.

        Parameters
        ----------
        h, y : array
            The predictions and the labels.

        Returns
        -------
        array
            In their common shape.
        """
        return 4 * h * (h * h - y * y) / self._scale(y)

    def curvature(self, h: FloatArray, y: FloatArray) -> FloatArray:
        """The second derivative D = ∂²ℓ/∂h².

        Parameters
        ----------
        h, y : array
            The predictions and the labels.

        Returns
        -------
        array
            In their common shape.
        """
        return (12 * h * h - 4 * y * y) / self._scale(y)
