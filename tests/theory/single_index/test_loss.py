import numpy as np
import pytest

from theory.single_index.loss import Loss


@pytest.mark.parametrize("a0", [None, 0.3])
def test_the_loss_has_its_derivatives(a0):
    loss, (h, y) = Loss(a0), np.random.default_rng(0).standard_normal((2, 20))
    for function, derivative in (loss.value, loss.slope), (loss.slope, loss.curvature):
        np.testing.assert_allclose(
            (function(h + 1e-6, y) - function(h - 1e-6, y)) / 2e-6, derivative(h, y), rtol=1e-6, atol=1e-7
        )
