"""Halting times of algorithms on random problems, after Sagun, Trogdon and LeCun."""

from typing import TYPE_CHECKING

from theory.runtime.lazy import exports

if TYPE_CHECKING:
    from simulate.halting.conjugate_gradient import cg as cg
    from simulate.halting.curves import distances as distances
    from simulate.halting.custom import experiment as experiment
    from simulate.halting.deflation import qr as qr
    from simulate.halting.glass import spin_glass as spin_glass
    from simulate.halting.moments import Moments as Moments
    from simulate.halting.network import mnist as mnist
    from simulate.halting.result import HaltingTimes as HaltingTimes
    from simulate.halting.timings import read_timings as read_timings
    from simulate.halting.universality import MomentTest as MomentTest
    from simulate.halting.universality import ScalingScan as ScalingScan
    from simulate.halting.universality import moment_test as moment_test
    from simulate.halting.universality import scan as scan
    from simulate.plots.halting import plot_accuracy as plot_accuracy
    from simulate.plots.halting import plot_fluctuations as plot_fluctuations
    from simulate.results import load as load

_HOMES = {
    "HaltingTimes": "simulate.halting.result",
    "Moments": "simulate.halting.moments",
    "MomentTest": "simulate.halting.universality",
    "ScalingScan": "simulate.halting.universality",
    "cg": "simulate.halting.conjugate_gradient",
    "distances": "simulate.halting.curves",
    "experiment": "simulate.halting.custom",
    "load": "simulate.results",
    "mnist": "simulate.halting.network",
    "moment_test": "simulate.halting.universality",
    "plot_accuracy": "simulate.plots.halting",
    "plot_fluctuations": "simulate.plots.halting",
    "qr": "simulate.halting.deflation",
    "read_timings": "simulate.halting.timings",
    "scan": "simulate.halting.universality",
    "spin_glass": "simulate.halting.glass",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = exports(__name__, _HOMES)
