"""Comparing an implementation of an approximate algorithm with its exact twin, and not with the optimum."""
