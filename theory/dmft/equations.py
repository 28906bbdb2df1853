"""The DMFT equations of Langevin dynamics on the sphere, for t > t′, with C(t, t) = R(t, t) = 1.

This is the only place where the solver meets them. To add a term, write it here with + − × / ** and NumPy's exp, log,
sqrt and tanh: the derivatives for Newton's method follow by themselves. An integral of `Memory` is added as it is, so a
factor under or before it goes into a kernel. The memory kernel and the drift of R stay proportional to R.

With a mass M each ∂ₜ becomes M ∂ₜ² + ∂ₜ, R starts from 0 with the slope 1/M, and μ holds M⟨ẋ²⟩ in place of T.
"""

from collections.abc import Callable
from typing import NamedTuple

from theory.dmft.collocation.dual import Value


class Point(NamedTuple):
    """What is known at a pair of times (t, t′). A kernel may use C and R, and whatever is no unknown."""

    t: Value
    lag: Value  # t − t′
    C: Value
    R: Value
    m: Value  # m(t); 0 for an infinitesimal overlap
    m_past: Value  # m(t′)
    C_start: Value  # C(t, 0)
    C_past_start: Value  # C(t′, 0)
    temperature: Value
    batches: Value  # K(t − t′), the mean product of an entry's weights; 1 on the full data
    start_beta: float  # 1/T₀ of a start from equilibrium; 0 for a uniform start
    Q: Callable[..., Value]  # Q(q, derivative), with the weights w_k(t) w_k(t′)
    Q_start: Callable[..., Value]  # the same at t′ = 0
    P: Callable[..., Value]  # P(m, derivative), with the weights w_k(t)
    pull: Callable[..., Value]  # [P′(m) − P′(0)]/m, which stays finite at m = 0


class Memory(NamedTuple):
    """The integrals over the past. In the equation of μ they are taken at t′ = t."""

    Sigma_C: Value  # ∫₀ᵗ Σ(t,s) C(s,t′) ds
    D_R: Value  # ∫₀^t′ D(t,s) R(t′,s) ds
    Sigma_R: Value  # ∫_t′^t Σ(t,s) R(s,t′) ds
    Sigma_m: Value  # ∫₀ᵗ Σ(t,s) m(s) ds / m(t)


def memory_kernel(at: Point) -> Value:
    """Σ(t, t′)."""
    return at.batches * at.R * at.Q(at.C, 2)


def noise_kernel(at: Point) -> Value:
    """D(t, t′)."""
    return at.batches * at.Q(at.C, 1)


def start_force(at: Point) -> Value:
    """D(t, 0)/T₀, with which a start from equilibrium holds on to x(0)."""
    return at.start_beta * at.Q_start(at.C_start, 1) if at.start_beta else 0.0


def drift_of_C(at: Point, mu: Value, memory: Memory) -> Value:
    """∂ₜC(t, t′)."""
    return -mu * at.C + at.P(at.m, 1) * at.m_past + memory.Sigma_C + memory.D_R + start_force(at) * at.C_past_start


def drift_of_R(at: Point, mu: Value, memory: Memory) -> Value:
    """∂ₜR(t, t′)."""
    return -mu * at.R + memory.Sigma_R


def drift_of_log_m(at: Point, mu: Value, memory: Memory) -> Value:
    """∂ₜm(t)/m(t), without a field."""
    return -mu + at.pull(at.m) + memory.Sigma_m


def drift_of_m(at: Point, mu: Value, memory: Memory, m: Value, unit: Value) -> Value:
    """∂ₜm(t), where that, ``m`` and the memory are all counted in a given unit."""
    return (-mu + at.pull(at.m)) * m + at.P(0.0, 1) / unit + memory.Sigma_m


def force_on(at: Point, m: Value, C_start: Value, integrals: Value) -> Value:
    """⟨f(t), w⟩ for a vector w, given ⟨w, x*⟩, ⟨w, x(0)⟩ and ∫ [Σ(t,s) ⟨w, x(s)⟩ + D(t,s) δw/δξ(s)] ds."""
    return at.P(at.m, 1) * m + integrals + start_force(at) * C_start


def multiplier(at: Point, memory: Memory) -> Value:
    """μ(t), which holds C(t, t) = 1."""
    return at.temperature + force_on(at, at.m, at.C_start, memory.Sigma_C + memory.D_R)


def drift_of_kinetic(at: Point, kinetic: Value, mass: float, power: Value) -> Value:
    """M ∂ₜ of M⟨ẋ²⟩, given the power ⟨f, ẋ⟩ of the force."""
    return 2 * (at.temperature - kinetic + mass * power)


def energy_kernel(at: Point) -> Value:
    """What the energy integrates against R. It is that of the unweighted loss, so here Q and P carry no w_k(t)."""
    return at.Q(at.C, 1)


def energy(at: Point, kernel_R: Value) -> Value:
    """H/N, given ∫₀ᵗ energy_kernel(t,s) R(t,s) ds."""
    return -at.P(at.m) - kernel_R - at.start_beta * at.Q_start(at.C_start)
