"""Public data sets, for collectors and baselines alike, and the registry of their terms."""
