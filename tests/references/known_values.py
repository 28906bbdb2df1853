"""Values that were computed without this package. In dmft.json, "error" is each row's own uncertainty."""

import json
import math
from pathlib import Path

import theory

DYNAMICS = json.loads(Path(__file__).with_name("dmft.json").read_text())
STATICS = json.loads(Path(__file__).with_name("statics.json").read_text())
SCHEDULES = {
    "exp(-t/2)": lambda t: math.exp(-t / 2),
    "1/(1 + 10 exp(-t/2))": lambda t: 1 / (1 + 10 * math.exp(-t / 2)),
    "1/201 for t <= 1, then 1/(1 + 200 exp(-t/10))": lambda t: 1 / 201 if t <= 1 else 1 / (1 + 200 * math.exp(-t / 10)),
}


def statics(name):
    """(arguments, value) for each static value called ``name``. Dp is Δₚ."""
    rows = []
    for key, value in STATICS.items():
        quantity, arguments = key.removesuffix(")").split("(")
        if quantity == name:
            pairs = (pair.split("=") for pair in arguments.split(", "))
            rows.append(({word: json.loads(text.lower()) for word, text in pairs}, value))
    assert rows, name
    return rows


def settings(name):
    """The keywords of solve_dmft for a dynamical case, apart from t_max."""
    case = DYNAMICS[name]
    if "mixed" in case["model"]:
        model = theory.MixedSpin({int(k): a for k, a in case["model"]["mixed"].items()})
    else:
        model = theory.SpikedMatrixTensor.from_snr(**case["model"])
    return {
        "model": model,
        "m0": case["m0"],
        "temperature": SCHEDULES.get(case["temperature"], case["temperature"]),
        "weights": {int(k): SCHEDULES[text] for k, text in case.get("weights", {}).items()},
        "breakpoints": case.get("breakpoints"),
        "start_temperature": case.get("start_temperature"),
    }


def errors(run, row):
    """How far a run lies from each value in a row; for ln m, in units of its size."""
    t = row["t"]
    measured = {
        "m": run.m(t),
        "mu": run.mu(t),
        "energy": run.energy(t),
        "C(t,0)": run.C(t, 0),
        "C(t,t/2)": run.C(t, t / 2),
        "R(t,t/2)": run.R(t, t / 2),
    }
    gaps = {name: abs(value - row[name]) for name, value in measured.items() if name in row}
    return gaps | ({"log_m": abs(run.log_m(t) / row["log_m"] - 1)} if "log_m" in row else {})


DISCRETE = json.loads(Path(__file__).with_name("discrete.json").read_text())


def discrete_settings(name):
    """The model and the optimizer of a case at finite step."""
    at = DISCRETE["discrete_dmft"][name]["parameters"]
    keep = {"keep": at["keep_probability"]} if "keep_probability" in at else {}
    batches = (
        None if at["batching"] == "full" else theory.Batches(at["batching"], fraction=at["batch_fraction"], **keep)
    )
    optimizer = theory.Optimizer(
        step=at["learning_rate"],
        nesterov=at["lookahead"],
        batches=batches,
        **{key: at[key] for key in ("temperature", "momentum", "constraint", "stiffness") if key in at},
    )
    return theory.SpikedMatrixTensor(at["p"], delta2=at["delta_2"], deltap=at["delta_p"]), optimizer
