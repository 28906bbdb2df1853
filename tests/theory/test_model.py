import copy
import math
import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theory
from theory import MixedSpin, SpikedMatrixTensor


def test_the_spiked_model_has_the_papers_covariance():
    model = SpikedMatrixTensor(p=5, delta2=0.25, deltap=2.0)
    assert model.Q(0.5) == model.P(0.5) == pytest.approx(0.25 / 0.5 + 0.5**5 / 10)
    assert (model.snr, model.Q(1.0, 1), model.Q(1.0, 2)) == pytest.approx((4, 4.5, 6))
    assert model == SpikedMatrixTensor.from_snr(p=5, snr=4, deltap=2)
    assert replace(model, delta2=math.inf).Q_terms == {5: 0.1}


@given(st.dictionaries(st.integers(2, 9), st.floats(0.01, 5), min_size=1), st.floats(-1, 1), st.integers(0, 3))
def test_derivatives_are_derivatives(mixture, q, order):
    model = MixedSpin(mixture)
    slope = (model.Q(q + 1e-6, order) - model.Q(q - 1e-6, order)) / 2e-6
    assert model.Q(q, order + 1) == pytest.approx(slope, rel=1e-6, abs=1e-5)


def test_constant_and_vanishing_derivatives_keep_the_shape():
    model = MixedSpin({2: 0.5})
    for values, expected in (
        (model.Q(np.zeros((2, 3)), 2), 1),
        (model.Q(np.zeros((2, 3)), 3), 0),
        (model.P(np.ones((2, 3))), 0),
    ):
        np.testing.assert_array_equal(values, np.full((2, 3), expected), strict=False)
        assert values.shape == (2, 3)


def test_a_model_does_not_follow_the_dictionary_it_was_made_from():
    terms = {4: 0.5, 3: 0.5}
    model = MixedSpin(terms)
    terms[3] = 7
    assert {model: 1}[MixedSpin({3: 0.5, 4: 0.5, 5: 0})] == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("p", 2),
        ("p", 3.5),
        ("p", True),
        ("delta2", 0),
        ("delta2", math.nan),
        ("deltap", -1),
        ("deltap", "1"),
        ("deltap", [1, 2]),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        SpikedMatrixTensor(**{"p": 3, "delta2": 1.0, "deltap": 1.0} | {name: value})


@pytest.mark.parametrize("mixture", [{}, {1: 1.0}, {3: -1.0}, {3: 0}, {3: math.inf}, {2.5: 1}, [0.5]])
def test_bad_mixtures_are_refused(mixture):
    with pytest.raises(ValueError, match="mixture"):
        MixedSpin(mixture)


MODELS = [MixedSpin({4: 0.25, 3: 0.5}, signal={2: -0.3}), SpikedMatrixTensor(4, delta2=0.5, deltap=math.inf)]


@pytest.mark.parametrize("model", MODELS)
def test_a_model_cannot_be_changed(model):
    for name in {"mixture", "signal", "Q_terms", "P_terms"} & set(dir(model)):
        with pytest.raises(TypeError):
            getattr(model, name)[3] = -1
        with pytest.raises(TypeError):
            del getattr(model, name)[2]
    for name in vars(model):
        with pytest.raises(FrozenInstanceError):
            setattr(model, name, 3)


@pytest.mark.parametrize("model", MODELS)
def test_a_model_hashes_compares_pickles_and_saves(model, tmp_path):
    theory.hessian_spectrum(model, mu=1).save(tmp_path / "result.npz")
    saved = theory.load(tmp_path / "result.npz").model
    twins = [saved, pickle.loads(pickle.dumps(model)), copy.deepcopy(model), replace(model)]
    assert {model, *twins} == {model}
    assert {repr(twin) for twin in twins} == {repr(model)}
    assert model != MixedSpin({3: 0.5, 4: 0.25})
