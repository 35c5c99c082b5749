"""Rounds with no server: sheets and MTurk."""
