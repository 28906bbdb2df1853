"""From the mean and the covariance of the loss to the DMFT equations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, override

import sympy
from sympy import Eq, Integral

from theory.model import Model
from theory.runtime import checks
from theory.symbolic import notation
from theory.symbolic.motion import batch_moments, constant, kick, motion, motion_times
from theory.symbolic.notation import C, Derivation, Expr, N, R, exact_terms, generic, m, mu, q, s, schedule, t, t1, x
from theory.symbolic.series import Series, short_time_series
from theory.symbolic.stationary import StationaryLimit, stationary_limit

xi, eta = sympy.Function("xi"), sympy.Function("eta")
signal_component = sympy.Symbol("x^*")


@dataclass(frozen=True, repr=False)
class DMFTEquations(Derivation):
    """The equations of Langevin dynamics at N = ∞, and the steps that lead to them.

    Attributes
    ----------
    batch_factor : sympy.Expr or None
        K, the mean product of an entry's weights at the times t ≥ s; None on the full data. The other steps
        hold it in full, and print it as K(t − s).
    mean : sympy.Expr
        Of H(x) at time t, where q = x·x*/N.
    covariance : sympy.Expr
        Of H(x) at time t with H(y) at time s, where q = x·y/N.
    force_covariance : sympy.Expr
        Of −∂H(x)/∂x_i with −∂H(y)/∂y_j.
    noise_kernel, memory_kernel : sympy.Expr
        Q′(C) and R Q″(C), with any weights, and times K.
    process : sympy.Eq
        Of one component. ξ is Gaussian with the noise kernel, and η is white with variance 2T.
    kick : sympy.Tuple or None
        R and its slope in t at t = t′. None without a mass, where R starts from 1.
    C, R : sympy.Eq
        For the correlation and the response, at t > t′.
    m, mu, energy : sympy.Eq
        For the overlap, the Lagrange multiplier and the unweighted loss of the full data.
    kinetic : sympy.Eq or None
        For κ = M⟨ẋ²⟩, which takes the place of T in μ; None without a mass.

    Examples
    --------
    >>> import theory
    >>> theory.dmft_equations(theory.MixedSpin({3: 0.5})).noise_kernel
    3*C(t, s)**2/2
    """

    batch_factor: Expr | None
    mean: Expr
    covariance: Expr
    force_covariance: Expr
    noise_kernel: Expr
    memory_kernel: Expr
    process: Expr
    kick: Expr | None
    C: Expr
    R: Expr
    m: Expr
    mu: Expr
    kinetic: Expr | None
    energy: Expr

    @override
    def _shown(self) -> dict[str, Expr]:
        if self.batch_factor is None:
            return self.steps()
        K = sympy.Function("K")(t - s)
        short = {name: step.xreplace({self.batch_factor: K}) for name, step in self.steps().items()}
        return short | {"batch_factor": Eq(K, self.batch_factor)}

    def series(self, order: int, *, temperature: Any = 0.0, m0: Any = 0.0, start_temperature: Any = None) -> Series:
        """The exact short-time series of m, μ and the energy. Each setting may be a symbol.

        Parameters
        ----------
        order : int
            The highest power of t, at most 40.
        temperature : float or sympy.Expr or callable, default 0
            It may depend on t.
        m0 : float or sympy.Expr, default 0
            The overlap at t = 0.
        start_temperature : float or sympy.Expr, optional
            T₀, for equations with ``thermal_start``: at least the static temperature. Left out, it stays a symbol.

        Returns
        -------
        Series
            The coefficients of t⁰ … t^order.

        Raises
        ------
        ValueError
            If a setting is out of range, or does not suit the start of these equations.
        """
        return short_time_series(self.steps(), order, temperature, m0, start_temperature)

    def stationary_limit(self) -> StationaryLimit:
        """What the equations say at t → ∞, if the fast relaxation obeys the fluctuation-dissipation theorem.

        Returns
        -------
        StationaryLimit
            Marginality, stability and the equations of a state that does not age. A mass changes none of them. In a
            field m = 0 is no state, so ``stability`` is None.

        Raises
        ------
        ValueError
            If a weight depends on time, the start is thermal, or there are batches.
        """
        if self.batch_factor is not None:
            raise ValueError("The stationary limit needs the full data: batches break fluctuation-dissipation.")
        limit = stationary_limit(self.steps())
        return replace(limit, stability=None) if _has_field(self.mean) else limit


def dmft_equations(
    model: Model | None = None,
    *,
    covariance: Callable[[Expr], Expr] | None = None,
    signal: Callable[[Expr], Expr] | None = None,
    weights: Mapping[int, Any] | Iterable[int] = (),
    thermal_start: bool = False,
    mass: Any = 0,
    batch_fraction: Any = None,
    persistence: Any = None,
) -> DMFTEquations:
    """Derive the equations of Langevin dynamics at N = ∞ from the mean −N P(m) and the covariance N Q(q) of the loss.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin, optional
        Left out, Q and P are generic. It may have a field.
    covariance, signal : callable, optional
        Instead of a model, Q and P as functions that take and return SymPy expressions.
    weights : list or dict, optional
        The orders whose loss gets a generic weight w_k(t), or ``{k: a function of the SymPy symbol t}``. With no model,
        each adds a generic Q_k and P_k to the loss.
    thermal_start : bool, default False
        Draw x(0) from equilibrium at a temperature T₀ above the static one. It needs a loss without a field.
    mass : float or sympy.Expr, default 0
        M in M ẍ + ẋ = f − μx + noise, which starts at rest. This and the next two may be symbols.
    batch_fraction : float or sympy.Expr, optional
        The share b of the data that the force sees at any time. Left out, it sees all.
    persistence : float or sympy.Expr, optional
        The mean time τ after which an entry is drawn anew, into the batch or out of it; b < 1 needs it.

    Returns
    -------
    DMFTEquations
        Every step, from the covariance to the equations.

    Raises
    ------
    ValueError
        If a model comes with ``covariance`` or ``signal``, or lacks an order that has a weight; if a setting is out
        of range or depends on time; if only one of ``batch_fraction`` and ``persistence`` is given; or for a
        thermal start in a field.

    Examples
    --------
    >>> import theory
    >>> theory.dmft_equations(theory.MixedSpin({3: 0.5})).memory_kernel  # R Q″(C)
    3*C(t, s)*R(t, s)
    >>> theory.dmft_equations(batch_fraction=0.25, persistence=0.5).batch_factor  # 1 + (1/b − 1) exp(−(t − s)/τ)
    3*exp(2*s - 2*t) + 1
    """
    parts = _parts(model, covariance, signal, weights)
    mass = constant("mass", mass, least=0)
    # The entries of the data are independent, so the mean of the loss takes an entry's mean weight, its covariance
    # takes K, and its covariance with the loss of the full data takes the mean weight again.
    share, K = batch_moments(batch_fraction, persistence)
    mean = -N * share * sum(w * P for w, _, P in parts)
    full_data = N * sum(w * w.subs(t, s) * Q for w, Q, _ in parts)
    factor = sympy.Dummy()  # stands for K, so that it comes out unexpanded

    def with_batches(expression: Expr) -> Expr:
        return sympy.collect(expression, factor).subs(factor, K)

    # The force on one component, split into the part that does not depend on the path and the reaction to the path.
    identity, outer = _force_covariance(factor * full_data)
    noise = with_batches(identity).subs(q, C(t, s))
    memory = with_batches(_reaction(identity, outer)).subs(q, C(t, s)) * R(t, s)
    drift = _gradient(-mean).subs(q, m(t)) * signal_component
    # Drawing x(0) with the weight exp(−H/T₀) shifts the mean of H by its covariance with −H(x(0))/T₀.
    beta = 1 / notation.start_temperature if checks.flag("thermal_start", thermal_start) else 0
    if beta != 0 and _has_field(mean):
        raise ValueError("thermal_start must be False in a field, in which the equilibrium has an overlap.")
    drift += beta * _gradient(share * full_data.subs(s, 0)).subs(q, C(t, 0)) * x(0)
    force = -mu(t) * x(t) + drift + Integral(memory * x(s), (s, 0, t)) + xi(t) + eta(t)

    def moment(of_x: Callable[[Expr], Expr], of_signal: Expr, of_xi: Expr = 0, of_eta: Expr = 0) -> Expr:
        """The average of the force times something, given the averages of x, x*, ξ and η times it."""
        return force.replace(x, of_x).xreplace({signal_component: of_signal, xi(t): of_xi, eta(t): of_eta})

    def with_noise(time: Expr) -> Expr:
        """⟨ξ(t) x(time)⟩, by Gaussian integration by parts."""
        return Integral(noise * R(time, s), (s, 0, time))

    of_C = moment(lambda u: C(t, t1) if u == t else C(t1, u), m(t1), with_noise(t1))  # η(t) comes after x(t′)
    of_R = moment(lambda u: R(u, t1) if u else 0, 0).xreplace({sympy.Tuple(s, 0, t): sympy.Tuple(s, t1, t)})
    of_m = moment(m, 1)
    # At equal times η(t) has given half of its kick, which adds T times the kick to an average.
    jumps, T = kick(mass), notation.temperature
    along_x = moment(lambda u: 1 if u == t else C(t, u), m(t), with_noise(t), T * jumps[0])
    on_sphere = along_x - motion_times(mass, x(t))
    after_kick = of_kinetic = None
    if mass != 0:
        after_kick = sympy.Tuple(Eq(R(t1, t1), jumps[0]), Eq(sympy.Subs(R(t, t1).diff(t), t, t1), jumps[1]))
        with_slope = Integral(noise * R(t, s).diff(t), (s, 0, t))  # ⟨ξ(t) ẋ(t)⟩
        power = moment(lambda u: 0 if u == t else C(t, u).diff(t), m(t).diff(t), with_slope, T * jumps[1])
        rate = notation.kinetic(t).diff(t)
        of_kinetic = Eq(rate, _solved_for(rate, power - motion_times(mass, x(t).diff(t))))

    # The unweighted loss follows from its own covariance with the force, in the same way.
    crossed = N * share * sum(w.subs(t, s) * Q for w, Q, _ in parts)
    energy = -sympy.Add(*(P for _, _, P in parts)).subs(q, m(t)) - beta * (crossed / N).subs({s: 0, q: C(t, 0)})
    energy -= Integral(_force_covariance(crossed)[0].subs(q, C(t, s)) * R(t, s), (s, 0, t))

    i, j = sympy.symbols("i j", integer=True)
    here, there = sympy.IndexedBase("x"), sympy.IndexedBase("y")
    return DMFTEquations(
        batch_factor=None if K == 1 else K,
        mean=mean,
        covariance=K * full_data,
        force_covariance=with_batches(identity) * sympy.KroneckerDelta(i, j)
        + with_batches(outer) * there[i] * here[j] / N,
        noise_kernel=noise,
        memory_kernel=memory,
        process=Eq(motion(mass, x(t)), force),
        kick=after_kick,
        C=Eq(motion(mass, C(t, t1)), of_C),
        R=Eq(motion(mass, R(t, t1)), of_R),
        m=Eq(motion(mass, m(t)), of_m),
        mu=Eq(mu(t), _solved_for(mu(t), on_sphere)),
        kinetic=of_kinetic,
        energy=Eq(sympy.Function("e")(t), energy),
    )


def _has_field(mean: Expr) -> bool:
    """Whether P′(0) ≠ 0. A generic P makes no field, and a symbolic power stands for one above the first."""
    slope = sympy.powsimp(mean.diff(q), deep=True).subs(q, 0)
    unknown = [part for part in slope.atoms(sympy.Function) if getattr(part, "family", "").startswith("P")]
    unknown += [power for power in slope.atoms(sympy.Pow) if power.base == 0]
    return bool(slope.subs(dict.fromkeys(unknown, 0)) != 0)


def _solved_for(unknown: Expr, linear: Expr) -> Expr:
    return -linear.subs(unknown, 0) / linear.diff(unknown)


def _parts(model: Any, covariance: Any, signal: Any, weights: Any) -> list[tuple[Expr, Expr, Expr]]:
    """The independent parts of the loss: for each, its weight, its Q and its P."""
    if not isinstance(weights, Iterable):
        raise ValueError(f"weights must list orders or map them to functions, like [3], not {weights!r}.")
    given = weights if isinstance(weights, Mapping) else {k: generic(f"w_{k}") for k in weights}
    w = {checks.integer("Each order in weights", k, least=1): schedule(f"weights[{k}]", given[k]) for k in given}
    for name, function in ("covariance", covariance), ("signal", signal):
        if function is not None and not callable(function):
            raise ValueError(f"{name} must be a function of a SymPy expression, like lambda q: q**2; not {function!r}.")
    one = sympy.Integer(1)
    if model is None:
        rest = (one, sympy.sympify((covariance or notation.Q)(q)), sympy.sympify((signal or notation.P)(q)))
        return [rest, *((w[k], generic(f"Q_{k}")(q), generic(f"P_{k}")(q)) for k in w)]
    if covariance or signal:
        raise ValueError("Give a model, or covariance and signal, but not both.")
    Q, P = exact_terms(model, field=True)
    if unknown := w.keys() - Q.keys() - P.keys():
        raise ValueError(f"weights has the order {min(unknown)}, which the model does not.")
    return [(w.get(k, one), Q.get(k, 0 * one), P.get(k, 0 * one)) for k in sorted(Q | P)]


def _vectors(size: int) -> tuple[Any, Any, Expr]:
    """Two vectors with explicit components, and their overlap. A few components show the whole tensor structure."""
    a, b = (sympy.Matrix(sympy.symbols(f"{name}:{size}", cls=sympy.Dummy)) for name in "xy")
    return a, b, a.dot(b) / N


def _in_terms_of_q(expression: Expr, a: Any, overlap: Expr) -> Expr:
    """Eliminate a component in favour of q. By rotational symmetry, all the others then drop out."""
    (component,) = sympy.solve(overlap - q, a[0])
    return sympy.expand(expression.subs(a[0], component))


def _gradient(function: Expr) -> Expr:
    """g in ∂f(x·y/N)/∂x_i = g y_i."""
    a, b, overlap = _vectors(2)
    return _in_terms_of_q(function.subs(q, overlap).diff(a[1]) / b[1], a, overlap)


def _force_covariance(covariance: Expr) -> tuple[Expr, Expr]:
    """A and B in ∂²Cov/∂x_i∂y_j = A δ_ij + B y_i x_j/N."""
    a, b, overlap = _vectors(3)
    explicit = covariance.subs(q, overlap)
    outer = explicit.diff(a[1], b[2]) * N / (b[1] * a[2])
    identity = explicit.diff(a[1], b[1]) - outer * b[1] * a[1] / N
    return _in_terms_of_q(identity, a, overlap), _in_terms_of_q(outer, a, overlap)


def _reaction(identity: Expr, outer: Expr) -> Expr:
    """The mean force that the path's response brings, per unit of R and of y_i.

    Gaussian integration by parts makes it the divergence Σ_j ∂K_ij/∂x_j of the force's covariance K. That sum is
    linear in the number of components, so two sizes give it for N of them.
    """

    def divergence(size: int) -> Expr:
        a, b, overlap = _vectors(size)
        K = identity.subs(q, overlap) * sympy.eye(size) + outer.subs(q, overlap) * b * a.T / N
        return _in_terms_of_q(sum(K[1, j].diff(a[j]) for j in range(size)) / b[1], a, overlap)

    two, three = divergence(2), divergence(3)
    return sympy.expand(two + (N - 2) * (three - two)).subs(N, sympy.oo)
