"""From the flags that describe a model to the model."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from theory.model import MixedSpin, Model, SpikedMatrixTensor


def model_asked_for(arguments: Namespace, values: dict[str, Any]) -> Model:
    p, snr, delta2, deltap = arguments.p, values["snr"], values["delta2"], values["deltap"]
    if arguments.mixture and (p, snr, delta2, deltap) == (None,) * 4:
        return MixedSpin(by_order("--mixture", arguments.mixture, float), by_order("--signal", arguments.signal, float))
    if arguments.mixture or arguments.signal or deltap is None or (snr is None) == (delta2 is None):
        raise ValueError("Give either --deltap with one of --snr and --delta2, or --mixture with an optional --signal.")
    p = 3 if p is None else p
    if snr is None:
        return SpikedMatrixTensor(p, delta2=delta2, deltap=deltap)
    return SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)


def by_order(flag: str, words: list[str] | None, read: Callable[[str], Any]) -> dict[int, Any]:
    terms = {}
    for word in words or []:
        order, _, value = word.partition(":")
        if not order.isdecimal() or not value or int(order) in terms:
            raise ValueError(f"{flag} takes ORDER:VALUE once for each order, like 3:0.5; not {word!r}.")
        try:
            terms[int(order)] = read(value)
        except ValueError as error:
            raise ValueError(f"{flag} {word}: {error}") from None
    return terms
