"""The report: one HTML page, JSON, and tables for a paper."""
