"""The study folder: its settings and its SQLite store."""
