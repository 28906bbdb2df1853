"""The one way in which this project compiles a function."""

import hashlib
from collections.abc import Callable
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

import numba

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning, so that failures stay visible.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "nogil": True}


@cache
def _digest(folder: Path) -> str:
    """A fingerprint of every file that a kernel in ``folder`` can inline: there, or in the packages above."""
    here, packages = Path(__file__), takewhile(lambda above: (above / "__init__.py").exists(), folder.parents)
    paths = sorted(path for place in (folder, *packages) for path in place.glob("*.py"))
    sources = [path.read_bytes() for path in (*paths, here, here.with_name("lanes.py"))]
    return hashlib.sha256(b"".join(source for source in sources if b"compiled" in source)).hexdigest()[:12]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk if any cache folder is writable.

    numba checks only the kernel's own file for changes. It names the cache after the function, so a fingerprint
    of the neighbouring files in that name retires the cached code when a callee changes too.
    """
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a kernel. It cannot be called from Python, and must neither allocate nor return an array."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))
