"""The models on which the statics is tested."""

import math

import pytest
from hypothesis import strategies as st
from known_values import statics

from theory import MixedSpin, SpikedMatrixTensor

spiked = st.builds(
    SpikedMatrixTensor.from_snr, st.integers(3, 8), snr=st.floats(0.1, 6), deltap=st.floats(-3.5, 2).map(math.exp)
)
# Each order adds between e⁻⁴ and 1 to Q′(1), so that no single one decides the phase.
mixed = st.dictionaries(st.integers(2, 4) | st.integers(5, 24), st.floats(-4, 0), min_size=1, max_size=4).map(
    lambda logs: MixedSpin({k: math.exp(x) / k for k, x in logs.items()})
)


def S(p, snr, deltap):
    return SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)


def assert_known_values(name, quantity):
    """``quantity(model, arguments)`` against each independent value of that name."""
    for at, value in statics(name):
        assert quantity(S(at["p"], at["snr"], at["Dp"]), at) == pytest.approx(value, abs=1e-9), at
