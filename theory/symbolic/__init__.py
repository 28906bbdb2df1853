"""Derivations in SymPy, and their evaluation at any precision. Numeric calls never import this."""
