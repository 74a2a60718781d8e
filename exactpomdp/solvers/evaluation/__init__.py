"""What a given policy is worth from the start belief. docs/evaluating.md has the method."""
