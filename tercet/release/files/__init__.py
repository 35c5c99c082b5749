"""Writes a release's files."""
