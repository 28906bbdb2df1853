"""The dynamics at N = ∞. Nothing here looks at the static theory that it is compared with."""
