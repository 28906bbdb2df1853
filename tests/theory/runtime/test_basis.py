import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from theory.runtime.basis import Basis


@settings(max_examples=5)
@given(st.integers(0, 99), st.floats(-200, 100))
def test_a_smooth_path_gets_an_orthonormal_basis_that_holds_it(seed, exponent):
    rng, basis, unit = np.random.default_rng(seed), Basis(300), 10**exponent
    path = np.cos(np.outer(np.linspace(0, 60, 300), rng.random(300)) + rng.normal(size=300))
    for vector in path:
        basis.extend(unit * vector, least=unit * 0.01)
        assert np.linalg.norm(basis.outside(unit * vector) / unit) < 0.015
    rows = np.vstack(basis.chunks)[: basis.count]
    assert 32 < basis.count < 150
    np.testing.assert_allclose(rows @ rows.T, np.eye(basis.count), atol=1e-5)
