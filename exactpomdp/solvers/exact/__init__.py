"""Solvers that are exact, or bounded at every belief."""
