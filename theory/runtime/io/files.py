"""Writing files so that a reader never meets half of one, nor files of two runs side by side."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

type PathLike = str | os.PathLike[str]

_waiting: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)  # the target of each partial file


def writable_folder(name: str, folder: PathLike) -> Path:
    """Create the folder and prove that it takes files, so that no long job ends with nowhere to go."""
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
def together() -> Iterator[dict[Path, Path]]:
    """The files that are written in this block take their places only once all of them are complete."""
    if (waiting := _waiting.get()) is not None:
        yield waiting
        return
    with _waiting.set(waiting := {}):
        try:
            yield waiting
            for partial, target in waiting.items():
                partial.replace(target)
        finally:
            for partial in waiting:
                partial.unlink(missing_ok=True)


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` only once it is complete.

    One that can be made again, in a folder known to be writable, need not be ``durable`` against a power cut.
    """
    target = writable_file("path", path) if durable else Path(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    with together() as waiting:
        waiting[partial] = target
        with partial.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
