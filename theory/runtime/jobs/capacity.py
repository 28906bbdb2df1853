"""Refusing work that cannot fit in memory, before any of it is allocated."""

from contextlib import suppress
from pathlib import Path

import psutil


def free_memory() -> float:
    """Bytes that this process may still take, within the machine, its ulimit and its container."""
    process, limits = psutil.Process(), [float(psutil.virtual_memory().available)]
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(limit - process.memory_info().vms)
    with suppress(OSError, ValueError):  # no such file, or "max"
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    return 0.9 * min(limits)


def require_memory(what: str, size: float, advice: str) -> int:
    """How many pieces of work of this size fit at once. Raises ValueError if not even one does."""
    free = free_memory()
    if size > free:
        raise ValueError(f"{what} needs {size / 1e9:.3g} GB, and {free / 1e9:.3g} GB are free; {advice}.")
    return int(free // max(size, 1))
