"""One algorithm a file, each under its equation and guarantee."""
