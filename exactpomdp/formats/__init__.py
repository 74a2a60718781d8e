"""Readers and writers. docs/formats.md describes each format.

A model's reader makes a `Specification`, and `models` chooses among those readers.
A reader of solvers' output makes vectors or plans, and `verification/reading.py` chooses among those.
"""
