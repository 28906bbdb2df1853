"""Strips, cells, memory integrals and Newton's method. Nothing here knows what the equations mean.

The unknowns are two *fields* of t ≥ t′, a symmetric S and a causal G that are both 1 at t′ = t, a multiplier λ(t), and
the logarithm z(t) of an amplitude. A `strip.System` gives two kernels A and B as functions of the fields, and then

    ∂ₜS(t,t′) = … + ∫₀ᵗ A(t,s) S(s,t′) ds + ∫₀^t′ B(t,s) G(t′,s) ds
    ∂ₜG(t,t′) = … + ∫_t′^t A(t,s) G(s,t′) ds
    λ(t)      = … + the two integrals of S, at t′ = t
    ∂ₜz(t)    = … + ∫₀ᵗ A(t,s) exp[z(s) − z(t)] ds

where each … is any expression in the unknowns at t and t′. Its derivatives are taken automatically.
"""
