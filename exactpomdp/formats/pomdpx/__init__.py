"""POMDPX, SARSOP's XML format for factored models. `reader` and `writer` are the doors."""
