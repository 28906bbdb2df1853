"""Figures of the theory. Each draws on what the caller hands it."""
