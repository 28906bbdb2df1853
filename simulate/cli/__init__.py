"""The commands of ``python -m simulate``."""
