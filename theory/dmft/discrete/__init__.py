"""The theory of an optimizer at finite step: its exact recursion, and the same on strips for long runs."""
