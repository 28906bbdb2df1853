import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from static_cases import assert_known_values, mixed

import theory
from theory import MixedSpin
from theory.equilibrium.ground_state import algorithmic_energy, ground_state

QUANTITIES = {
    "ground_state_1rsb": lambda model, at: theory.energies(model).ground_state,
    "algorithmic_energy": lambda model, at: theory.energies(model).algorithmic,
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


@pytest.mark.parametrize(
    ("mixture", "energy"),
    [
        ({3: 1.0}, -1.6569983635),
        ({3: 0.5, 4: 0.5}, -1.7330695584),
        ({3: 0.5, 16: 1 / 32}, -1.2876055305),
        ({2: 0.5, 4: 1 / 32}, -1.0593843186),
        ({2: 0.45, 4: 0.05}, -1.0454677264),
        ({2: 0.25, 9: 0.25}, -1.3587392312),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_every_kind_of_breaking_in_any_unit(mixture, energy, unit):
    model = MixedSpin({k: a * unit**2 for k, a in mixture.items()})
    assert theory.energies(model).ground_state / unit == pytest.approx(energy, abs=2e-10)


def test_continuous_breaking_reaches_the_algorithmic_energy():
    levels = theory.energies(MixedSpin({2: 1 / 2, 4: 1 / 48}))
    closed = -math.sqrt(5) / 4 - math.asinh(1 / 2)  # −∫√(1 + q²/4)
    assert (levels.ground_state, levels.algorithmic) == pytest.approx((closed, closed), rel=1e-10)


@settings(max_examples=20)
@given(mixed, st.floats(0.05, 0.95))
def test_the_ground_state_obeys_the_bounds_of_its_parts(model, share):
    # The sum of two independent losses is no deeper than both together. It is deeper than either, by Jensen.
    first = min(model.Q_terms)
    parts = (
        MixedSpin({first: share * model.Q_terms[first]}),
        MixedSpin(model.Q_terms | {first: (1 - share) * model.Q_terms[first]}),
    )
    depths = [-ground_state(part) for part in parts]
    assert max(depths) < -ground_state(model) < sum(depths)
    assert ground_state(model) < algorithmic_energy(model) + 1e-12
