"""The geometry of the loss: its minima, and the states in which the dynamics ends."""
