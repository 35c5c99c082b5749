"""Adding a model to a study, having it label, and using its answers."""
