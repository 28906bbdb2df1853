"""Recovery at finite N, from runs at N = ∞."""
