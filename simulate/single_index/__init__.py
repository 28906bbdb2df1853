"""Descents on single-index models at finite N."""
