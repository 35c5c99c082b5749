"""N-gram features and logistic regression, which need no torch."""
