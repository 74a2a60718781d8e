"""Models, beliefs and policies. This layer knows nothing of solvers or files."""
