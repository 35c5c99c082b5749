"""Names for the files that a round hands out."""

import re
from collections.abc import Iterator
from pathlib import Path

from tercet.annotation.rounds.ledger import Ledger
from tercet.core.text import digest
from tercet.study.assignments import Assignment
from tercet.study.folder import Study
from tercet.study.memory import read_checkpoint, save_checkpoint
from tercet.study.rounds import round_folder


def file_stem(account: str) -> str:
    """A name that is safe on every system, and that no other account has."""
    safe = re.sub(r"[^\w@.-]+", "_", account).strip("._-")[:60]
    return (
        safe
        if safe == account and not re.search(r"\.part\d+$", safe)
        else f"{safe}_{digest(account, 6)}"
    )


def sheet_batches(
    study: Study, ledger: Ledger, account: str
) -> Iterator[tuple[Path, list[Assignment]]]:
    """Yield each of a person's sheets with what is still owed on it.

    Work that is assigned later goes on a new sheet, since the first may be half filled in.
    """
    key, owed = f"sheets/{ledger.round.id}/{account}", ledger.owed(account)
    with study.store.writing():
        ends: list[int] = read_checkpoint(study, key) or []
        if owed and owed[-1].id > max(ends, default=0):
            ends.append(owed[-1].id)
            save_checkpoint(study, key, ends)
    for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False), 1):
        name = f"{file_stem(account)}{f'.part{number}' if number > 1 else ''}.xlsx"
        yield round_folder(study, ledger.round) / name, [a for a in owed if start < a.id <= end]
