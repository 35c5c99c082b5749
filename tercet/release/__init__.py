"""Releases, and the audit of any labelled data set."""
