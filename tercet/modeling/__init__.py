"""Baselines: training, prompting, evaluation, significance and experiments."""
