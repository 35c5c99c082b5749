"""Reads votes from any file that a curator has. `formats.py` lists the formats."""

from tercet.formats.votes.file_votes import Columns, NoAnnotators
from tercet.formats.votes.reading import VoteFiles, read_votes

__all__ = ["Columns", "NoAnnotators", "VoteFiles", "read_votes"]
