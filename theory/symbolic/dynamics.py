"""From the mean and the covariance of the loss to the DMFT equations."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import Eq, Integral

from theory.model import Model
from theory.runtime import checks
from theory.symbolic import notation
from theory.symbolic.notation import C, Derivation, Expr, N, R, exact_terms, generic, m, mu, q, s, schedule, t, t1
from theory.symbolic.series import Series, short_time_series
from theory.symbolic.stationary import StationaryLimit, stationary_limit

x, xi, eta = (sympy.Function(name) for name in ("x", "xi", "eta"))
signal_component = sympy.Symbol("x^*")


@dataclass(frozen=True, repr=False)
class DMFTEquations(Derivation):
    """The equations of Langevin dynamics at N = ∞, and the steps that lead to them.

    Attributes
    ----------
    mean : sympy.Expr
        Of H(x) at time t, where q = x·x*/N.
    covariance : sympy.Expr
        Of H(x) at time t with H(y) at time s, where q = x·y/N.
    force_covariance : sympy.Expr
        Of −∂H(x)/∂x_i with −∂H(y)/∂y_j.
    noise_kernel, memory_kernel : sympy.Expr
        Q′(C) and R Q″(C), with any weights.
    process : sympy.Eq
        Of one component. ξ is Gaussian with the noise kernel, and η is white with variance 2T.
    C, R : sympy.Eq
        For the correlation and the response, at t > t′.
    m, mu, energy : sympy.Eq
        For the overlap, the Lagrange multiplier and the unweighted loss.

    Examples
    --------
    >>> import theory
    >>> theory.dmft_equations(theory.MixedSpin({3: 0.5})).noise_kernel
    3*C(t, s)**2/2
    """

    mean: Expr
    covariance: Expr
    force_covariance: Expr
    noise_kernel: Expr
    memory_kernel: Expr
    process: Expr
    C: Expr
    R: Expr
    m: Expr
    mu: Expr
    energy: Expr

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
            Marginality, stability and the equations of a state that does not age.

        Raises
        ------
        ValueError
            If a weight depends on time, or the start is thermal.
        """
        return stationary_limit(self.steps())


def dmft_equations(
    model: Model | None = None,
    *,
    covariance: Callable[[Expr], Expr] | None = None,
    signal: Callable[[Expr], Expr] | None = None,
    weights: Mapping[int, Any] | Iterable[int] = (),
    thermal_start: bool = False,
) -> DMFTEquations:
    """Derive the equations of Langevin dynamics at N = ∞ from the mean −N P(m) and the covariance N Q(q) of the loss.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin, optional
        Left out, Q and P are generic.
    covariance, signal : callable, optional
        Instead of a model, Q and P as functions that take and return SymPy expressions.
    weights : list or dict, optional
        The orders whose loss gets a generic weight w_k(t), or ``{k: a function of the SymPy symbol t}``. With no model,
        each adds a generic Q_k and P_k to the loss.
    thermal_start : bool, default False
        Draw x(0) from equilibrium at a temperature T₀ above the static one.

    Returns
    -------
    DMFTEquations
        Every step, from the covariance to the equations.

    Raises
    ------
    ValueError
        If a model comes with ``covariance`` or ``signal``, or lacks an order that has a weight.

    Examples
    --------
    >>> import theory
    >>> theory.dmft_equations(theory.MixedSpin({3: 0.5})).memory_kernel  # R Q″(C)
    3*C(t, s)*R(t, s)
    """
    parts = _parts(model, covariance, signal, weights)
    mean = -N * sum(w * P for w, _, P in parts)
    loss = N * sum(w * w.subs(t, s) * Q for w, Q, _ in parts)

    # The force on one component, split into the part that does not depend on the path and the reaction to the path.
    identity, outer = _force_covariance(loss)
    noise = identity.subs(q, C(t, s))
    memory = _reaction(identity, outer).subs(q, C(t, s)) * R(t, s)
    drift = _gradient(-mean).subs(q, m(t)) * signal_component
    # Drawing x(0) with the weight exp(−H/T₀) shifts the mean of H by its covariance with −H(x(0))/T₀.
    beta = 1 / notation.start_temperature if checks.flag("thermal_start", thermal_start) else 0
    drift += beta * _gradient(loss.subs(s, 0)).subs(q, C(t, 0)) * x(0)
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
    # On the sphere d⟨x²⟩/dt = 0. In Itô's convention the white noise adds T to half of that rate.
    on_sphere = moment(lambda u: 1 if u == t else C(t, u), m(t), with_noise(t), notation.temperature)

    # The unweighted loss follows from its own covariance with the force, in the same way.
    crossed = N * sum(w.subs(t, s) * Q for w, Q, _ in parts)
    energy = -sympy.Add(*(P for _, _, P in parts)).subs(q, m(t)) - beta * (crossed / N).subs({s: 0, q: C(t, 0)})
    energy -= Integral(_force_covariance(crossed)[0].subs(q, C(t, s)) * R(t, s), (s, 0, t))

    i, j = sympy.symbols("i j", integer=True)
    here, there = sympy.IndexedBase("x"), sympy.IndexedBase("y")
    return DMFTEquations(
        mean=mean,
        covariance=loss,
        force_covariance=identity * sympy.KroneckerDelta(i, j) + outer * there[i] * here[j] / N,
        noise_kernel=noise,
        memory_kernel=memory,
        process=Eq(x(t).diff(t), force),
        C=Eq(C(t, t1).diff(t), of_C),
        R=Eq(R(t, t1).diff(t), of_R),
        m=Eq(m(t).diff(t), of_m),
        mu=Eq(mu(t), -on_sphere.subs(mu(t), 0) / on_sphere.diff(mu(t))),
        energy=Eq(sympy.Function("e")(t), energy),
    )


def _parts(model: Any, covariance: Any, signal: Any, weights: Any) -> list[tuple[Expr, Expr, Expr]]:
    """The independent parts of the loss: for each, its weight, its Q and its P."""
    if not isinstance(weights, Iterable):
        raise ValueError(f"weights must list orders or map them to functions, like [3], not {weights!r}.")
    given = weights if isinstance(weights, Mapping) else {k: generic(f"w_{k}") for k in weights}
    w = {checks.integer("Each order in weights", k, least=2): schedule(f"weights[{k}]", given[k]) for k in given}
    for name, function in ("covariance", covariance), ("signal", signal):
        if function is not None and not callable(function):
            raise ValueError(f"{name} must be a function of a SymPy expression, like lambda q: q**2; not {function!r}.")
    one = sympy.Integer(1)
    if model is None:
        rest = (one, sympy.sympify((covariance or notation.Q)(q)), sympy.sympify((signal or notation.P)(q)))
        return [rest, *((w[k], generic(f"Q_{k}")(q), generic(f"P_{k}")(q)) for k in w)]
    if covariance or signal:
        raise ValueError("Give a model, or covariance and signal, but not both.")
    Q, P = exact_terms(model)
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
