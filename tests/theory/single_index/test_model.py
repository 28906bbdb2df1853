import json
from dataclasses import replace

import numpy as np
import pytest
import sympy
from single_index_runs import LOSSES

import theory
from theory import Optimizer, PhaseRetrieval, SingleIndex
from theory.runtime.io import archive
from theory.single_index.model import functions_of

h, y, z = sympy.symbols("h y z")
H, Z = np.random.default_rng(0).standard_normal((2, 50))


@pytest.mark.parametrize("name", LOSSES)
def test_a_formula_has_the_slope_that_one_derives_by_hand(name):
    formulas, label, loss, slope = LOSSES[name]
    found, Y = functions_of(SingleIndex(2, **formulas)), label(Z)
    np.testing.assert_allclose([found.label(Z), found.value(H, Y), found.slope(H, Y)], [Y, loss(H, Y), slope(H, Y)])
    np.testing.assert_allclose(found.curvature(H, Y), (slope(H + 1e-6, Y) - slope(H - 1e-6, Y)) / 2e-6, atol=1e-6)
    assert (found.even_in, found.kinks) == ({"phase retrieval": "z", "even in h": "h"}.get(name), name == "hinge")


def test_sympy_becomes_text_with_the_same_meaning():
    huber = sympy.Piecewise(((h - y) ** 2 / 2, abs(h - y) < 1), (abs(h - y) - sympy.Rational(1, 2), True))
    model = SingleIndex(2, loss=huber / 3.0 + h**5, label=sympy.Piecewise((sympy.E, (z > 0) & (z < 1)), (-1, True)))
    assert model == SingleIndex(2, loss=model.loss, label=model.label)
    found, Y = functions_of(model), np.where((Z > 0) & (Z < 1), np.e, -1)
    np.testing.assert_allclose(found.slope(H, found.label(Z)), np.clip(H - Y, -1, 1) / 3 + 5 * H**4, rtol=1e-14)


def test_phase_retrieval_is_its_own_formula():
    model = replace(PhaseRetrieval(3), a0=0.3)
    general = functions_of(SingleIndex(3, loss=model.loss, label=model.label))
    np.testing.assert_allclose(functions_of(model).slope(H, Z), general.slope(H, Z))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"loss": "h*x"}, "not 'x'"),
        ({"loss": "h*z"}, "not 'z'"),
        ({"loss": sympy.gamma(h)}, "not 'gamma'"),
        ({"loss": "h.real"}, "not 'h.real'"),
        ({"loss": "h +"}, "nor a formula"),
        ({"loss": "h % 2"}, "no meaning"),
        ({"loss": "exp"}, "needs an argument"),
        ({"loss": abs}, "loss must be text"),
        ({"loss": "9**9**9**9 * h"}, "not finite"),
        ({"loss": "log(h)"}, "not finite"),
        ({"loss": "1/(h - 0.3)**2"}, r"not finite near h = 0\.3"),
        ({"loss": "(h**2 - y**2)**2/y**2"}, "not finite"),
        ({"loss": "sqrt(abs(h))"}, "slope .* not finite"),
        ({"loss": "exp(h**2)"}, "grows too fast"),
        ({"loss": "h*y", "label": "1/z"}, "label .* not finite"),
        ({"loss": "h*y", "label": "h"}, "label .* not 'h'"),
        ({"loss": "y*sign(h)"}, "no slope"),
        ({"loss": "h**4", "label": "z**2"}, "label would be ignored"),
        ({"loss": "h*y", "alpha": 0}, "alpha must"),
    ],
)
def test_a_bad_model_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        SingleIndex(**{"alpha": 2} | settings)


@pytest.mark.parametrize("model", [PhaseRetrieval(3, a0=1), SingleIndex(3, **LOSSES["logistic"][0])])
def test_a_result_opens_with_its_model(model, tmp_path):
    run = theory.solve_discrete(model, Optimizer(lambda t: 0.01 / (1 + t)), m0=0.2, steps=2, samples=1024)
    run.save(tmp_path / "run.npz")
    again = theory.load(tmp_path / "run.npz")
    assert (again.model, again.optimizer, again.seed) == (model, run.optimizer, run.seed)
    assert again.to_xarray().identical(run.to_xarray())


def test_the_text_in_a_file_is_checked_too(tmp_path):
    description = archive.encode(SingleIndex(2, loss="h*y"), {})
    description["fields"]["loss"] = "print(h)"
    header = json.dumps({"format": 1, "version": "0.2.0", "result": description}).encode()
    np.savez(tmp_path / "model.npz", header=np.frombuffer(header, np.uint8))
    with pytest.raises(ValueError, match="not 'print'"):
        theory.load(tmp_path / "model.npz")
