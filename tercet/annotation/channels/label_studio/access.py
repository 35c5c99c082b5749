"""Whose a project is, and whether it takes answers.

Both are kept at the end of its description, which only the curator can change. Tercet writes them
there, and the guard inside the server reads them.
"""

import re
from typing import NamedTuple

GUARD_HEADER = "Tercet-Guard"  # on every reply of a server that enforces this
GUARDED_SERIES = "1.23"  # the versions whose routes and views the guard was written for

_DESCRIPTION = re.compile(r"(.*) \((tercet-\w+), (open|closed) for (\S+)\)", re.DOTALL)


class Access(NamedTuple):
    """`message` is for the annotator, and `code` finds the project again."""

    message: str
    code: str
    is_open: bool
    owner: str

    @property
    def description(self) -> str:
        state = "open" if self.is_open else "closed"
        return f"{self.message} ({self.code}, {state} for {self.owner})"


def read_access(description: str) -> Access | None:
    found = _DESCRIPTION.fullmatch(description)
    return Access(found[1], found[2], found[3] == "open", found[4]) if found else None
