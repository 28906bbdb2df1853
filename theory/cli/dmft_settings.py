"""From the flags of ``python -m theory dmft`` to the keywords of ``solve_dmft``."""

from argparse import Namespace
from typing import Any

from theory.cli.formula import Formula, schedule
from theory.cli.model_flags import by_order, model_asked_for
from theory.dmft.protocol import tensor_annealing
from theory.model import SpikedMatrixTensor

OPTIMIZER = ("mass", "batch_fraction", "persistence")
LISTS = ("snr", "delta2", "deltap", "temperature", "m0", "start_temperature", *OPTIMIZER)


def runs_asked_for(arguments: Namespace) -> tuple[str, list[tuple[Any, dict[str, Any]]]]:
    """The parameter that varies, or "" if none does, and for each run its value and its keywords."""
    if arguments.persistence and set(arguments.batch_fraction or [1]) == {1}:
        raise ValueError("--persistence needs a --batch-fraction below 1: the full data would ignore it.")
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
    model, weights = model_asked_for(arguments, values), by_order("--weights", arguments.weights, schedule)
    if arguments.annealing:
        if not isinstance(model, SpikedMatrixTensor) or model.p in weights:
            raise ValueError("--annealing needs the spiked model, and no --weights for its tensor.")
        weights |= tensor_annealing(model, strength=arguments.annealing[0], tau=arguments.annealing[1])
    return {
        "model": model,
        "t_max": max(arguments.times or [1e3]) if arguments.t_max is None else arguments.t_max,
        "weights": weights,
        **{name: values[name] for name in ("temperature", "m0", "start_temperature")},
        **{name: values[name] for name in OPTIMIZER if values[name] is not None},
        **{
            name: getattr(arguments, name)
            for name in ("tol", "breakpoints", "infinitesimal", "extra_order", "stop_at_m")
        },
    }
