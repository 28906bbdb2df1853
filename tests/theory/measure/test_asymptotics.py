import math

import pytest

import theory
from theory import MixedSpin, Optimizer, SpikedMatrixTensor, asymptotics, solve_dmft

NAMES = "energy", "exponent", "mu", "C0"


def assert_covers(found, **exact):
    for name, value in exact.items():
        assert abs(getattr(found, name) - value) < getattr(found, f"{name}_error"), name


def is_unknown(found):
    return all(math.isnan(getattr(found, name + part)) for name in NAMES for part in ("", "_error"))


@pytest.mark.parametrize("rate", [1, 1e-3])
def test_a_pure_glass_tends_to_its_threshold(rate):
    run = solve_dmft(MixedSpin({4: 0.5 * rate**2}), t_max=1e3 / rate)
    found = asymptotics(run)
    assert_covers(found, energy=-math.sqrt(1.5) * rate, exponent=2 / 3, mu=2 * math.sqrt(6) * rate, C0=0)
    assert found.energy_error < (run.energy(run.t[-1]) - found.energy) / 3  # the fit knows more than the last value
    assert is_unknown(asymptotics(run, t=30 / rate))


def test_a_descent_on_a_matrix_tends_to_its_ground_state():
    found = asymptotics(theory.solve_discrete(MixedSpin({2: 0.5}), Optimizer(0.45), steps=750))
    assert_covers(found, energy=-1, exponent=1, mu=2, C0=0)


def test_a_recovery_converges_exponentially_but_only_once_it_has_happened():
    run = solve_dmft(SpikedMatrixTensor(3, delta2=0.25, deltap=math.inf), m0=1e-12, t_max=100)
    found = asymptotics(run)
    assert_covers(found, energy=-2.5, mu=5, C0=0)  # the top eigenvalue is λ + 1
    assert math.isnan(found.exponent)
    assert found.energy_error < 1e-4
    assert is_unknown(asymptotics(run, t=20))


def test_a_paramagnet_tells_only_once_its_temperature_is_steady():
    run = solve_dmft(MixedSpin({3: 0.5}), temperature=lambda t: 3 if t < 12 else 2, breakpoints=[12], t_max=80)
    assert_covers(asymptotics(run), energy=-0.25, mu=2.75, C0=0)
    assert is_unknown(asymptotics(run, t=13))


def test_anything_else_is_refused():
    with pytest.raises(ValueError, match="run must come"):
        asymptotics([1, 2])
    with pytest.raises(ValueError, match="t must"):
        asymptotics(solve_dmft(MixedSpin({3: 0.5}), t_max=1), t=2)
