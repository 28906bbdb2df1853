"""Functions of the step number, read once and kept as numbers, which a worker, a store and a file can all hold."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn
from zlib import crc32

import numpy as np

from theory.runtime import checks
from theory.runtime.checks import FloatArray

type Check = Callable[[str, Any], FloatArray]  # as `checks.numbers`, with its bounds


@dataclass(frozen=True, eq=False, repr=False)
class Tabulated:
    """A schedule as a run has followed it. Like the function, it is called with the number of a step."""

    values: FloatArray

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.frombuffer(np.asarray(self.values, float).tobytes()))  # read-only

    def __call__(self, t: int) -> float:
        if not 0 <= t < self.values.size:
            raise ValueError(f"This schedule comes from a result, and holds the steps 0 to {self.values.size - 1}.")
        return float(self.values[t])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tabulated) and np.array_equal(self.values, other.values)

    def __hash__(self) -> int:
        return crc32((self.values + 0.0).tobytes())  # −0 equals 0

    def __repr__(self) -> str:
        """The hash tells apart schedules with the same ends, as the labels of a sweep must."""
        return f"<schedule {hash(self):08x} from {self.values[0]:g} to {self.values[-1]:g}>"


@dataclass(frozen=True, repr=False)
class Unsaved:
    """What a file keeps of a function that no run has read, as in the grid of a sweep: its label."""

    label: str

    def __call__(self, t: int) -> NoReturn:
        raise ValueError(f"A file holds no code, so it has only the name of {self.label}; give the function again.")

    def __repr__(self) -> str:
        return self.label


def without_code(setting: Any) -> Any:
    return Unsaved(repr(setting)) if callable(setting) and not isinstance(setting, Tabulated | Unsaved) else setting


def read(name: str, setting: Any, steps: range, check: Check) -> FloatArray:
    """A number or a schedule at these steps. A function is called once for each, in order."""
    if not callable(setting):
        return np.full(len(steps), setting, float)
    values: Any = []
    if isinstance(setting, Tabulated) and 0 <= steps.start <= steps.stop <= setting.values.size:
        values = setting.values[steps.start : steps.stop]
    else:
        with np.errstate(all="ignore"):  # 1/(1 + exp(t)) is 0 for large t, and a NaN is refused below
            for t in steps:
                try:
                    values.append(setting(t))
                except Exception as error:
                    _checked(name, values, steps, check)  # an earlier step may be bad too
                    raise ValueError(f"{name} fails at step {t}: {type(error).__name__}: {error}") from error
    return _checked(name, values, steps, check)


def _checked(name: str, values: Any, steps: range, check: Check) -> FloatArray:
    """All at once, which is fast. If that fails, half by half, down to the first bad step."""
    with suppress(ValueError):
        if (array := check(name, values)).ndim == 1:
            return array
    if half := len(values) // 2:
        parts = slice(half), slice(half, None)
        return np.concatenate([_checked(name, values[part], steps[part], check) for part in parts])
    where = f"{name} at step {steps[0]}"
    return check(where, checks.number(where, values[0])).reshape(1)
