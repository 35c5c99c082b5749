"""Short ways to write vote files and to look at what was read."""

import json
import shlex
from pathlib import Path

from tercet.core.votes import count_votes
from tercet.formats.votes import Columns, read_votes

SAMPLES = Path(__file__).with_name("samples")


def save(folder, files):
    """Write each named text, or JSON document, and return the paths."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in files]


def read(folder, files, scheme=None, **columns):
    paths = save(folder, files if isinstance(files, dict) else {"votes.csv": files})
    return read_votes(paths, columns=Columns(**columns), scheme=scheme)


def votes(files, scheme=None):
    """Return the votes that count, as sorted ``item/annotator/question/label``."""
    frame = count_votes(files.submissions, scheme, "latest")
    rows = frame[["item", "annotator", "question", "label"]].astype(str).to_numpy()
    return sorted("/".join(row) for row in rows)


def said(files):
    return " ".join(files.reading + files.warnings)


def offered(message):
    """Return the flags of each line that a stop ends with."""
    lines = [line for line in str(message).splitlines() if line.startswith(("  If ", "  For "))]
    return [shlex.split("--" + line.partition(": --")[2]) for line in lines]
