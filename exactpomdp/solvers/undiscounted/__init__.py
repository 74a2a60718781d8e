"""Bounds on a total reward without a discount, at a few beliefs. docs/goals.md has the method.

NumPy and SciPy load only with `search`, and compiled code only with `sampling`.
"""
