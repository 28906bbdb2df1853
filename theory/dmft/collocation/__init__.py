"""Strips, cells, memory integrals and Newton's method. Nothing here knows the equations that it solves."""
