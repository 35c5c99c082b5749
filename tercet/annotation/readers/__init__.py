"""Reads votes from any file that a curator has. `formats.py` lists the formats."""

from tercet.annotation.readers.columns import Columns, NoAnnotators
from tercet.annotation.readers.votes import VoteFiles, read_votes

__all__ = ["Columns", "NoAnnotators", "VoteFiles", "read_votes"]
