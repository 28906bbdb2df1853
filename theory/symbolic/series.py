"""The exact short-time series, by Picard iteration of the derived equations."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import sympy

from theory.model import static_transition
from theory.runtime import checks
from theory.symbolic import notation
from theory.symbolic.notation import C, Derivation, Expr, N, R, kinetic, m, mu, q, s, setting, t, t1

type Powers = dict[Any, Expr]  # a polynomial, by the exponents of its times
TIMES = (t, t1, s)
MAX_ORDER = 40


@dataclass(frozen=True, repr=False)
class Series(Derivation):
    """The exact short-time series of the dynamics.

    Attributes
    ----------
    m, mu, energy : tuple
        The coefficients of t⁰, t¹, …, as SymPy values.
    kinetic : tuple or None
        Those of M⟨ẋ²⟩; None without a mass.

    Examples
    --------
    >>> import theory
    >>> theory.dmft_equations(theory.MixedSpin({2: 0.5})).series(3).mu  # 2 I₂(4t)/I₁(4t)
    (0, 2, 0, -4/3)
    """

    m: tuple[Expr, ...]
    mu: tuple[Expr, ...]
    energy: tuple[Expr, ...]
    kinetic: tuple[Expr, ...] | None = None


@dataclass
class _Expander:
    """Expands an expression in the unknown functions, up to a total degree in the times."""

    unknowns: dict[Any, Powers]  # each in terms of t and t′
    degree: int = 0

    def __call__(self, expression: Expr, ordering: tuple[Expr, ...] = (t, t1, 0)) -> Powers:
        """``ordering`` lists the times from the latest to the earliest."""
        if not expression.has(*TIMES):
            return {(0, 0, 0): expression}
        if expression in TIMES:
            return {tuple(int(time == expression) for time in TIMES): sympy.Integer(1)}
        if expression.func in self.unknowns:
            times = sorted(expression.args, key=ordering.index)  # C is symmetric, and R is asked only where it lives
            return _renamed(self.unknowns[expression.func], (*times, 0, 0)[:3])
        if isinstance(expression, sympy.Derivative):
            return reduce(_differentiated, expression.variables, self(expression.expr, ordering))
        if isinstance(expression, sympy.Integral):
            ((_, low, high),) = expression.limits
            stops = [
                time
                for time in ordering[ordering.index(high) : ordering.index(low) + 1]
                if expression.has(time) or time == 0
            ]
            return _sum(self._stretch(expression.function, ordering, *ends) for ends in pairwise(stops))
        if expression.is_Add or expression.is_Mul:
            parts = [self(part, ordering) for part in expression.args]
            return _sum(parts) if expression.is_Add else reduce(self.product, parts)
        return self._composed(expression, ordering)

    def _stretch(self, integrand: Expr, ordering: tuple[Expr, ...], high: Expr, low: Expr) -> Powers:
        place = ordering.index(high) + 1
        return _integrated(self(integrand, (*ordering[:place], s, *ordering[place:])), high, low)

    def _composed(self, expression: Expr, ordering: tuple[Expr, ...]) -> Powers:
        """Taylor's series of a function of one argument that depends on the times."""
        (inner,) = (part for part in expression.args if part.has(*TIMES))
        rest, u = self(inner, ordering), sympy.Dummy()
        centre, outer = (
            rest.pop((0, 0, 0), 0),
            expression.func(*(u if part == inner else part for part in expression.args)),
        )
        terms, power = [], {(0, 0, 0): sympy.Integer(1)}
        for n in range(self.degree + 1):
            factor = outer.subs(u, centre)
            terms.append({key: factor * value for key, value in power.items()})
            if (outer := outer.diff(u) / (n + 1)) == 0:
                break
            power = self.product(power, rest)
        return _sum(terms)

    def product(self, one: Powers, other: Powers) -> Powers:
        if not all(value.is_Rational for value in (*one.values(), *other.values())):
            return _collected(self._cross_terms(one, other))
        # Over one denominator, a coefficient costs one greatest common divisor in all, not one for each of its terms.
        (one, below), (other, under) = _numerators(one), _numerators(other)
        sums = {key: sum(terms) for key, terms in self._cross_terms(one, other).items()}
        return {key: sympy.Rational(total, below * under) for key, total in sums.items() if total}

    def _cross_terms(self, one: Powers, other: Powers) -> dict[Any, list[Expr]]:
        by_degree = sorted(other.items(), key=lambda term: sum(term[0]))
        terms = defaultdict(list)
        for (i, j, k), a in one.items():
            for (di, dj, dk), b in by_degree:
                if i + j + k + di + dj + dk > self.degree:
                    break
                terms[i + di, j + dj, k + dk].append(a * b)
        return terms


def _numerators(powers: Powers) -> tuple[dict[Any, int], int]:
    denominator = math.lcm(*(value.q for value in powers.values()))
    return {key: value.p * (denominator // value.q) for key, value in powers.items()}, denominator


def _collected(terms: dict[Any, list[Expr]]) -> Powers:
    sums = {key: sympy.Add(*values) for key, values in terms.items()}
    return {key: value if value.is_Number else value.expand() for key, value in sums.items() if value != 0}


def _sum(parts: Any) -> Powers:
    terms = defaultdict(list)
    for part in parts:
        for key, value in part.items():
            terms[key].append(value)
    return _collected(terms)


def _renamed(powers: Powers, times: tuple[Expr, ...]) -> Powers:
    """The polynomial with these times, or zeros, in the places of t, t′ and s."""
    places, terms = [(*TIMES, 0).index(time) for time in times], defaultdict(list)
    for key, value in powers.items():
        exponents = [0, 0, 0, 0]  # the last is that of the time 0
        for place, n in zip(places, key, strict=True):
            exponents[place] += n
        if not exponents.pop():
            terms[tuple(exponents)].append(value)
    return _collected(terms)


def _integrated(powers: Powers, high: Expr, low: Expr) -> Powers:
    """Over s."""
    primitive = {(i, j, k + 1): value / (k + 1) for (i, j, k), value in powers.items()}
    below = _renamed(primitive, (t, t1, low))
    return _sum([_renamed(primitive, (t, t1, high)), {key: -value for key, value in below.items()}])


def _differentiated(powers: Powers, time: Expr) -> Powers:
    n = TIMES.index(time)
    return {(*key[:n], key[n] - 1, *key[n + 1 :]): key[n] * value for key, value in powers.items() if key[n]}


def _highest_derivative(equation: Expr, unknown: Expr, order: int) -> Expr:
    """The equation, solved for that derivative."""
    highest = unknown.diff(t, order)
    factor = equation.lhs.coeff(highest)
    return (equation.rhs - (equation.lhs - factor * highest)) / factor


def short_time_series(
    equations: Mapping[str, Expr], order: int, temperature: Any, m0: Any, start_temperature: Any
) -> Series:
    """Each pass through the equations, integrated in t, makes one more degree exact."""
    order = checks.integer("order", order, least=0, most=MAX_ORDER)
    values = {notation.temperature: setting("temperature", notation.schedule("temperature", temperature), least=0)}
    m0 = setting("m0", m0, least=-1, most=1)
    values[m(0)] = m0
    if equations["process"].has(notation.start_temperature):
        if m0 != 0:
            raise ValueError("m0 must be 0 for a thermal start.")
        if start_temperature is not None:
            full_data = equations["covariance"] / equations.get("batch_factor", 1)
            values[notation.start_temperature] = _thermal_start(start_temperature, full_data)
    elif start_temperature is not None:
        raise ValueError("start_temperature needs equations derived with thermal_start=True.")

    # For each unknown: its step, the time from which it runs, and there its value and with a mass its slope.
    zero, one = sympy.Integer(0), sympy.Integer(1)
    starts: dict[Expr, tuple[str, Expr, tuple[Expr, ...]]]
    if "kinetic" in equations:
        starts = {
            C(t, t1): ("C", t1, (one, zero)),  # on the sphere ⟨x ẋ⟩ = 0
            R(t, t1): ("R", t1, tuple(condition.rhs for condition in equations["kick"])),
            m(t): ("m", 0, (m0, zero)),  # at rest
            kinetic(t): ("kinetic", 0, (zero,)),  # last, since it needs the slopes of the others from the same pass
        }
    else:
        starts = {C(t, t1): ("C", t1, (one,)), R(t, t1): ("R", t1, (one,)), m(t): ("m", 0, (m0,))}
    rates = {
        unknown: _highest_derivative(equations[name], unknown, len(start)).subs(values)
        for unknown, (name, _, start) in starts.items()
    }
    multiplier, energy = (equations[name].rhs.subs(values) for name in ("mu", "energy"))
    expand = _Expander({unknown.func: {(0, 0, 0): start[0]} for unknown, (_, _, start) in starts.items()})
    for expand.degree in range(order):
        expand.unknowns[mu] = expand(multiplier)
        for unknown, (_, since, start) in starts.items():
            exact_to = expand.degree + 1 - len(start)
            powers = {key: rate for key, rate in expand(rates[unknown]).items() if sum(key) <= exact_to}
            for value in reversed(start):
                powers = _sum([{(0, 0, 0): value}, _integrated(_renamed(powers, (s, t1, 0)), t, since)])
            expand.unknowns[unknown.func] = powers
    expand.degree = order

    def coefficients(expression: Expr) -> tuple[Expr, ...]:
        powers = expand(expression)
        return tuple(powers.get((n, 0, 0), zero) for n in range(order + 1))

    of_kinetic = coefficients(kinetic(t)) if "kinetic" in equations else None
    return Series(coefficients(m(t)), coefficients(multiplier), coefficients(energy), of_kinetic)


def _thermal_start(temperature: Any, covariance: Expr) -> Expr:
    """The start's term is that of the annealed measure, which is typical only above the static transition."""
    start, Q = setting("start_temperature", temperature, above=0), covariance.subs({t: 0, s: 0}) / N
    if start.is_number and Q.free_symbols == {q} and not any(hasattr(f, "family") for f in Q.atoms(sympy.Function)):
        derivatives = [sympy.lambdify(q, Q.diff(q, n)) for n in range(3)]
        static = static_transition(lambda x, n=0: derivatives[n](x))
        if start < static:
            raise ValueError(
                f"start_temperature must be at least the static transition {static:.6g}, not {temperature}."
            )
    return start
