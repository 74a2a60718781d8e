"""Proved bounds at one belief, for models whose value function is out of reach. docs/bounds.md gives the method.

Floats search, and are not trusted. Only what `proved.py` has checked leaves this package.
Its other modules import NumPy and Numba, so come in through `loading.py`.
"""
