"""The classes that a saved file may name. No other class is ever built from one."""

from collections.abc import Callable, Mapping

type Kinds = Mapping[str, Callable[[], type]]

KNOWN: dict[str, Callable[[], type]] = {}  # those of every package of ours that this program has imported


def register(kinds: Kinds) -> Kinds:
    KNOWN.update(kinds)
    return kinds
