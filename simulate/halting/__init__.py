"""Halting times of algorithms on random problems, after Sagun, Trogdon and LeCun."""

lazy from simulate.halting.experiments.cg import cg
lazy from simulate.halting.experiments.custom import experiment
lazy from simulate.halting.experiments.mnist.training import mnist
lazy from simulate.halting.experiments.qr import qr
lazy from simulate.halting.experiments.recovery import recovery
lazy from simulate.halting.experiments.spin_glass import spin_glass
lazy from simulate.halting.statistics.curves import distances
lazy from simulate.halting.statistics.moments import Moments
lazy from simulate.halting.statistics.result import HaltingTimes
lazy from simulate.halting.statistics.universality import MomentTest, ScalingScan, moment_test, scan
lazy from simulate.halting.timings import read_timings
lazy from simulate.plots.halting import plot_accuracy, plot_fluctuations, plot_recovery
lazy from simulate.results import load

__all__ = [
    "HaltingTimes",
    "MomentTest",
    "Moments",
    "ScalingScan",
    "cg",
    "distances",
    "experiment",
    "load",
    "mnist",
    "moment_test",
    "plot_accuracy",
    "plot_fluctuations",
    "plot_recovery",
    "qr",
    "read_timings",
    "recovery",
    "scan",
    "spin_glass",
]
