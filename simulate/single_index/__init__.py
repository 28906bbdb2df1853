"""Descents on phase retrieval at finite N."""
