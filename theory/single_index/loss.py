"""The loss of one sample, for a prediction h = a·w and a label y."""

from dataclasses import dataclass

from theory.runtime import checks
from theory.runtime.checks import FloatArray


@dataclass(frozen=True)
class Loss:
    """ℓ = (h² − y²)², divided by a0 + y² if ``a0`` is given."""

    a0: float | None = None

    def __post_init__(self) -> None:
        if self.a0 is not None:
            object.__setattr__(self, "a0", checks.number("a0", self.a0, least=1e-6, most=1e6))

    def _scale(self, y: FloatArray) -> FloatArray | float:
        return 1.0 if self.a0 is None else self.a0 + y * y

    def value(self, h: FloatArray, y: FloatArray) -> FloatArray:
        return (h * h - y * y) ** 2 / self._scale(y)

    def slope(self, h: FloatArray, y: FloatArray) -> FloatArray:
        return 4 * h * (h * h - y * y) / self._scale(y)

    def curvature(self, h: FloatArray, y: FloatArray) -> FloatArray:
        return (12 * h * h - 4 * y * y) / self._scale(y)
