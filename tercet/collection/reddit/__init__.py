"""Collects from Reddit, live or from dumps, through one pipeline of filters."""
