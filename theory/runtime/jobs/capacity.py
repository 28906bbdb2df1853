"""Refusing work that cannot fit in memory, before any of it is allocated."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIP, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller that MEMBERSHIP names, which is none in version 2 of cgroups and "memory" in version 1: the file
# with a group's limit, and the entries of its memory.stat that the kernel cannot give back, as it can cached files.
_FILES = {"": ("memory.max", ("anon", "shmem")), "memory": ("memory.limit_in_bytes", ("total_rss", "total_shmem"))}


def free_memory() -> float:
    """Bytes that this process may still take, within the machine, its ulimit, and its container or batch job."""
    process, limits = psutil.Process(), [float(psutil.virtual_memory().available)]
    own = process.memory_info()
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(limit - own.vms)
    for folder, controller in _groups():
        name, entries = _FILES[controller]
        if (text := _read(folder / name).strip()).isdecimal():  # or else "max", or no such file
            use = dict(line.split() for line in _read(folder / "memory.stat").splitlines())
            limits.append(int(text) - max(own.rss, sum(int(use.get(entry, 0)) for entry in entries)))
    return 0.9 * max(0.0, min(limits))


def _groups() -> Iterator[tuple[Path, str]]:
    """The process's cgroups and their ancestors. SLURM limits an ancestor, and a container sees its own as the root."""
    for line in _read(MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for controller in _FILES.keys() & controllers.split(","):
            yield from ((GROUPS / controller / above, controller) for above in (group, *group.parents))


def _read(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(errors="surrogateescape")
    return ""


def require_memory(what: str, size: float, advice: str) -> int:
    """How many pieces of work of this size fit at once. Raises ValueError if not even one does."""
    free, size = free_memory(), min(size, sys.float_info.max)  # an integer may be larger than any float
    if size > free:
        raise ValueError(f"{what} needs {size / 1e9:.3g} GB, and {free / 1e9:.3g} GB are free; {advice}.")
    return int(free // max(size, 1))
