"""Judging another solver's output. `pipeline` has the steps, and docs/verifying.md the rules."""
