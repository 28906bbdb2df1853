"""Instances of the spiked model and its relatives, and the algorithms that run on them."""
