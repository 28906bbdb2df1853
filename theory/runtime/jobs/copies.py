"""A user's function or argument as a pickle: each task loads its own copy, and a store names it by a hash."""

import dis
import hashlib
import io
import pickle
import random
import sys
import types
import uuid
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import islice
from typing import Any, cast
from zlib import crc32

import cloudpickle
import numpy as np

from theory.runtime.jobs.processes import GLOBAL_STREAMS

LARGE = 10**6  # bytes, above which joblib too gives its workers a read-only array
_LIBRARIES = sys.stdlib_module_names | {"theory", "simulate", "phase_diagrams"}
_CODE = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_argcount", "co_exceptiontable")


class Copies:
    """As ``copy.deepcopy`` gives them, but quicker, and with read-only views of large arrays."""

    _fields = ("digest",)  # what stands for the value in a store

    def __init__(self, value: Any, hashed: bool = False) -> None:
        survey, self.shared, self.watched = _Survey(value, hashed), list[Any](), cast(Any, None)
        self.digest, self.streams = survey.hash.hexdigest(), survey.streams
        pickler: Any = pickle.Pickler(file := io.BytesIO(), protocol=4)
        pickler.persistent_id = self._share
        pickler.dump(value)
        self.pickled = file.getvalue()

    def copy(self) -> Any:
        if self.watched is None:  # only now, since a worker has its own arrays
            self.watched = [(name, x, crc32(x.ravel())) for name, x in _Survey(self.shared, hashed=False).arrays]
        unpickler: Any = pickle.Unpickler(io.BytesIO(self.pickled))
        unpickler.persistent_load = self.shared.__getitem__
        return unpickler.load()

    def check(self) -> None:
        """Refuse a task that changed an array among a function's variables. Large ones are read only the first time."""
        if changed := [name for name, array, crc in self.watched if crc32(array.ravel()) != crc]:
            raise ValueError(f"The function changes {changed[0]} in place, which later calls would see; copy it.")
        self.watched = [x for x in self.watched if x[1].nbytes <= LARGE]

    def _share(self, part: Any) -> int | None:
        """Functions, classes, modules, sentinels, the global generators, locks and open files have no copy."""
        if type(part) in (np.ndarray, np.memmap) and part.nbytes > LARGE and not part.dtype.hasobject:
            (part := part.view(np.ndarray)).flags.writeable = False
        elif type(part) is not object and id(part) not in GLOBAL_STREAMS and not hasattr(part, "__del__"):
            with suppress(Exception):  # objects refuse to be pickled in any way they like
                if type(part) in (int, float, str, bytes, tuple) or not isinstance(part.__reduce_ex__(4), str):
                    return None
        self.shared.append(part)
        return len(self.shared) - 1


class _Survey(cloudpickle.Pickler):  # type: ignore[misc]
    """Hashes a pickle without the file names, line numbers and random ids by which two processes would differ."""

    def __init__(self, value: Any, hashed: bool) -> None:
        self.hashed, self.hash, self.streams, self.arrays = hashed, hashlib.sha256(), set[bytes](), list[Any]()
        write = self.hash.update if hashed else lambda content: None
        super().__init__(types.SimpleNamespace(write=write), buffer_callback=lambda array: write(array.raw()))
        if hashed:
            self.persistent_id = _comparable
        self.dump(value)

    def reducer_override(self, part: Any) -> Any:
        """This pickle is never loaded, so what counts of any object can stand as the state of a list."""
        try:
            return NotImplemented if part is list else (list, (), self._state(part))
        except Exception as error:
            if self.hashed:
                warnings.warn(f"A store cannot resume work that holds what it cannot compare: {error}", stacklevel=5)
            return list, (), uuid.uuid4().hex

    def _state(self, part: Any) -> Any:
        if id(part) in GLOBAL_STREAMS or isinstance(part, types.LazyImportType):
            return GLOBAL_STREAMS.get(id(part)) or repr(part)
        if isinstance(part, np.random.BitGenerator | np.random.SeedSequence | random.Random):
            self.streams.add(pickle.dumps(part))
        if isinstance(part, Iterator) and type(part).__module__ in ("builtins", "itertools"):
            self.streams.add(b"%d" % id(part))
        if isinstance(part, types.FunctionType):
            variables = _variables(part, _is_users(part.__globals__.get("__name__")) or "<" in part.__qualname__)
            self.arrays += [(name, array) for name, x in variables.items() for array in _arrays(x)]
            return part.__module__, part.__qualname__, part.__code__, variables
        if isinstance(part, type):  # Python keeps its own books under the names that are left out
            items = vars(part).items() if _is_users(part.__module__) or "<" in part.__qualname__ else ()
            own = {k: x for k, x in items if not k.startswith(("__", "_abc_")) or type(x) is types.FunctionType}
            return part.__module__, part.__qualname__, items and part.__bases__, own | {"__annotate_func__": None}
        if isinstance(part, types.CodeType):
            return [getattr(part, name) for name in _CODE]
        if isinstance(part, np.vectorize | np.memmap):  # the one holds a cache, and the other would be read into memory
            return vars(part) | {"_ufunc": None} if callable(part) else np.asarray(part)
        if type(part).__module__.startswith("numba.") and hasattr(part, "__wrapped__"):  # its pickle has a random id
            return part.__wrapped__, getattr(part, "targetoptions", None)
        reduced = self.dispatch_table.get(type(part), lambda x: x.__reduce_ex__(5))(part)
        if isinstance(reduced, str):  # only a name, which pickle checks
            return part.__wrapped__ if hasattr(part, "__wrapped__") else pickle.dumps(part)
        return [list(item) if isinstance(item, Iterator) else item for item in reduced]


def _comparable(part: Any) -> Any:
    """Neither the order of a set counts, nor whether two equal strings are one object."""
    return sorted(part, key=repr) if type(part) in (set, frozenset) else ascii(part) if type(part) is str else None


def _variables(function: types.FunctionType, with_globals: bool) -> dict[str, Any]:
    """What a function holds, and what it names in the user's modules. It resolves their lazy imports."""
    steps = list(_steps(function.__code__)) if with_globals else []
    names, attributes = ({x.argval for x in steps if x.opname.endswith(end)} for end in (("GLOBAL", "NAME"), "ATTR"))
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    found = {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
    found |= {"a default": (function.__defaults__, function.__kwdefaults__), "an attribute": vars(function)}
    spaces = [("", function.__globals__, names)]
    for prefix, space, wanted in spaces:  # which grows by the user's modules that the code names
        for name in sorted(wanted & space.keys()):
            with suppress(ImportError):
                space[name] = x.resolve() if isinstance(x := space[name], types.LazyImportType) else x
            found[prefix + name] = x = space[name]
            if isinstance(x, types.ModuleType) and all(vars(x) is not known for _, known, _ in spaces):
                for top, *path in (pending.split(".") for pending in list(sys.lazy_modules)):
                    with suppress(ImportError, AttributeError):  # b stays lazy in "lazy import a.b" once a is used
                        reduce(getattr, path if top == x.__name__ and attributes.issuperset(path) else [], x)
                spaces.append((f"{x.__name__}.", vars(x), attributes if _is_users(x.__name__) else set()))
    return found


def _steps(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    yield from (step for inner in code.co_consts if isinstance(inner, types.CodeType) for step in _steps(inner))


def _arrays(value: Any, depth: int = 3) -> list[Any]:
    parts = value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
    within = (array for part in islice(parts, 1000 if depth else 0) for array in _arrays(part, depth - 1))
    return [value] if type(value) is np.ndarray else list(within)


def _is_users(module: Any) -> bool:
    """Whether the module of this name is neither Python's, nor ours, nor installed in site-packages."""
    top = str(module).partition(".")[0]
    return top == "__main__" or (top not in _LIBRARIES and "-packages" not in repr(sys.modules.get(top)))
