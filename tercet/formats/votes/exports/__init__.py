"""Other tools' exports, each known by its signature and read by that tool's own rules.

A reader returns None for a file that is not its tool's. They are tried in the order listed.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from tercet.core.errors import InputError
from tercet.formats.tables import Table
from tercet.formats.votes.exports import (
    argilla,
    crowdflower,
    doccano,
    label_studio,
    label_studio_flat,
    lewidi,
    mturk,
    potato,
    prodigy,
    published,
    toxic_spans,
)
from tercet.formats.votes.file_votes import FileVotes, Request, VoteFile

# How each format that is not read begins, and what to do instead.
_AS_TABLE = "Give a table with one row per vote: item, annotator and label."
_NOT_READ = {
    rb"#FORMAT=WebAnno": ("an INCEpTION or WebAnno export (WebAnno TSV)", _AS_TABLE),
    rb'\{\s*"(%TYPES|%HEADER|_context)"': ("an INCEpTION export (UIMA CAS JSON)", _AS_TABLE),
    rb"(<\?xml[^>]*>\s*)?<xmi:XMI": ("an INCEpTION or WebAnno export (UIMA XMI)", _AS_TABLE),
    rb"T\d+\t\S+ \d+ \d+[\t;]": ("a brat annotation file", _AS_TABLE),
    rb'\{"id":.*"results":\s*\{"judgments"': (
        "a CrowdFlower or Appen JSON report",
        "Download the job's Full report, which is a CSV file.",
    ),
}


def files_to_read(paths: Sequence[Path]) -> list[Path]:
    """Refuse formats that are not read, and put a data set's main file for any of its files."""
    for path in paths:
        _refuse_by_name(path)
    return list(map(toxic_spans.main_file, paths))


def _refuse_by_name(path: Path) -> None:
    """Stop at a format that is recognised and not read, before it is taken for a table."""
    if not path.is_file():
        return
    with path.open("rb") as stream:
        start = stream.read(4096).lstrip(b"\xef\xbb\xbf \r\n")
    for signature, (name, mend) in _NOT_READ.items():
        if re.match(signature, start):
            raise InputError(f"This is {name}, which Tercet does not read.", mend, path=path)


FILE_READERS: tuple[Callable[[VoteFile, Request], FileVotes | None], ...] = (
    label_studio.read,
    lewidi.read,
    published.read_stereoset,
)
TABLE_READERS: tuple[Callable[[Table, Request], FileVotes | None], ...] = (
    label_studio_flat.read,
    mturk.read,
    crowdflower.read,
    prodigy.read,
    doccano.read,
    argilla.read,
    potato.read,
    lewidi.read_rows,
    published.read_crows_pairs,
    toxic_spans.read,
)
