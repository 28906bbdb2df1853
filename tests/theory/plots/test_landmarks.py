import pytest
from matplotlib.figure import Figure
from static_cases import S

import theory


def labels(ax):
    return [text.get_text() for text in ax.get_legend().texts] if ax.get_legend() else []


def test_a_threshold_that_is_nan_is_neither_drawn_nor_named():
    model = S(4, 1.25, 4)
    run = theory.solve_dmft(model, t_max=2)
    _, energy, mu, _, _, heat = theory.plot_dynamics(run, figure=Figure()).axes
    assert (labels(energy), labels(mu), labels(heat)) == ([], ["threshold states"], [])
    ax = theory.plot_minima(model, run, Figure().add_subplot())
    assert labels(ax) == ["minima", "ground state at $m = 0$", "DMFT from $m_0$ = 0"]
    assert ax.get_ylim()[0] < theory.energies(model).ground_state < ax.get_ylim()[1]


def test_what_does_not_belong_together_is_refused():
    run = theory.solve_dmft(S(3, 1, 1), t_max=1)
    with pytest.raises(ValueError, match="run must"):
        theory.plot_minima(S(3, 2, 1), run)
    with pytest.raises(ValueError, match="labels must"):
        theory.plot_dynamics(run, labels=["one", "two"])
