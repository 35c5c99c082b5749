"""Jobs that span stages."""
