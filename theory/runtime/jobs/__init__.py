"""Repeated work: sweeps, workers, stores, clusters, threads, memory limits and progress."""
