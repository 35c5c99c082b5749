"""A release's folder: its layout, its manifest and its tables."""
