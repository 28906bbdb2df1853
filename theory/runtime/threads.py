"""One BLAS thread for our own work: more of them slow small matrices down, and change the last digits."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  # SciPy brings its own BLAS, which must be loaded to be found
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    limits: AbstractContextManager[Any] = _controller().limit(limits=1)
    return limits
