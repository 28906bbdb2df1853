"""The entry point of the DMFT solver."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theory.dmft.attempt import Problem
from theory.dmft.checkpoint import Checkpoint
from theory.dmft.collocation.order import MAX_TOL, MIN_TOL, choose_order
from theory.dmft.history import NO_OVERLAP, History, Motion
from theory.dmft.protocol import MAX_PROBES, PROBES_PER_MICRO, Probes, Protocol, Schedule
from theory.dmft.second_order import Inertia, diagonals
from theory.dmft.solution import Solution
from theory.dmft.stepper import integrate
from theory.model import Model, checked_model, polynomial
from theory.runtime import checks
from theory.runtime.io import files

MIN_SPAN, MAX_SPAN = 1e-100, 1e12  # t_max over the shortest time scale
BRIEFEST, HEAVIEST = 1e-8, 100.0  # a mass or a persistence, over that time scale
MOST_RINGING = 150.0  # t_max/√(M τ₀) of a heavier mass, to which the nodes in a row are proportional
STIFF, SLOW = 0.01, 0.5  # between these shortest time scales, errors of μ and of the energy are absolute


def solve_dmft(
    model: Model,
    *,
    t_max: float,
    temperature: Schedule = 0.0,
    m0: float = 0.0,
    tol: float = 1e-6,
    mass: float = 0.0,
    batch_fraction: float | None = None,
    persistence: float | None = None,
    weights: Mapping[int, Schedule] | None = None,
    breakpoints: Iterable[float] | None = None,
    start_temperature: float | None = None,
    infinitesimal: bool = False,
    stop_at_m: float | None = None,
    extra_order: int = 0,
    checkpoint: files.PathLike | None = None,
    progress: bool = False,
) -> Solution:
    """Integrate the DMFT equations of Langevin dynamics, or of gradient flow at zero temperature, up to ``t_max``.

    The equations are exact at N = ∞. `theory.dmft.equations` holds them, and docs/dmft.md explains them.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The landscape.
    t_max : float
        The end of the run, up to 1e12 times the shortest time scale τ₀ = 1/(2√Q″(1) + |P|′(1) + T).
    temperature : float or function of t, default 0
        At least 0.
    m0 : float, default 0
        The signed overlap at t = 0. From exactly 0 only a field moves it.
    tol : float, default 1e-6
        From 1e-10 to 1e-2. m, μ, the energy, C and R come out within 10 tol, and usually within tol.
    mass : float, default 0
        M in M ẍ + ẋ = f − μx + noise, which starts at rest: the heavy ball in continuous time. Up to 100 τ₀.
    batch_fraction : float, optional
        The share b of the data that the force sees at any time, from 1e-4 to 1. Left out, it sees all.
    persistence : float, optional
        The time τ over which a batch is renewed; b < 1 needs it. Both kernels gain 1 + (1/b − 1) exp(−|t − t′|/τ).
    weights : dict, optional
        ``{k: f}`` multiplies the order-k part of the loss by f(t) ≥ 0, or by a number.
    breakpoints : list of float, optional
        Times at which the temperature or a weight jumps or has a kink. Those left out are found by probing the
        schedules twice per τ₀. A run longer than 1.5e7 τ₀ cannot be probed so closely, and needs this list, even if
        it is empty: it then vouches that no pulse hides between its times.
    start_temperature : float, optional
        Start from equilibrium at this temperature, with m = 0 and the weights of t = 0. It must not lie below the
        static transition. A mass starts there at rest. Left out, the start is uniform.
    infinitesimal : bool, default False
        With m0 = 0, follow the growth of an overlap that is too small to act back; see `Solution.log_growth`.
    stop_at_m : float, optional
        End with the strip in which |m| first reaches this level. It needs a field or an m0 other than 0.
    extra_order : int, default 0
        Up to 3: more nodes, and a tolerance tighter by as many digits; see `Solution.difference`.
    checkpoint : str or path, optional
        A file that keeps the run as it goes. The same call, or one with a larger t_max, goes on from it.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    Solution
        The run, readable at any times within it.

    Raises
    ------
    ValueError
        If an argument is bad, or the checkpoint holds another run.
    SolverError
        If the run cannot go on. Its ``solution`` is the valid part.

    Examples
    --------
    >>> from theory import MixedSpin
    >>> round(float(solve_dmft(MixedSpin({3: 0.5}), t_max=10).energy(10)), 5)
    -1.0816
    """
    start = {"m0": m0, "start_temperature": start_temperature, "infinitesimal": infinitesimal}
    schedules = {"temperature": temperature, "weights": weights, "breakpoints": breakpoints}
    schedules |= {"mass": mass, "batch_fraction": batch_fraction, "persistence": persistence}
    problem, run = prepare(model, t_max, tol=tol, extra_order=extra_order, stop_at_m=stop_at_m, **start, **schedules)

    def stops(run: Solution) -> bool:
        return stop_at_m is not None and run.time_to(stop_at_m) < math.inf

    return integrate(problem, run, float(t_max), Checkpoint(checkpoint), progress, stops)


def prepare(
    model: Any, t_max: Any, *, m0: Any, tol: Any, infinitesimal: Any, stop_at_m: Any, extra_order: Any, **protocol: Any
) -> tuple[Problem, Solution]:
    """Check the arguments of `solve_dmft`, and set up a run that has no strips yet."""
    model = checked_model(model, field=True)
    t_max = checks.number("t_max", t_max, above=0)
    m0, infinitesimal = checks.number("m0", m0, least=-1, most=1), checks.flag("infinitesimal", infinitesimal)
    tol = checks.number("tol", tol, least=MIN_TOL, most=MAX_TOL)
    extra_order = checks.integer("extra_order", extra_order, least=0, most=3)
    field = 1 in model.P_terms
    if stop_at_m is not None and checks.number("stop_at_m", stop_at_m, above=0, most=1) and not (m0 or field):
        raise ValueError("stop_at_m must come with an m0 other than 0, from which m never moves without a field.")
    if field and infinitesimal:
        raise ValueError("infinitesimal must be False in a field, which makes the overlap finite.")
    controls = Protocol.checked(model, **protocol)
    if controls.start_beta and (m0 or infinitesimal or field):
        raise ValueError("start_temperature needs m0 = 0 and no field: its equilibrium has no overlap.")
    if m0 and infinitesimal:
        raise ValueError(f"m0 must be 0 for an infinitesimal overlap, not {m0:g}.")
    micro = shortest_time(model, controls, bool(m0 or field), t_max)
    checks.number("t_max", t_max, least=MIN_SPAN * micro, most=MAX_SPAN * micro)
    _check_time_scales(controls, micro, t_max)
    order = choose_order(tol, t_max / micro, extra_order)
    log_m0 = math.log(abs(m0)) if m0 else 0.0 if infinitesimal else NO_OVERLAP if field else None
    history = History.at_start(order, micro, log_m0, 1 + len(controls.weights))
    history = replace(history, next_step=min(micro, controls.finest))
    if field or controls.mass:
        first = np.array([[float(np.sign(m0)) or float(infinitesimal), 0.0], [0.0, 0.0]])
        motion = Motion.at_start(order, diagonals(controls.mass)[:1] + diagonals(controls.mass), first)
        history = replace(history, motion=motion)
    return _problem(model, controls, history, m0, t_max), Solution(
        model=model,
        temperature=None if callable(controls.temperature) else controls.temperature,
        m0=m0,
        infinitesimal=infinitesimal,
        tol=tol,
        extra_order=extra_order,
        mass=controls.mass,
        batch_fraction=controls.batch_fraction,
        persistence=controls.persistence,
        weighted_orders=tuple(controls.weights),
        declared_breakpoints=tuple(controls.breakpoints.tolist()),
        start_temperature=math.inf if protocol["start_temperature"] is None else float(protocol["start_temperature"]),
        order=order,
        history=history,
    )


def _check_time_scales(protocol: Protocol, micro: float, t_max: float) -> None:
    if protocol.finest < BRIEFEST * micro:
        name = "mass" if protocol.finest == protocol.mass else "persistence"
        raise ValueError(f"{name} must be at least {BRIEFEST * micro:.2g} for this model; below that it has no effect.")
    if protocol.mass > HEAVIEST * micro and t_max > (longest := MOST_RINGING * math.sqrt(protocol.mass * micro)):
        raise ValueError(
            f"mass must be at most {HEAVIEST * micro:.3g} for this model, or t_max at most {longest:.3g}: a heavier "
            "ball rings too often to follow."
        )


def _problem(model: Model, protocol: Protocol, history: History, m0: float, t_max: float) -> Problem:
    micro = history.micro
    longest = MAX_PROBES / PROBES_PER_MICRO * micro
    if protocol.opaque and t_max > longest and not protocol.vouched:
        raise ValueError(
            f"breakpoints must be given for a schedule that runs past t = {longest:.3g}, since probing all of it for "
            "pulses would take too long. List its jumps, kinks and the ends of its pulses, or give [] if it has none."
        )
    # The energy is that of the unweighted loss, which weights can make much larger or smaller than the one that acts.
    planted = bool(m0 or 1 in model.P_terms)
    plain = time_scale(model.Q_terms, model.P_terms if planted else {}, 0.0)
    units = np.array([unit(micro), *[min(plain / micro, 1.0)] * len(protocol.weights)])
    thorough = protocol.opaque and t_max <= longest
    return Problem(
        model=model,
        probes=Probes(protocol=protocol, rule=history.plane.in_time, micro=micro, units=units, thorough=thorough),
        sign=float(planted if history.motion else np.sign(m0)),
        system=Inertia,
        energy_unit=max(unit(micro), unit(plain)),
    )


def unit(micro: float) -> float:
    """Of a rate or an energy: 1 for a model of ordinary size, and in proportion to 1/τ₀ for any other."""
    return float(np.clip(1.0, STIFF / micro, SLOW / micro))


def time_scale(Q_terms: Mapping[int, float], P_terms: Mapping[int, float], temperature: float) -> float:
    """The shortest time on which anything relaxes: 1/(2√Q″(1) + |P|′(1) + T)."""
    pull = polynomial({k: abs(b) for k, b in P_terms.items()}, 1.0, 1)
    return float(1 / (2 * np.sqrt(polynomial(Q_terms, 1.0, 2)) + pull + temperature))


def shortest_time(model: Model, protocol: Protocol, planted: bool, t_max: float) -> float:
    """The time scale where the controls are largest. Sampling them also finds most bad values before any work."""
    t = np.append(np.linspace(0, t_max, 100), np.geomspace(1e-6 * t_max, t_max, 100))
    temperature, *largest = protocol.sample(np.sort(t)).max(axis=1)
    w = {k: weight or 1.0 for k, weight in zip(protocol.weights, largest, strict=True)}
    Q_terms = {k: a * w.get(k, 1) ** 2 for k, a in model.Q_terms.items()}
    P_terms = {k: b * w.get(k, 1) * planted for k, b in model.P_terms.items()}
    # Batches that outlast the relaxation make the landscape steeper, and briefer ones are a temperature.
    excess = (1 / protocol.batch_fraction - 1) * min(
        protocol.persistence / time_scale(Q_terms, P_terms, temperature), 1
    )
    return time_scale({k: a * (1 + excess) for k, a in Q_terms.items()}, P_terms, temperature)
