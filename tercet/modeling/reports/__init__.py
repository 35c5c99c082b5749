"""What is worked out from finished runs: comparisons, plots and an agent's report."""
