"""Lines and states to any number of digits.

The numeric code picks the branch and gives a first guess. Newton's method in mpmath then solves the derived equations,
so agreement between the two also checks the numeric formulas. Floats are read as they were typed: 0.2 is 1/5.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import mpmath
import sympy

from theory.amp import boundaries
from theory.amp.inference import BayesOptimal
from theory.equilibrium.likelihood import instability
from theory.landscape import trivialization
from theory.landscape.plateau import plateau_gap
from theory.landscape.recovered import RecoveredState
from theory.landscape.threshold_states import ThresholdStates, threshold_states
from theory.lines import critical_snr, line_temperature
from theory.model import SpikedMatrixTensor
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.symbolic import notation
from theory.symbolic.dynamics import dmft_equations
from theory.symbolic.free_entropy import inference
from theory.symbolic.kac_rice import complexity_of_minima
from theory.symbolic.likelihood import line_equations
from theory.symbolic.notation import Expr, chi, exact, exact_terms, overlap, q, snr, specialised

MAX_DIGITS, GUARD_DIGITS = 2000, 100
low = sympy.Dummy()  # a second overlap or response, where two of them tie


@cache
def _derived() -> dict[str, Expr]:
    """Each relation as an expression that vanishes, and each quantity as its value."""
    limit = dmft_equations().stationary_limit()
    relations = {name: step.lhs - step.rhs for name, step in limit.steps().items()}
    return relations | {"mu": limit.mu.rhs, "energy": limit.energy.rhs, "phi": inference().free_entropy}


def _for_model(Q: Expr, P: Expr, temperature: Expr) -> dict[str, Expr]:
    """With q = 1 − Tχ put in. What has T in a denominator is multiplied by T and expanded, to hold at T = 0 too."""
    T, result = notation.temperature, {}
    for name, expression in _derived().items():
        expression = specialised(expression, Q=Q, P=P).subs(q, 1 - T * chi)
        result[name] = expression.subs(T, temperature) if temperature else (T * expression).expand().diff(T).subs(T, 0)
    return result


def _solve(equations: list[Expr], guess: Mapping[Expr, float]) -> dict[Expr, Expr]:
    function = sympy.lambdify(list(guess), equations, "mpmath")
    slopes = sympy.lambdify(list(guess), sympy.Matrix(equations).jacobian(list(guess)), "mpmath")
    return dict(zip(guess, _refined(function, list(guess.values()), J=slopes), strict=True))


def _refined(function: Callable[..., Any], guess: list[float], **options: Any) -> list[Expr]:
    try:
        found = mpmath.findroot(function, guess, solver="mdnewton", maxsteps=100, **options)
    except ValueError, ZeroDivisionError:
        found = [math.nan] * len(guess)
    if not all(abs(x - start) < 1e-5 * (1 + abs(start)) for x, start in zip(found, guess, strict=True)):
        raise SolverError(
            "Newton's method does not settle: in floats, this point cannot be told from a neighbouring branch."
        )
    return [sympy.Float(x, mpmath.mp.dps) for x in found]


def precise_snr(line: str, p: int, deltap: Any, *, temperature: Any = None, digits: int = 30) -> Expr:
    """`theory.critical_snr` at one point, to many digits, by Newton's method on the derived equations.

    Parameters
    ----------
    line : str
        Any line of `theory.critical_snr`.
    p : int
        The order of the tensor.
    deltap : float or str or Fraction
        Δₚ, which must be finite. A float is read as it was typed, so 0.2 is 1/5.
    temperature : float or str or Fraction, optional
        As in `theory.critical_snr`: 1 for the Langevin lines unless given.
    digits : int, default 30
        At most 2,000.

    Returns
    -------
    sympy.Float
        λ = 1/Δ₂, or ``sympy.nan`` where the line does not exist.

    Raises
    ------
    ValueError
        If an argument is out of range, or the line would not use the temperature.
    SolverError
        If floats cannot tell the point from a neighbouring branch of the line.

    Examples
    --------
    >>> import theory
    >>> theory.precise_snr("langevin", 3, deltap=1, digits=25)  # √2
    1.414213562373095048801689
    """
    digits = checks.integer("digits", digits, least=1, most=MAX_DIGITS)
    if isinstance(line, Optimizer):
        raise ValueError("line must be a name: an optimizer's line is known only to the digits of critical_snr.")
    deltap, given = _rational("deltap", deltap), None if temperature is None else _rational("temperature", temperature)
    heat = line_temperature(line, None if given is None else float(given))
    guess = float(critical_snr(line, p, float(deltap), temperature=heat))
    if math.isnan(guess):
        return sympy.nan
    temperature = exact(heat or 0) if given is None else given
    if (plain := _plain_value(line, p, deltap, temperature, guess)) is not None:
        return sympy.N(plain, digits)
    Q = snr * q**2 / 2 + q**p / (p * deltap)
    with _working_precision(digits, temperature, deltap**4):
        return sympy.N(_on_line(line, p, float(1 / deltap), temperature, guess, Q), digits)


def _plain_value(line: str, p: int, deltap: Expr, temperature: Expr, guess: float) -> Expr | None:
    """λ on the branches where it is exactly 1 or T. A guess that merely rounds to these does not count."""
    if temperature >= 1:
        return temperature if line != "langevin_reentrance" and guess == float(temperature) else None
    if line == "maximum_likelihood":
        return 1 if p > 3 and instability(p, float(1 / deltap)) == 1 else None
    critical = inference().critical_point[1].subs(notation.p, p)
    flat = line == "amp" or (line == "it" and deltap > critical) or (line == "algorithmic_spinodal" and p == 3)
    return 1 if flat or (line in ("it", "dynamic_spinodal") and p == 3 and deltap == 1) else None


def _working_precision(digits: int, *scales: Expr) -> Any:
    """Each decade of a very small or very large parameter can cancel a digit."""
    return mpmath.workdps(digits + GUARD_DIGITS + sum(int(abs(sympy.log(scale, 10).n(5))) for scale in scales if scale))


def _rational(name: str, value: Any) -> Expr:
    try:
        return sympy.Rational(exact(value))
    except TypeError, ValueError, ArithmeticError:
        raise ValueError(f"{name} must be one finite number, not {value!r}.") from None


def _on_line(line: str, p: int, b: float, temperature: Expr, guess: float, Q: Expr) -> Expr:
    """Q is exact, and b = 1/Δₚ serves only the first guesses."""
    if line.startswith("trivialization"):
        return _trivialization(line, p, b, guess, Q)
    if line == "maximum_likelihood":
        return _solve(*line_equations(p, b, guess, Q))[snr]
    of = _for_model(Q, Q, temperature)
    slope = sympy.cancel(of["phi"].diff(overlap) / overlap)
    if line.endswith("spinodal"):
        turns = boundaries.turning_points(p, b) or (math.nan, math.nan)
        m = -math.expm1(-turns[line == "dynamic_spinodal"])
        return _solve([slope, slope.diff(overlap)], {snr: guess, overlap: m})[snr]
    if line == "it":
        small, large = (-math.expm1(-u) for u in boundaries.rivals(p, b, guess - 1))
        if not small:
            return _solve([slope, of["phi"] / overlap**2], {snr: guess, overlap: large})[snr]
        tie = [slope, slope.subs(overlap, low), of["phi"] - of["phi"].subs(overlap, low)]
        return _solve(tie, {snr: guess, overlap: large, low: small})[snr]
    if line == "ml_amp":
        return _solve([of["stability"], of["self_overlap"].subs(overlap, 0)], {snr: guess, chi: 1 / guess})[snr]
    if line == "langevin_reentrance":
        models = (SpikedMatrixTensor.from_snr(p, snr=guess * x, deltap=1 / b) for x in (1 - 1e-11, 1 + 1e-11))
        before, after = (plateau_gap(model, float(temperature)) / float(temperature) for model in models)
        if before - after > 1e-4 * before:  # the plateau jumps: two minima of W tie, and the lower may be q = 0
            lower = temperature * low - 1 if before * temperature > 1 - 1e-14 else of["marginality"].subs(chi, low)
            return _solve(
                [of["marginality"], lower, of["mu"] - of["mu"].subs(chi, low)], {snr: guess, chi: after, low: before}
            )[snr]
    return _solve([of["marginality"], of["stability"]], {snr: guess, chi: 1 / guess})[snr]


def _trivialization(line: str, p: int, b: float, guess: float, Q: Expr) -> Expr:
    if line == "trivialization_complete" and guess != trivialization.band(p, b):  # the mirror state turns marginal
        m, of = -trivialization.stable_overlap(p, b, guess), _for_model(Q, Q, 0)
        start = {snr: guess, overlap: m, chi: 1 / (guess + b * m ** (p - 2))}
        return _solve([of["overlap"], of["self_overlap"], of["marginality"]], start)[snr]
    complexity = complexity_of_minima(Q=Q, P=Q)
    if p > 3 or line == "trivialization_equator":
        return _refined(lambda x: [complexity(x, mpmath.mpf(0))], [guess])[0]

    def at_peak(x: Any, m: Any) -> list[Any]:
        return [complexity(x, m), mpmath.diff(lambda near: complexity(x, near), m)]

    return _refined(at_peak, [guess, trivialization.band_peak(p, b, guess)])[0]


def precise_state[State: (ThresholdStates, RecoveredState, BayesOptimal)](state: State, digits: int = 30) -> State:
    """A state again, to many digits, by Newton's method on the derived equations.

    Parameters
    ----------
    state : ThresholdStates or RecoveredState or BayesOptimal
        The floats of its model and its temperature are read as they were typed, so 0.2 is 1/5.
    digits : int, default 30
        At most 2,000.

    Returns
    -------
    ThresholdStates or RecoveredState or BayesOptimal
        With SymPy numbers in its fields, and ``sympy.nan`` for each NaN.

    Raises
    ------
    ValueError
        If ``state`` is of another kind, or ``digits`` is out of range.
    SolverError
        If floats cannot tell the state from a neighbouring branch.

    Examples
    --------
    >>> import theory
    >>> theory.precise_state(theory.threshold_states(theory.MixedSpin({3: 1.0})), digits=25).energy  # −2√(2/3)
    -1.632993161855452065464856
    """
    digits = checks.integer("digits", digits, least=1, most=MAX_DIGITS)
    if not isinstance(state, ThresholdStates | RecoveredState | BayesOptimal):
        raise ValueError(f"state must come from threshold_states, recovered_state or bayes_optimal, not {state!r}.")
    if isinstance(state, ThresholdStates) and state.optimizer:
        raise ValueError("state is that of an optimizer, which is known only to the digits that it has.")
    Q, P = (sympy.Add(*terms.values()) for terms in exact_terms(state.model))
    temperature = exact(getattr(state, "temperature", 1))
    of = _for_model(Q, P, temperature)
    with _working_precision(digits, temperature):
        if isinstance(state, BayesOptimal):
            values = _optimum(state, of["phi"], Q)
        elif isinstance(state, RecoveredState):
            values = _recovered(state, of, temperature)
        else:
            values = _threshold(threshold_states(state.model, state.temperature), of, Q, temperature)
    return replace(state, **{name: sympy.N(value, digits) for name, value in values.items()})


def _optimum(state: BayesOptimal, phi: Expr, Q: Expr) -> dict[str, Expr]:
    m, m_amp = (_solve([phi.diff(overlap)], {overlap: x})[overlap] if x else 0 for x in (state.m, state.m_amp))
    best = phi.subs(overlap, m)
    return {"m": m, "m_amp": m_amp, "free_entropy": best, "mutual_information": Q.subs(q, 1) / 2 - best}


def _fast_part(at: dict[Expr, Expr], of: dict[str, Expr], temperature: Expr) -> dict[str, Expr]:
    return {"q": 1 - temperature * at[chi], "chi": at[chi], "mu": of["mu"].subs(at), "energy": of["energy"].subs(at)}


def _recovered(state: RecoveredState, of: dict[str, Expr], temperature: Expr) -> dict[str, Expr]:
    if not state.stable:
        return dict.fromkeys(("m", "q", "chi", "mu", "energy"), sympy.nan)
    at = _solve([of["overlap"], of["self_overlap"]], {overlap: state.m, chi: state.chi})
    return _fast_part(at, of, temperature) | {"m": at[overlap]}


def _threshold(state: ThresholdStates, of: dict[str, Expr], Q: Expr, temperature: Expr) -> dict[str, Expr]:
    if not state.q:
        return _fast_part({overlap: 0, chi: 1 / temperature}, of, temperature) | {"effective_temperature": temperature}
    values = _fast_part({overlap: 0} | _solve([of["marginality"]], {chi: state.chi}), of, temperature)
    if math.isnan(state.energy):
        return values | {"energy": sympy.nan, "effective_temperature": sympy.nan}
    # One-step aging is an ansatz on top of the derived equations.
    coolness = values["chi"] * sympy.cancel(Q.diff(q, 2) / Q.diff(q) - 1 / q).subs(q, values["q"])
    energy = values["energy"] - coolness * Q.subs(q, values["q"])
    return values | {"energy": energy, "effective_temperature": 1 / coolness if coolness else sympy.oo}
