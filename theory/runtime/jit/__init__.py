"""Compilation, vector lanes and work arrays."""
