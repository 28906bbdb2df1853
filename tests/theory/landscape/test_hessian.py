import math

import pytest
from static_cases import S, assert_known_values

import theory

QUANTITIES = {
    "gf_growth_rate": lambda model, at: -theory.hessian_spectrum(model, mu=theory.threshold_states(model).mu).outlier,
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


def test_a_weak_signal_detaches_no_eigenvalue():
    assert math.isnan(theory.hessian_spectrum(S(3, 0.5, 2), mu=1.0).outlier)
