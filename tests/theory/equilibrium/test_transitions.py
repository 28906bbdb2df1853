import math

import pytest
from hypothesis import given, settings
from known_values import statics
from static_cases import assert_known_values, mixed

import theory
from theory import MixedSpin
from theory.model import annealed_down_to

QUANTITIES = {
    "dynamical_temperature": lambda model, at: theory.dynamical_temperature(model),
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


def test_the_static_temperature_is_that_of_the_tensors_detection_threshold():
    for at, deltap in statics("it_Dp_pure_tensor"):
        assert theory.static_temperature(MixedSpin({at["p"]: 0.5})) == pytest.approx(math.sqrt(at["p"] * deltap / 2))


@settings(max_examples=15)
@given(mixed)
def test_the_paramagnet_ends_at_the_static_temperature(model):
    static = theory.static_temperature(model)
    assert static == pytest.approx(annealed_down_to(model), rel=1e-9)
    above, below = (theory.equilibrium(model, static * factor) for factor in (1 + 1e-6, 1 - 1e-6))
    assert above.q == (0,)
    assert above.free_energy == pytest.approx(-model.Q(1.0) / 2 / above.temperature, rel=1e-13)
    assert below.q[-1] > 0


@pytest.mark.parametrize("mixture", [{1000: 1e-9}, {2: 1e9}, {2: 1, 3: 0.667}, {2: 1, 1000: 30}])
def test_the_static_temperature_at_the_edges(mixture):
    model = MixedSpin(mixture)
    assert theory.static_temperature(model) == pytest.approx(annealed_down_to(model), rel=1e-9)
