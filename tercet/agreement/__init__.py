"""Agreement and aggregation, as pure functions of a votes table."""
