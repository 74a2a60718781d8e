"""Judging another solver's output against the exact answer. docs/verifying.md gives the rules."""
