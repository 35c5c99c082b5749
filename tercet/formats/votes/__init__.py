"""Reads votes from any file that a curator has. Start at `reading.py`."""

from tercet.formats.votes.file_votes import Columns
from tercet.formats.votes.reading import VoteFiles, read_votes
from tercet.formats.votes.unclear import NoAnnotators

__all__ = ["Columns", "NoAnnotators", "VoteFiles", "read_votes"]
