"""A user's function or argument: each task gets a deep copy, and a store names it by the hash of a pickle."""

import hashlib
import pickle
import random
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from dis import get_instructions
from functools import reduce
from io import IOBase
from types import CodeType, FunctionType, LazyImportType, ModuleType, SimpleNamespace
from typing import Any
from zlib import crc32

import cloudpickle
import numpy as np

from theory.runtime.jobs.processes import GLOBAL_STREAMS

LARGE = 10**6  # bytes, above which joblib too gives its workers a read-only array
_STREAMS = np.random.BitGenerator, np.random.SeedSequence, random.Random, Iterator
_OURS = ("theory.", "simulate.", "phase_diagrams.")
_OF_IMPORT = {*vars(ModuleType("")), "__builtins__", "__file__", "__path__", "__annotate__", "__warningregistry__"}
_CHANGED = "an array of shape {} that a call changes in place, which later calls would see; copy it"
_DRAWN = "a generator or an iterator, whose draws calls would share; give each call a seed or an rng of its own"


class Copies:
    """With ``taken``, the value goes to one task only; that set gathers the ids of such values' generators."""

    _fields = ("digest", "shared")  # what stands for the value in a store

    def __init__(self, name: str, value: Any, hashed: bool = False, taken: set[int] | None = None) -> None:
        survey = _Survey(value, hashed)
        self.name, self.value, self.digest, self.parts = name, value, survey.hash.hexdigest(), survey.parts
        self.shared = bool(survey.streams) and (taken is None or not taken.isdisjoint(survey.streams))
        if taken is not None:
            taken.update(survey.streams)
        streams = survey.streams if self.shared else {}
        self.memo = {id(x): same for x in self.parts if (same := _stand_in(x, id(x) in streams)) is not None}
        arrays = (x for x in self.parts if isinstance(x, np.ndarray) and x.flags.writeable and not x.dtype.hasobject)
        self.watched, self.marks = [*streams.values(), *arrays], dict[int, Any]()

    def __reduce__(self) -> Any:
        return _in_worker, (self.name, self.value, False, None if self.shared else set())

    def copy(self, memo: dict[int, Any]) -> Any:
        """The copies of one task share a memo. A function's default lists, dicts and arrays count as arguments."""
        self.marks = self.marks or {id(x): _mark(x) for x in self.watched}
        memo |= self.memo
        if type(f := self.value) is not FunctionType or not (f.__defaults__ or f.__kwdefaults__):
            return deepcopy(f, memo)
        given = (*(f.__defaults__ or ()), *(f.__kwdefaults__ or {}).values())
        others = {id(x): x for x in given if not isinstance(x, list | dict | set | np.ndarray)}  # sentinels, perhaps
        defaults, keywords = deepcopy((f.__defaults__, f.__kwdefaults__), self.memo | others)
        return FunctionType(f.__code__, f.__globals__, f.__name__, defaults, f.__closure__, keywords)

    def check(self) -> None:
        """Refuse a task that changed what others get too. Large arrays are read only the first time."""
        for x in (x for x in self.watched if _mark(x) != self.marks[id(x)]):
            what = _CHANGED.format(x.shape) if isinstance(x, np.ndarray) else _DRAWN
            raise ValueError(f"{self.name} holds {what}.")
        self.watched = [x for x in self.watched if getattr(x, "nbytes", 0) <= LARGE]


def _in_worker(*arguments: Any) -> Copies:
    """The modules that came with the value may have seeded the global generators, alike in every worker."""
    copies = Copies(*arguments)
    random.seed()
    np.random.seed([random.getrandbits(32) for _ in range(4)])  # a tenth of the cost of seed()
    return copies


def _mark(part: Any) -> Any:
    if isinstance(part, np.ndarray):
        return crc32(np.asarray(part).ravel("K").view("B"))
    with suppress(Exception):
        return repr(part) if type(part).__name__ == "count" else cloudpickle.dumps(part)
    return object()  # an iterator that hides its position counts as advanced


def _stand_in(part: Any, watched: bool) -> Any:
    """What a copy holds in place of a part that is not copied. A watched generator stays, so that a draw shows."""
    if type(part) in (np.ndarray, np.memmap) and part.nbytes > LARGE and not part.dtype.hasobject:
        return np.broadcast_to(part, part.shape)  # a read-only view
    stays = id(part) in GLOBAL_STREAMS or (watched and type(part) is not np.random.SeedSequence)
    with suppress(Exception):  # modules and locks have no pickle; nor are sentinels and open files copied
        if not (stays or type(part) is object or hasattr(part, "__del__") or isinstance(part.__reduce_ex__(5), str)):
            return None
    return part


class _Survey(cloudpickle.Pickler):  # type: ignore[misc]
    """Lists what a value reaches, and hashes it without the file names, line numbers and ids of this process."""

    def __init__(self, value: Any, hashed: bool) -> None:
        self.hashed, self.hash, self.parts, self.streams = hashed, hashlib.sha256(), list[Any](), dict[int, Any]()
        write = self.hash.update if hashed else lambda content: None
        super().__init__(SimpleNamespace(write=write), buffer_callback=lambda array: write(array.raw()))
        if hashed:
            self.persistent_id = _comparable
        self.dump(value)

    def reducer_override(self, part: Any) -> Any:
        """This pickle is never loaded, so what counts of any object can stand as the state of a list."""
        self.parts.append(part)
        try:
            return NotImplemented if part is list else (list, (), self._state(part))
        except Exception as error:
            if self.hashed:
                warnings.warn(f"A store cannot resume work that holds what it cannot compare: {error}", stacklevel=5)
            return list, (), random.SystemRandom().random()

    def _state(self, part: Any) -> Any:
        if id(part) in GLOBAL_STREAMS or isinstance(part, LazyImportType):
            return GLOBAL_STREAMS.get(id(part)) or repr(part)
        if (isinstance(part, _STREAMS) and not isinstance(part, IOBase)) or type(part).__module__ == "scipy.stats._qmc":
            self.streams[id(part)] = part
        if isinstance(part, FunctionType):
            own = _is_users(part.__globals__.get("__name__")) or "<" in part.__qualname__
            held = part.__closure__, part.__defaults__, part.__kwdefaults__, vars(part)
            named = _variables(part.__globals__, _global_names(part.__code__) if own else ())
            return part.__module__, part.__qualname__, part.__code__, held, named
        if isinstance(part, type):  # Python keeps its own books under the names that are left out
            items = vars(part).items() if _is_users(part.__module__) or "<" in part.__qualname__ else ()
            kept = {k: x for k, x in items if not k.startswith(("__", "_abc_")) or callable(x)}
            return part.__module__, part.__qualname__, items and part.__bases__, kept | {"__annotate_func__": None}
        if isinstance(part, ModuleType):
            for name in [x for x in sys.lazy_modules if x.startswith(f"{part.__name__}.") and not x.startswith(_OURS)]:
                with suppress(ImportError, AttributeError):  # b stays lazy in "lazy import a.b" once a is used
                    reduce(getattr, name.removeprefix(f"{part.__name__}.").split("."), part)
            names = vars(part).keys() - _OF_IMPORT if _is_users(part.__name__) else ()
            return part.__name__, _variables(vars(part), names)
        if isinstance(part, CodeType):
            return part.co_code, part.co_consts, part.co_names, part.co_varnames, part.co_exceptiontable
        if isinstance(part, np.vectorize | np.memmap):  # the one holds a cache, and the other would be read into memory
            return vars(part) | {"_ufunc": None} if callable(part) else np.asarray(part)
        if type(part).__module__.startswith("numba.") and hasattr(part, "__wrapped__"):  # its pickle has a random id
            return part.__wrapped__, getattr(part, "targetoptions", None)
        reduced = self.dispatch_table.get(type(part), lambda x: x.__reduce_ex__(5))(part)
        if isinstance(reduced, str):  # only a name, which pickle checks
            return part.__wrapped__ if hasattr(part, "cache_info") else pickle.dumps(part)
        return [list(item) if isinstance(item, Iterator) else item for item in reduced]


def _comparable(part: Any) -> Any:
    """Neither the order of a set counts, nor whether two equal strings are one object."""
    return sorted(part, key=repr) if type(part) in (set, frozenset) else ascii(part) if type(part) is str else None


def _variables(space: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of these names, with their lazy imports resolved."""
    for name in (found := sorted(space.keys() & names)):
        with suppress(ImportError):
            space[name] = x.resolve() if isinstance(x := space[name], LazyImportType) else x
    return {name: space[name] for name in found}


def _global_names(code: CodeType) -> set[str]:
    """cloudpickle's own list leaves out what the body of a class reads."""
    names = {step.argval for step in get_instructions(code) if step.opname.endswith(("GLOBAL", "NAME"))}
    return names.union(*(_global_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _is_users(module: Any) -> bool:
    """Whether the module of this name is neither Python's, nor ours, nor installed in site-packages."""
    top = str(module).partition(".")[0]
    installed = top in sys.stdlib_module_names or f"{top}." in _OURS or "-packages" in repr(sys.modules.get(top))
    return top == "__main__" or not installed
