"""One algorithm a file, each beside its equation, and the result types."""
