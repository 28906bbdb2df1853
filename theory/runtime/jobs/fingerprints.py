"""A digest of a user's function or value that is the same in every process, and differs if what it holds does."""

import copyreg
import dis
import hashlib
import pickle
import sys
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_CODE = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_argcount", "co_exceptiontable")
_BEFORE: dict[str, str] = {}  # from a function's digest after it ran to the one that it had before


@contextmanager
def identity(function: Any, needed: bool) -> Iterator[str | None]:
    """The digest of a function that runs in this block. What it does to itself there, such as adding to a list of its
    calls, does not make it another function for the next block."""
    if not needed:
        yield None
        return
    before = _BEFORE.get(digest := fingerprint(function), digest)
    try:
        yield before
    finally:
        _BEFORE.setdefault(fingerprint(function), before)


def fingerprint(value: Any) -> str:
    """What cannot be looked into gets a digest that nothing has had before."""
    try:
        return _digest(value, {})
    except Exception as error:  # objects refuse to be pickled in any way they like
        warnings.warn(
            f"A store cannot resume this work, which holds something it cannot compare: {error}", stacklevel=3
        )
        return uuid.uuid4().hex


def _digest(value: Any, seen: dict[int, tuple[Any, str]]) -> str:
    """``seen`` keeps each object alive, so that its id stays its own."""
    if type(value) in (str, int, float, complex, bool, type(None)):
        return repr(value)
    if id(value) not in seen:
        seen[id(value)] = value, f"cycle {len(seen)}"
        if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            content = hashlib.sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data).hexdigest()
            parts = [str(value.dtype), str(value.shape), content]
        elif type(value) in (bytes, bytearray):
            parts = [hashlib.sha256(value).hexdigest()]
        elif type(value) in (set, frozenset):  # their order changes from process to process
            parts = sorted(_digest(item, dict(seen)) for item in value)
        else:
            parts = [_digest(part, seen) for part in _contents(value)]
        seen[id(value)] = value, hashlib.sha256(repr([type(value).__name__, parts]).encode()).hexdigest()[:32]
    return seen[id(value)][1]


def _contents(value: Any) -> Any:
    if type(value) in (list, tuple):
        return value
    if type(value) is dict:
        return value.items()
    if isinstance(value, ModuleType):
        return [value.__name__]
    if value is np.random.mtrand._rand:  # unseeded, and held by every distribution of SciPy
        return []
    if isinstance(value, CodeType):
        return [getattr(value, name) for name in _CODE]
    if isinstance(value, CellType):
        return [] if value == CellType() else [value.cell_contents]
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, FunctionType):
        names = () if _imported(value) else _names(value.__code__)
        read = {name: value.__globals__[name] for name in names if name in value.__globals__}
        state = value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value), read
        return value.__module__, value.__qualname__, value.__code__, state
    if isinstance(value, type):
        if _imported(value):
            return value.__module__, value.__qualname__
        # Python keeps its own books under such names, and adds to them as it goes.
        own = {k: v for k, v in vars(value).items() if not k.startswith(("__", "_abc_")) or type(v) is FunctionType}
        own.pop("__annotate_func__", None)  # from Python 3.14 it holds all of those books
        return value.__qualname__, value.__bases__, sorted(own.items())
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, np.vectorize):
        return [item for item in vars(value).items() if item[0] != "_ufunc"]  # a cache
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):  # its pickle has a random number
        return value.py_func, value.targetoptions
    reduced = copyreg.dispatch_table.get(type(value), lambda x: x.__reduce_ex__(4))(value)
    if isinstance(reduced, str):  # only a name, which pickle checks
        return [value.__wrapped__ if hasattr(value, "__wrapped__") else pickle.dumps(value, 4)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _imported(value: FunctionType | type) -> bool:
    """Whether it is at the top of a module other than the user's script or notebook."""
    return value.__module__ != "__main__" and value.__module__ in sys.modules and "<" not in value.__qualname__


def _names(code: CodeType) -> Iterator[str]:
    """The globals that the code reads."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
