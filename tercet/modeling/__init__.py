"""Baselines, trained on a release or on plain labelled files."""
