"""Text, tables, formulas and diagrams in several output formats. This layer knows nothing of POMDPs."""
