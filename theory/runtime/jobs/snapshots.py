"""A user's arguments, kept so that no task sees what another did to them."""

import io
import pickle
from dataclasses import InitVar, dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

LARGE = 10**6  # bytes, above which joblib too gives its workers a read-only array


@dataclass
class Snapshot:
    """Its one field stands for the value in a store."""

    value: InitVar[Any]
    fingerprint: str | None = None

    def __post_init__(self, value: Any) -> None:
        self.shared: list[Any] = []
        pickler = _Pickler(file := io.BytesIO(), self.shared)
        try:
            pickler.dump(value)
            self.pickled = file.getvalue()
            self.copy()
        except Exception:  # an open file, say, has no copy
            self.shared, self.pickled = [value], b""

    def copy(self) -> Any:
        """Large arrays within it are read-only views, which cost nothing."""
        return _Unpickler(io.BytesIO(self.pickled), self.shared).load() if self.pickled else self.shared[0]


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file, protocol=4)
        self.shared = shared

    def persistent_id(self, value: Any) -> int | None:
        large = type(value) in (np.ndarray, np.memmap) and value.nbytes > LARGE and not value.dtype.hasobject
        wrapper = callable(value) and (hasattr(value, "cache_info") or hasattr(value, "py_func"))  # functools, numba
        if not (large or wrapper or isinstance(value, FunctionType | ModuleType | type)):
            return None
        self.shared.append(value)
        return len(self.shared) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file)
        self.shared = shared

    def persistent_load(self, place: int) -> Any:
        value = self.shared[place]
        if isinstance(value, np.ndarray):
            value = value.view(np.ndarray)
            value.flags.writeable = False
        return value
