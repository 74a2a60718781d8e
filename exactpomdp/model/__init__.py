"""Models as they are written, checked and shown, and the `Dynamics` and objectives that solvers take."""
