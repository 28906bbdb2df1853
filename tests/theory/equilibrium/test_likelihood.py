import json
import math
from pathlib import Path

import known_values
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from static_cases import S

import theory

KNOWN = json.loads(Path(known_values.__file__).with_name("equilibrium.json").read_text())["maximum_likelihood"]


def line(p, deltap):
    return float(theory.critical_snr("maximum_likelihood", p, deltap))


@pytest.mark.parametrize("case", KNOWN)
def test_independent_values(case):
    snr = line(case["p"], case["deltap"])
    assert snr == pytest.approx(case["snr"], abs=1e-7)
    assert theory.equilibrium(S(case["p"], snr + 1e-9, case["deltap"])).m == pytest.approx(case["overlap"], abs=1e-3)


@settings(max_examples=25)
@given(st.integers(3, 6) | st.integers(7, 1000), st.floats(0.05, 1.5))
def test_the_ground_state_gains_its_overlap_on_the_line(p, strength):
    deltap = 1 / (strength * p * math.log(p))  # the tensor alone suffices near a strength of 1.3
    if math.isnan(snr := line(p, deltap)):
        assert theory.equilibrium(S(p, 0, deltap)).m > 0.5
    else:
        assert theory.equilibrium(S(p, max(snr - 1e-6, 0), deltap)).m == 0
        assert theory.equilibrium(S(p, snr + 1e-6, deltap)).m > 0
        assert snr >= 1 or snr > np.nan_to_num(theory.critical_snr("it", p, deltap))  # no estimator beats Bayes
        assert snr < theory.critical_snr("ml_amp", p, deltap)


@pytest.mark.parametrize("p", [3, 4, 1000])
def test_the_ends_of_the_range(p):
    assert math.isnan(line(p, 1e-12))
    assert [line(p, deltap) for deltap in (1e8, 1e300, math.inf)] == pytest.approx([1, 1, 1], abs=1e-14)


def test_a_weak_cubic_tensor_still_makes_a_jump():
    deltap = 100
    snr = line(3, deltap)
    assert snr == pytest.approx(float(theory.precise_snr("maximum_likelihood", 3, deltap, digits=16)), abs=3e-12)
    assert 1 - snr * theory.equilibrium(S(3, snr, deltap), m=0).chi(0) > 0.1 / deltap**3  # m = 0 is still stable
