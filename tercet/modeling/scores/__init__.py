"""From a model's answers to its scores: calibration, and the scores against votes."""
