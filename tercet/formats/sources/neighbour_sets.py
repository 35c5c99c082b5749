"""Published sets of neighbouring tasks: hate speech, offence, misogyny, toxicity and sentiment."""

import html
import tarfile
import tempfile
from itertools import compress
from pathlib import Path, PurePosixPath

import pandas as pd

from tercet.core.errors import InputError, counted, listing
from tercet.core.kinds import MULTIPLE, encode_choices
from tercet.core.text import digest, letters_key, name_key
from tercet.formats.labelled import Labelled
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.files import split_files, split_named
from tercet.formats.sources.published import (
    NO_YES,
    ZERO_ONE,
    Candidate,
    mapped,
    published_set,
    split_as_pujari,
    split_by_group,
)
from tercet.formats.tables import Table, read_table, read_text

_LABELS_FILE, _TEXTS_FOLDER = "annotations_metadata.csv", "all_files"
# "relation" is hate that shows only across several sentences.
_HATE_LABELS = {"nohate": "no", "hate": "yes", "relation": None, "idk/skip": None}
_MOST_BYTES = 200 * 2**20  # unpacked; the published files have 1.3 MB
_AGAIN = "Download the data set again."
_OFFENCE_CLASSES = {"0": "hate", "1": "offensive", "2": "neither"}
_MISOGYNY = Task("misogyny", NO_YES)
_EDOS_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
_JIGSAW_LABELS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
_SENTIMENT = Task("sentiment", ("negative", "positive"))
_SST2_TRAIN_ROWS = 67_349


def read_hate_speech(candidate: Candidate) -> Labelled | None:
    """Read the repository's folder, its table of labels, or its archive."""
    path = candidate.path
    for labels in (path, path / _LABELS_FILE, *path.glob(f"hate-speech-dataset*/{_LABELS_FILE}")):
        if labels.name == _LABELS_FILE and labels.is_file():
            table = read_table(labels)
            files = (labels.parent / _TEXTS_FOLDER).glob("*.txt")
            return _hate_speech(candidate, table, {file.stem: read_text(file) for file in files})
    for archive in (path, *sorted(path.glob("hate-speech-dataset*.tar.gz"))):
        if archive.name.endswith((".tar.gz", ".tgz")) and (found := _unpack(archive)):
            return _hate_speech(candidate, *found)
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


def _hate_speech(candidate: Candidate, table: Table, texts: dict[str, str]) -> Labelled:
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
            "hate": mapped(table, "label", _HATE_LABELS),
        }
    )
    labelled = split_as_pujari(rows.dropna(subset="hate"))
    note = (
        f"hate-speech: left out {counted(len(rows) - len(labelled), 'sentence')} labelled "
        "'relation' or 'idk/skip'. The rest is split 70/15/15 by post."
    )
    checksum = digest(labelled.sort_values(["group", "text", "hate"]).to_json(orient="values"), 64)
    return published_set("hate-speech", candidate, checksum, labelled, [Task("hate", NO_YES)], note)


def read_offensive(candidate: Candidate) -> Labelled | None:
    table = candidate.one_table("tweet", "class", "offensive_language", "neither")
    if table is None:
        return None
    texts = table.frame[table.column("tweet")].map(html.unescape).str.strip()
    rows = split_as_pujari(
        pd.DataFrame({"text": texts, "offence": mapped(table, "class", _OFFENCE_CLASSES)})
    )
    task = Task("offence", tuple(_OFFENCE_CLASSES.values()))
    note = "offensive is published without splits. It is split 70/15/15 here."
    return published_set("offensive", candidate, [table.path], rows, [task], note)


def read_ami(candidate: Candidate) -> Labelled | None:
    """Pool its labelled files and split them anew, as Pujari et al. do."""
    tables = candidate.tables("text", "misogynous")
    if not tables or not tables[0].find("misogyny_category"):
        return None
    parts = [
        pd.DataFrame(
            {
                "text": table.frame[table.column("text")].str.strip(),
                "misogyny": mapped(table, "misogynous", ZERO_ONE),
            }
        )
        for table in tables
    ]
    rows = split_as_pujari(pd.concat(parts, ignore_index=True))
    tested = any(split_named(table.path.stem) == "test" for table in tables)
    note = f"ami is split 70/15/15 here{', with its own test file pooled' * tested}."
    return published_set("ami", candidate, [t.path for t in tables], rows, [_MISOGYNY], note)


def read_edos(candidate: Candidate) -> Labelled | None:
    table = candidate.one_table("rewire_id", "text", "label_sexist", "split", unless="annotator")
    if table is None:
        return None
    splits = mapped(table, "split", _EDOS_SPLITS)
    if splits.isna().any():
        row = int(splits.isna().idxmax())
        raise table.error("The row has no split.", "Download the file again.", row=row)
    rows = pd.DataFrame(
        {
            "text": table.frame[table.column("text")].str.strip(),
            "split": splits,
            "misogyny": mapped(table, "label_sexist", {"not sexist": "no", "sexist": "yes"}),
        }
    )
    return published_set("edos", candidate, [table.path], rows, [_MISOGYNY])


def read_jigsaw(candidate: Candidate) -> Labelled | None:
    """Read every file that has both texts and labels. Kaggle's test file has no labels."""
    tables = candidate.tables("comment_text", *_JIGSAW_LABELS)
    if not tables:
        return None
    parts = []
    for table in tables:
        # Kaggle writes -1 in the rows that it did not score.
        marks = pd.concat(
            [mapped(table, n, {**ZERO_ONE, "-1": None}) for n in _JIGSAW_LABELS], axis=1
        )
        chosen = [
            encode_choices(compress(_JIGSAW_LABELS, row)) for row in (marks == "yes").to_numpy()
        ]
        texts = table.frame[table.column("comment_text")].str.strip()
        part = pd.DataFrame({"text": texts, "split": "train", "toxicity": chosen})
        parts.append(part[marks.notna().all(axis=1)])
    task = Task("toxicity", _JIGSAW_LABELS, MULTIPLE.name)
    rows = pd.concat(parts)
    unscored = sum(len(table.frame) for table in tables) - len(rows)
    note = (
        f"jigsaw: left out {counted(unscored, 'row')} without all six labels." if unscored else None
    )
    return published_set("jigsaw", candidate, [t.path for t in tables], rows, [task], note)


def read_sst2(candidate: Candidate) -> Labelled | None:
    """Its columns are those of many data sets, so it is known by its folder's name or its size."""
    train = candidate.train_table("sentence", "label")
    named = name_key(candidate.path.resolve().name) == "sst2"
    if train is None or not (named or len(train.frame) == _SST2_TRAIN_ROWS):
        return None
    files = split_files(candidate.path)
    if "validation" not in files:
        raise InputError("SST-2's dev file is missing.", "Add dev.tsv.", path=candidate.path)
    used = dict.fromkeys(files["train"], "train") | dict.fromkeys(files["validation"], "test")
    parts = []
    for file, split in used.items():
        table = candidate.table(file) or read_table(file)
        texts = table.frame[table.text_column()].str.strip()
        labels = mapped(table, "label", {"0": "negative", "1": "positive"})
        part = pd.DataFrame({"text": texts, "group": texts.map(letters_key), "sentiment": labels})
        held_out = split_by_group(part, validation=max(0.02, 10 / len(part)), test=0)
        parts.append(part.assign(split=held_out if split == "train" else split))
    note = (
        "SST-2's test labels are not published. Its dev file is the test split here, and "
        "validation is held out from train, whose phrases overlap, so it scores too high."
    )
    return published_set("sst2", candidate, list(used), pd.concat(parts), [_SENTIMENT], note)


# Each returns None for data that is not its own.
NEIGHBOUR_READERS = (read_hate_speech, read_sst2, read_offensive, read_ami, read_edos, read_jigsaw)
