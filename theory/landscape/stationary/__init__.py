"""The state that an optimizer reaches at m = 0, late in a run, and the threshold that follows from it."""
