"""An optimizer in words: as ``--optimizer`` reads it, and as tables and legends name it."""

from contextlib import suppress
from typing import Any

lazy from theory.optimizer import Batches, Optimizer

KEYS = ("step", "temperature", "momentum", "nesterov", "constraint", "stiffness", "batches", "fraction", "keep")


def parsed(text: str) -> Optimizer:
    """From ``step=0.1,fraction=0.25``. Batches are fresh or, with ``keep``, persistent, unless their kind is given."""
    settings: dict[str, Any] = {}
    try:
        for item in text.split(","):
            key, equals, value = (part.strip() for part in item.partition("="))
            if key not in KEYS or key in settings or not (equals or key == "nesterov"):
                raise ValueError(f"it takes KEY=VALUE once for each of {', '.join(KEYS)}; not {item!r}.")
            settings[key] = _value(value) if equals else True
        of_batches = {key: settings.pop(key) for key in ("fraction", "keep") if key in settings}
        if of_batches or "batches" in settings:
            kind = settings.get("batches", "persistent" if "keep" in of_batches else "fresh")
            settings["batches"] = Batches(kind, **of_batches)
        return Optimizer(**settings)
    except ValueError as error:
        raise ValueError(f"--optimizer {text}: {error}") from None


def _value(text: str) -> Any:
    with suppress(ValueError):
        return float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def in_words(optimizer: Optimizer) -> list[str]:
    """The items that `parsed` needs to build it."""
    batches, soft = optimizer.batches, optimizer.constraint == "soft"
    settings = {
        "step": optimizer.step,
        "temperature": optimizer.temperature or None,
        "momentum": optimizer.momentum if optimizer.momentum or optimizer.nesterov else None,
        "nesterov": "true" if optimizer.nesterov else None,
        "constraint": None if optimizer.constraint == "tangent" else optimizer.constraint,
        "stiffness": optimizer.stiffness if soft else None,
        "batches": batches.kind if batches and batches.kind not in ("fresh", "persistent") else None,
        "fraction": batches.fraction if batches else None,
        "keep": batches.keep if batches and batches.kind == "persistent" else None,
    }
    return [f"{key}={str(value).removesuffix('.0')}" for key, value in settings.items() if value is not None]


def line_name(optimizer: Optimizer) -> str:
    """With no comma, for the CSV."""
    return " ".join(["optimizer", *in_words(optimizer)])
