"""Samples of halting times, their moments, and the test of universality."""
