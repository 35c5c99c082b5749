"""Rounds: choosing items, assigning them, following the work, and closing."""
