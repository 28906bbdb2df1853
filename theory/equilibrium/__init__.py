"""Equilibrium: the replica free energy, ground states and transition temperatures."""
