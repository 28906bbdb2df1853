import math

import pytest

from theory import Optimizer, SpikedMatrixTensor, recovery, required_snr

QUICK = {"optimizer": Optimizer(0.1), "N": 10**4}


def chance(p, snr, deltap, t):
    return recovery(SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap), t_max=t, **QUICK).probability(t)


def test_a_point_at_which_the_law_has_ended_is_nan():
    # A chance of 0.75 needs half of the mirror's runs, so the mirror state lies at the level.
    assert math.isnan(required_snr(3, 1.0, N=10**4, t=45, probability=0.75, optimizer=Optimizer(0.15)))


def test_the_required_snr_gives_the_chance_asked_for(tmp_path):
    snr = required_snr(4, [[2.0]], t=3, probability=0.7, store=tmp_path, **QUICK)
    assert snr.shape == (1, 1)
    assert chance(4, snr.item(), 2.0, 3) == pytest.approx(0.7, abs=0.005)
    assert required_snr(4, 2.0, t=3, probability=0.7, store=tmp_path, **QUICK) == snr.item()


def test_no_matrix_is_needed_where_the_tensor_is_enough():
    assert required_snr(3, 1e-9, N=10**8, t=2e-5, probability=0.1, optimizer=Optimizer(2e-6)) == 0


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("probability must", {"probability": 1}),
        ("N must be at least", {"N": [10**4, 100]}),
        ("must broadcast", {"N": [10**4] * 2, "deltap": [1, 2, 3]}),
        ("t must", {"t": math.inf}),
        ("level must", {"level": 1.5}),
    ],
)
def test_a_bad_request_is_refused(words, changes):
    with pytest.raises(ValueError, match=words):
        required_snr(**{"p": 3, "deltap": 1, "N": 10**4, "t": 5} | changes)
