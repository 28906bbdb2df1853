"""Writing files so that a reader never meets half of one, nor files of two runs side by side."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

type PathLike = str | os.PathLike[str]

_waiting: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)  # the target of each partial file


def writable_folder(name: str, folder: PathLike) -> Path:
    """Create the folder and prove that it takes files, so that no long job ends with nowhere to go."""
    if not isinstance(folder, str | os.PathLike):
        raise ValueError(f"{name} must be the path of a folder, not of the type {type(folder).__name__}.")
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"{name}: cannot write to the folder {os.fspath(folder)!r} ({error.strerror}).") from None
    return Path(folder)


def writable_file(name: str, path: PathLike) -> Path:
    if Path(path).is_dir():
        raise ValueError(f"{name}: {os.fspath(path)!r} is a folder, and a file has to go there.")
    writable_folder(name, Path(path).parent)
    return Path(path)


@contextmanager
def together() -> Iterator[None]:
    """The files that are written in this block take their places only once all of them are complete."""
    if _waiting.get() is not None:
        yield
        return
    with _waiting.set(waiting := dict[Path, Path]()):
        try:
            yield
            _put_in_place(waiting)
        finally:
            for partial in waiting:
                partial.unlink(missing_ok=True)


def _put_in_place(waiting: dict[Path, Path]) -> None:
    """All or none. The old files step aside first, so that not even SIGKILL can leave them beside new ones."""
    aside = {target: partial.with_suffix(".old") for partial, target in waiting.items() if target.is_file()}
    with ExitStack() as undo:  # each step's undoing is noted before the step, since Ctrl-C can come between the two
        for target, old in aside.items():
            undo.callback(_move_back, old, target)
            target.replace(old)
        for partial, target in waiting.items():
            undo.callback(target.unlink, missing_ok=True)
            partial.replace(target)
        undo.pop_all()
    for old in aside.values():
        old.unlink()


def _move_back(old: Path, target: Path) -> None:
    if old.exists():
        old.replace(target)


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` only once it is complete.

    One that can be made again, in a folder known to be writable, need not be ``durable`` against a power cut.
    """
    target = writable_file("path", path) if durable else Path(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb+") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if (waiting := _waiting.get()) is None:
            partial.replace(target)
        else:
            waiting[partial] = target
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
