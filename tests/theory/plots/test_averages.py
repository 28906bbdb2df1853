import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from static_cases import S

import theory


def labels(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_a_bound_is_dashed_and_a_lone_minimum_is_a_dot():
    model, m = S(3, 2.3, 1), np.linspace(-0.3, 0.9, 13)
    ax = theory.plot_averages(model, m, ax=Figure().add_subplot())
    assert labels(ax) == ["annealed", "quenched", "only an upper bound", "a single point"]
    _, solid, dashed, dots, _ = ax.lines
    assert math.isnan(solid.get_ydata()[3])  # the equator
    assert dashed.get_ydata()[3] > 0
    assert dots.get_xdata() == pytest.approx([theory.recovered_state(model).m])


def test_in_a_field_the_map_marks_the_ground_state():
    ax = theory.plot_minima(theory.MixedSpin({3: 0.5}, {1: 0.5}), ax=Figure().add_subplot())
    assert labels(ax) == ["minima", "ground state"]
    m, energy = ax.lines[0].get_xydata()[0]
    assert (m, energy) == pytest.approx((0.44889, -1.30558), abs=1e-5)
    assert ax.get_xlim()[0] < m < ax.get_xlim()[1]
    assert ax.get_ylim()[0] < energy < ax.get_ylim()[1]


def test_a_curve_needs_exactly_one_array():
    for arguments in (), ([0, 0.1], [-1, -2]), ([[0, 0.1]],), ([0, 0.1], {2: [-1, -2], 3: 0}):
        with pytest.raises(ValueError, match="Exactly one"):
            theory.plot_averages(S(3, 1, 1), *arguments)
    with pytest.raises(ValueError, match="average must"):
        theory.plot_minima(S(3, 1, 1), average="both")
