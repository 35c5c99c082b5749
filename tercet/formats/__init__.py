"""Everything that knows what a file looks like."""
