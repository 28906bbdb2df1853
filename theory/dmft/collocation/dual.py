"""Arrays that carry their derivatives, so that an equation written once is also its own linearisation."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

type Value = Any  # a Dual, or a number or an array that depends on no unknown

ONE = 1.0  # the slope of an unknown by itself; sums hand this very object on, which spares a product

# The derivatives by each argument, from the arguments and the result.
_SLOPES: dict[np.ufunc, Callable[..., tuple[Any, ...]]] = {
    np.add: lambda x, y, result: (ONE, ONE),
    np.subtract: lambda x, y, result: (ONE, -1.0),
    np.negative: lambda x, result: (-1.0,),
    np.multiply: lambda x, y, result: (y, x),
    np.divide: lambda x, y, result: (1 / y, -result / y),
    np.power: lambda x, y, result: (y * x ** (y - 1), result * np.log(abs(x) + (x == 0))),
    np.exp: lambda x, result: (result,),
    np.log: lambda x, result: (1 / x,),
    np.sqrt: lambda x, result: (0.5 / result,),
    np.tanh: lambda x, result: (1 - result**2,),
}


class Dual(NDArrayOperatorsMixin):
    """A value, and its derivative at each point by each unknown that it depends on."""

    __slots__ = ("slopes", "value")

    def __init__(self, value: Any, slopes: dict[str, Any]) -> None:
        self.value, self.slopes = value, slopes

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Value, **options: Any) -> Dual:
        if ufunc not in _SLOPES or method != "__call__" or options:
            known = ", ".join(function.__name__ for function in _SLOPES)
            raise TypeError(f"An equation may use {known}, and none of them in place; not {ufunc.__name__}.")
        values = [value_of(argument) for argument in arguments]
        result = ufunc(*values)
        return chained(result, zip(arguments, _SLOPES[ufunc](*values, result), strict=True))


def unknown(name: str, value: Any) -> Dual:
    return Dual(value, {name: ONE})


def value_of(x: Value) -> Any:
    return x.value if isinstance(x, Dual) else x


def chained(result: Any, arguments: Iterable[tuple[Value, Any]]) -> Dual:
    """The chain rule, given each argument of a function with the function's derivative by it."""
    slopes: dict[str, Any] = {}
    for argument, outer in arguments:
        if not isinstance(argument, Dual):
            continue
        for name, inner in argument.slopes.items():
            if inner is ONE:
                slope = outer
            elif outer is ONE:
                slope = inner
            else:
                slope = outer * inner
            slopes[name] = slopes[name] + slope if name in slopes else slope
    return Dual(result, slopes)
