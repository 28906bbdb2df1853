"""Figures that set simulations beside their theory."""
