"""The one way in which this project compiles a function."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from theory.runtime.jit.pipeline import KernelCompiler, Step, StepCompiler

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning, so that failures stay visible.
_ARITHMETIC: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}
_OPTIONS = _ARITHMETIC | {"nogil": True, "no_cfunc_wrapper": True}
_CHECKSUM = hashlib.sha256().digest_size


@cache
def _digest(folder: Path) -> str:
    """A fingerprint of every file that a kernel in ``folder`` can inline: there, or in the packages above."""
    here, packages = Path(__file__), takewhile(lambda above: (above / "__init__.py").exists(), folder.parents)
    paths = sorted(path for place in (folder, *packages) for path in place.glob("*.py"))
    sources = [source for path in paths if b"compiled" in (source := path.read_bytes())]
    compiler = [path.read_bytes() for path in sorted(here.parent.glob("*.py"))]
    return hashlib.sha256(b"".join(sources + compiler)).hexdigest()[:12]


def _is_whole(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(content[:-_CHECKSUM]).digest() == content[-_CHECKSUM:]


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """numba's files, each followed by a checksum. numba itself would run machine code with a flipped bit."""

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next compilation
            super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        """A new index gives out the old numbers again, so a file may still hold the code for other types."""
        entry = super().load(key)
        return entry[1] if entry and entry[0] == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(buffer.getvalue() + hashlib.sha256(buffer.getvalue()).digest())


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, but machine code needs only its memory management."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable.

    numba checks only the kernel's own file for changes. It names the cache after the function, so a fingerprint
    of the neighbouring files in that name retires the cached code when a callee changes too.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    compiled = numba.njit(pipeline_class=KernelCompiler, _nrt="borrowing" not in vars(function), **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable cache folder
        compiled._cache = _Cache(function)  # as cache=True does
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a kernel. It must neither allocate nor return an array."""
    if numba.config.DISABLE_JIT:
        return function
    options = _OPTIONS | {"nopython": True, "forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return cast(Function, Step(function, targetoptions=options, pipeline_class=StepCompiler))


def borrowing[Function: Callable[..., Any]](function: Function) -> Function:
    """For a kernel that makes no array, and so need not count references: two threads would queue for the counters."""
    vars(function)["borrowing"] = True
    return function


def unrolled[Function: Callable[..., Any]](function: Function) -> Function:
    """Let LLVM unroll loops of unknown length too, at the price of a slower compilation. It goes below ``@kernel``."""
    vars(function)["unrolled"] = True
    return function
