import numpy as np
import pytest
from matplotlib.figure import Figure

import theory


def drawn(model, **settings):
    return theory.plot_dynamics(theory.solve_dmft(model, t_max=2, tol=1e-4, **settings), figure=Figure())


def guides(figure):
    return {line.get_label() for ax in figure.axes for line in ax.lines} & {"threshold states", "one-step aging"}


@pytest.mark.parametrize("m0", [0, 0.5])
def test_in_a_field_m_is_drawn_with_its_sign(m0):
    figure = drawn(theory.MixedSpin({3: 1e-10}, {1: -1}), m0=m0)
    t, m = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(m, np.tanh(np.arctanh(m0) - t), atol=1e-3)  # the field alone, to 10 tol
    assert (figure.axes[0].get_yscale(), guides(figure)) == ("linear", set())


def test_a_mass_keeps_the_threshold_states_and_batches_do_not():
    model = theory.MixedSpin({3: 0.5})
    assert guides(drawn(model, mass=1)) == {"threshold states", "one-step aging"}
    assert not guides(drawn(model, batch_fraction=0.5, persistence=1))


def test_an_overlap_that_swings_through_0_is_drawn_with_its_sign():
    ax = drawn(theory.MixedSpin({2: 0.01}, {2: -2}), mass=1, m0=0.3).axes[0]
    assert ax.get_yscale() == "symlog"
    assert ax.lines[0].get_ydata().min() < -0.05
