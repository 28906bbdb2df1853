"""The algorithms whose halting times are measured, and their random problems."""
