"""Keeping a run on disk as it goes. The file is an ordinary saved solution."""

import math
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np

from theory.dmft.protocol import Protocol
from theory.dmft.solution import Solution
from theory.runtime.io import archive, files

INTERVAL = 1.0  # seconds between saves, and never less than twenty times what a save takes
_SETTINGS = ("model", "temperature", "m0", "infinitesimal", "tol", "extra_order", "start_temperature")


class Checkpoint:
    """Without a path it does nothing."""

    def __init__(self, path: files.PathLike | None) -> None:
        self.path = None if path is None else files.writable_file("checkpoint", path)
        self.kept_until, self.due = 0.0, -math.inf

    def resumed(self, fresh: Solution, protocol: Protocol) -> Solution:
        """The run to go on from. A stored run of too low an order stays on disk until the new one has passed it."""
        if self.path is None or not self.path.exists():
            return fresh
        stored = archive.load(self.path)
        if other := _what_differs(stored, fresh, protocol):
            raise ValueError(f"checkpoint: {str(self.path)!r} holds {other}; name another file, or delete this one.")
        self.kept_until = stored.history.end
        if stored.order.cell_nodes < fresh.order.cell_nodes or stored.order.quiet < fresh.order.quiet:
            return fresh
        return replace(fresh, order=stored.order, history=stored.history)

    def save_if_due(self, run: Solution) -> None:
        if (start := time.monotonic()) >= self.due and self.save(run):
            self.due = start + max(INTERVAL, 20 * (time.monotonic() - start))

    def save(self, run: Solution) -> bool:
        if self.path is None or run.history.end <= self.kept_until:
            return False
        run.save(self.path)
        self.kept_until = run.history.end
        return True


def _what_differs(stored: object, fresh: Solution, protocol: Protocol) -> str:
    if not isinstance(stored, Solution):
        return "something other than a DMFT run"
    for name in _SETTINGS:
        if getattr(stored, name) != getattr(fresh, name):
            return f"a run with another {name}"
    ends, nodes = stored.history.plane.t, stored.history.plane.in_time.nodes
    if any(t < ends[-1] for t in {*stored.declared_breakpoints} ^ {*fresh.declared_breakpoints}):
        return "a run with other breakpoints"
    if stored.weighted_orders != fresh.weighted_orders:
        return "a run with other weights"
    controls = [protocol.within(start, end, nodes) for start, end in pairwise(ends)]
    return "" if np.allclose(controls, stored.history.controls, 1e-12, 1e-14) else "a run with another schedule"
