"""Saved results, tables, figures and the frame of a command."""
