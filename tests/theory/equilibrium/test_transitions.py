import math

import pytest
from known_values import statics
from static_cases import assert_known_values

import theory
from theory import MixedSpin

QUANTITIES = {
    "dynamical_temperature": lambda model, at: theory.dynamical_temperature(model),
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


def test_the_static_temperature_is_that_of_the_tensors_detection_threshold():
    for at, deltap in statics("it_Dp_pure_tensor"):
        assert theory.static_temperature(MixedSpin({at["p"]: 0.5})) == pytest.approx(math.sqrt(at["p"] * deltap / 2))
