"""Releases: splits, gates, the card, and verifying, comparing and publishing them."""
