"""Readers and writers. docs/formats.md describes each format."""
