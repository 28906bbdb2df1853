"""Equilibrium: transition temperatures and ground states."""
