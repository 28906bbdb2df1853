"""From the flags of ``python -m theory dmft`` to the keywords of ``solve_dmft``."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from theory.cli.formula import Formula, schedule
from theory.dmft.protocol import tensor_annealing
from theory.model import MixedSpin, Model, SpikedMatrixTensor

LISTS = ("snr", "delta2", "deltap", "temperature", "m0", "start_temperature")


def runs_asked_for(arguments: Namespace) -> tuple[str, list[tuple[Any, dict[str, Any]]]]:
    """The parameter that varies, or "" if none does, and for each run its value and its keywords."""
    lists = {name: getattr(arguments, name) or [None] for name in LISTS}
    lists["temperature"] = [schedule(text) for text in lists["temperature"]]
    varying = [name for name, values in lists.items() if len(values) > 1]
    if len(varying) > 1:
        raise ValueError(f"Only one parameter may take several values, but {' and '.join(varying)} do.")
    first = {name: values[0] for name, values in lists.items()}
    if not varying:
        return "", [(None, _keywords(arguments, first))]
    (name,) = varying
    if any(isinstance(value, Formula) for value in lists[name]):
        raise ValueError("--temperature takes several numbers or one formula; put a formula in quotes.")
    return name, [(value, _keywords(arguments, first | {name: value})) for value in dict.fromkeys(lists[name])]


def _keywords(arguments: Namespace, values: dict[str, Any]) -> dict[str, Any]:
    model, weights = model_asked_for(arguments, values), _by_order("--weights", arguments.weights, schedule)
    if arguments.annealing:
        if not isinstance(model, SpikedMatrixTensor) or model.p in weights:
            raise ValueError("--annealing needs the spiked model, and no --weights for its tensor.")
        weights |= tensor_annealing(model, strength=arguments.annealing[0], tau=arguments.annealing[1])
    return {
        "model": model,
        "t_max": max(arguments.times or [1e3]) if arguments.t_max is None else arguments.t_max,
        "weights": weights,
        **{name: values[name] for name in ("temperature", "m0", "start_temperature")},
        **{
            name: getattr(arguments, name)
            for name in ("tol", "breakpoints", "infinitesimal", "extra_order", "stop_at_m")
        },
    }


def model_asked_for(arguments: Namespace, values: dict[str, Any]) -> Model:
    p, snr, delta2, deltap = arguments.p, values["snr"], values["delta2"], values["deltap"]
    if arguments.mixture and (p, snr, delta2, deltap) == (None,) * 4:
        return MixedSpin(
            _by_order("--mixture", arguments.mixture, float), _by_order("--signal", arguments.signal, float)
        )
    if arguments.mixture or arguments.signal or deltap is None or (snr is None) == (delta2 is None):
        raise ValueError("Give either --deltap with one of --snr and --delta2, or --mixture with an optional --signal.")
    p = 3 if p is None else p
    if snr is None:
        return SpikedMatrixTensor(p, delta2=delta2, deltap=deltap)
    return SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)


def _by_order(flag: str, words: list[str] | None, read: Callable[[str], Any]) -> dict[int, Any]:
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
