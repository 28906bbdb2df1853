import numpy as np
import pytest
from scipy.special import zeta

from theory import SolverError
from theory.landscape.stationary.basis import Basis


def basis_of(*families):
    candidates = np.concatenate(families) + 0j
    return Basis(candidates, np.full(candidates.size, 1e-7))


def test_eighty_numbers_hold_a_power_law_over_ten_decades():
    basis = basis_of(-np.expm1(-np.geomspace(1e-10, 5, 300)))
    assert basis.size < 100
    assert basis.total @ basis.fit @ (1 + basis.lags) ** -2 == pytest.approx(zeta(2), abs=1e-7)


@pytest.mark.parametrize("r", [0.97, -0.95, 0.9 * np.exp(0.7j)])
def test_lags_and_frequencies_agree_on_a_geometric_series(r):
    ringing = 0.9 * np.exp(1j * np.linspace(0.1, 1, 50))
    basis = basis_of(np.geomspace(1e-3, 1, 100), 1 - ringing, 1 + np.linspace(0.1, 0.96, 100))
    coefficients, delay = basis.fit @ (r**basis.lags).real, np.exp(-1j * basis.omega)
    transform = (1 / (1 - r * delay) + 1 / (1 - np.conj(r) * delay)) / 2
    np.testing.assert_allclose(basis.transform @ coefficients, transform, atol=1e-5)
    np.testing.assert_allclose(basis.inverse.real @ (2 * transform.real - 1), coefficients, atol=1e-5)


def test_endless_ringing_is_refused():
    with pytest.raises(SolverError, match="rings"):
        basis_of(1 - 0.9999 * np.exp(1j * np.linspace(0.1, 2, 2000)))
