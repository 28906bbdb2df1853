"""Keeping a run on disk as it goes. The file is an ordinary saved solution."""

import math
import time
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any, ClassVar, Protocol

import numpy as np

from theory.dmft.collocation.order import Order
from theory.dmft.history import History
from theory.dmft.protocol import Probes
from theory.dmft.solution import Solution
from theory.model import Model
from theory.runtime.io import archive, files

INTERVAL = 1.0  # seconds between saves, and never less than twenty times what a save takes
SLACK = 3.0  # times the tolerance, for a stored strip, whose probes may lie elsewhere than when it was made
_COMPARED_APART = ("declared_breakpoints", "weighted_orders", "order", "history")


class Stored(Protocol):
    """A run, as far as it has got."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def model(self) -> Model: ...

    @property
    def order(self) -> Order: ...

    @property
    def history(self) -> History: ...

    def save(self, path: files.PathLike) -> None: ...


class Checkpoint:
    """Without a path it does nothing."""

    def __init__(self, path: files.PathLike | None) -> None:
        self.path = None if path is None else files.writable_file("checkpoint", path)
        self.kept_until, self.due = 0.0, -math.inf

    def resumed[Run: Stored](self, fresh: Run, probes: Probes) -> Run:
        """The run to go on from. A stored run that will not serve stays on disk until the new one has passed it."""
        if self.path is None or not self.path.exists():
            return fresh
        stored = archive.load(self.path)
        if other := self.what_differs(stored, fresh, probes):
            raise ValueError(f"checkpoint: {str(self.path)!r} holds {other}; name another file, or delete this one.")
        self.kept_until = stored.history.end
        return (
            replace(fresh, order=stored.order, history=stored.history) if self.serves(stored, fresh, probes) else fresh
        )

    def what_differs(self, stored: Any, fresh: Any, probes: Probes) -> str:
        """Nothing, if the stored run is the start of the fresh one."""
        if not isinstance(stored, Solution):
            return "something other than a DMFT run"
        for name in (field.name for field in fields(Solution) if field.name not in _COMPARED_APART):
            if getattr(stored, name) != getattr(fresh, name):
                return f"a run with another {name}"
        if any(t < stored.history.end for t in {*stored.declared_breakpoints} ^ {*fresh.declared_breakpoints}):
            return "a run with other breakpoints"
        if stored.weighted_orders != fresh.weighted_orders:
            return "a run with other weights"
        return "" if _follows_schedules(stored, probes) else "a run with another schedule"

    def serves(self, stored: Any, fresh: Any, probes: Probes) -> bool:
        if stored.order.cell_nodes < fresh.order.cell_nodes or stored.order.quiet < fresh.order.quiet:
            return False
        # It may have given up an overlap that the schedule brings back.
        return probes.protocol.constant or not 0 < stored.history.overlap_until < math.inf

    def save_if_due(self, run: Stored) -> None:
        if (start := time.monotonic()) >= self.due and self.save(run):
            self.due = start + max(INTERVAL, 20 * (time.monotonic() - start))

    def save(self, run: Stored) -> bool:
        if self.path is None or run.history.end <= self.kept_until:
            return False
        run.save(self.path)
        self.kept_until = run.history.end
        return True


def _follows_schedules(stored: Solution, probes: Probes) -> bool:
    """Whether every strip has their values at its nodes, and passes between the nodes as a new strip must."""
    history, units = stored.history, probes.units[:, None]
    probes = replace(probes, rule=history.plane.in_time)
    for (start, end), controls, noise in zip(pairwise(history.plane.t), history.controls, history.noise, strict=True):
        if not np.allclose(
            probes.protocol.within(start, end, probes.rule.nodes) / units, controls / units, 1e-12, 1e-14
        ):
            return False
        tol = SLACK * stored.order.loosened(noise).cell_tol
        if not probes.is_singular(start, end) and (
            probes.misfit(start, end) > tol or probes.first_hidden(start, end, tol)
        ):
            return False
    return True
