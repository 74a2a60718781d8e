"""Value functions: sets of vectors, lower and upper bounds, and the results that solvers return."""
