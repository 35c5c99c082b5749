"""The Stormfront sentences of de Gibert et al. (2018): a table of labels, and a file for each."""

import tarfile
import tempfile
from pathlib import Path, PurePosixPath

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.label_columns import Task
from tercet.core.tables import Table, read_table, read_text
from tercet.core.text import digest
from tercet.modeling.corpus import Corpus
from tercet.modeling.published.files import NO_YES, Candidate, mapped, published_corpus
from tercet.modeling.published.splitting import split_as_pujari

_LABELS_FILE, _TEXTS_FOLDER = "annotations_metadata.csv", "all_files"
# "relation" is hate that shows only across several sentences.
_LABELS = {"nohate": "no", "hate": "yes", "relation": None, "idk/skip": None}
_MOST_BYTES = 200 * 2**20  # unpacked; the published files have 1.3 MB
_AGAIN = "Download the data set again."


def read_hate_speech(candidate: Candidate) -> Corpus | None:
    """Read the repository's folder, its table of labels, or its archive."""
    path = candidate.path
    for labels in (path, path / _LABELS_FILE, *path.glob(f"hate-speech-dataset*/{_LABELS_FILE}")):
        if labels.name == _LABELS_FILE and labels.is_file():
            table = read_table(labels)
            files = (labels.parent / _TEXTS_FOLDER).glob("*.txt")
            return _corpus(candidate, table, {file.stem: read_text(file) for file in files})
    for archive in (path, *sorted(path.glob("hate-speech-dataset*.tar.gz"))):
        if archive.name.endswith((".tar.gz", ".tgz")) and (found := _unpack(archive)):
            return _corpus(candidate, *found)
    return None


def _unpack(archive: Path) -> tuple[Table, dict[str, str]] | None:
    """Read in memory, so that no name in the archive becomes a path."""
    labels, texts, size = None, {}, 0
    try:
        with tarfile.open(archive) as opened:
            for member in opened:
                if (size := size + member.size) > _MOST_BYTES:
                    raise InputError(
                        "The archive is too large to be read.", "Unpack it.", path=archive
                    )
                name = PurePosixPath(member.name)
                content = opened.extractfile(member) if member.isfile() else None
                if content and name.name == _LABELS_FILE:
                    labels = content.read()
                elif content and name.parent.name == _TEXTS_FOLDER and name.name[0] != ".":
                    texts[name.stem] = content.read().decode("utf-8-sig")
    except (tarfile.TarError, EOFError, OSError, UnicodeError) as error:
        raise InputError("The archive is damaged or cut short.", _AGAIN, path=archive) from error
    if labels is None:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch) / _LABELS_FILE).write_bytes(labels)
        return Table(read_table(copy).frame, archive / _LABELS_FILE), texts


def _corpus(candidate: Candidate, table: Table, texts: dict[str, str]) -> Corpus:
    names = table.frame[table.column("file_id")].str.strip()
    if (missing := ~names.isin(texts)).any():
        raise table.error(
            f"{_TEXTS_FOLDER} lacks {counted(int(missing.sum()), 'sentence')}, such as "
            f"{listing(names[missing], 3)}.",
            _AGAIN,
            row=int(missing.idxmax()),
        )
    rows = pd.DataFrame(
        {
            "text": names.map(texts).str.strip(),
            "group": names.str.partition("_")[0],
            "hate": mapped(table, "label", _LABELS),
        }
    )
    labelled = split_as_pujari(rows.dropna(subset="hate"))
    note = (
        f"hate-speech: left out {counted(len(rows) - len(labelled), 'sentence')} labelled "
        "'relation' or 'idk/skip'. The rest is split 70/15/15 by post."
    )
    checksum = digest(labelled.sort_values(["group", "text", "hate"]).to_json(orient="values"), 64)
    return published_corpus(
        "hate-speech", candidate, checksum, labelled, [Task("hate", NO_YES)], note
    )
