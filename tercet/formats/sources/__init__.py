"""The public sources: their registry, and parsers that know nothing of a study."""
