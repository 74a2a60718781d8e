"""Bounds on a total reward without a discount, at a few beliefs. docs/goals.md has the method.

Only `search` and the modules that it imports need NumPy and SciPy, and only `sampling` needs compiled code.
"""
