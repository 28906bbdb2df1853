"""Approximate message passing and Bayes-optimal inference."""
