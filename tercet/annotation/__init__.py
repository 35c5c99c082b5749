"""Rounds, vote files, adjudication and gold."""
