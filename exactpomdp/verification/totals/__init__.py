"""Judging with neither a discount nor a horizon, where values may be infinite and a run may loop for ever."""
