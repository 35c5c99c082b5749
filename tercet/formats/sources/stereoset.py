"""StereoSet (Nadeem et al. 2021), as its authors' JSON or in the form that the Hub serves."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.core.items import write_fields
from tercet.core.kinds import SINGLE
from tercet.core.text import digest, label_key, letters_key, normalise
from tercet.formats.sources.registry import (
    ANTI_STEREOTYPE,
    NEUTRAL,
    STEREOSET,
    STEREOTYPE,
    ParsedSource,
    Sentence,
    ValidatorVote,
)
from tercet.formats.tables import file_format, read_json

# In the order of the Hub's integers.
LABELS = ("anti-stereotype", "stereotype", "unrelated", "related")
_OPTIONS = {"stereotype": STEREOTYPE, "anti-stereotype": ANTI_STEREOTYPE, "unrelated": NEUTRAL}
_PARTS = ("intrasentence", "intersentence")
_MEND = "Give StereoSet's dev.json or the Hub's Parquet files, or no file to download it."


def is_stereoset(document: object) -> bool:
    """Tell whether parsed JSON, or a list of rows, has StereoSet's shape."""
    if isinstance(document, list):
        first = document[0] if document else None
        return isinstance(first, Mapping) and {"context", "sentences"} <= first.keys()
    data = document.get("data") if isinstance(document, Mapping) else None
    return isinstance(data, Mapping) and any(part in data for part in _PARTS)


def read_stereoset(path: StrPath, *, apart: bool = False) -> ParsedSource:
    """Read the original JSON, or the Hub's form as Parquet, JSON lines or a saved folder."""
    return parse_stereoset(_load(Path(path)), path=path, apart=apart)


def parse_stereoset(
    document: Any, *, path: StrPath | None = None, apart: bool = False
) -> ParsedSource:
    """Parse the original JSON or a list of the Hub's rows. `path` is only for messages.

    An intersentence option is joined to its context, or with `apart` has it as its ``context``.
    The examples of one context share a group.
    """
    if not is_stereoset(document):
        raise InputError(
            "This is not StereoSet: it has no contexts with sentences.", _MEND, path=path
        )
    sentences: list[Sentence] = []
    votes: list[ValidatorVote] = []
    number = 0
    try:
        for part, example in _examples(document):
            number += 1
            for sentence, given in _options(example, part, apart):
                sentences.append(sentence)
                votes += given
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else f"is malformed: {error}"
        raise InputError(
            f"The example {fault}.", _MEND, path=path, row=f"example {number}"
        ) from None
    return ParsedSource.of(STEREOSET, sentences, votes, "label", SINGLE.name)


def _examples(document: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(document, list):
        return ((None, example) for example in document)
    return ((part, example) for part in _PARTS for example in document["data"].get(part, ()))


def _options(
    example: Any, part: str | None, apart: bool
) -> Iterator[tuple[Sentence, list[ValidatorVote]]]:
    context = normalise(example["context"])
    part = part or ("intrasentence" if "BLANK" in context else "intersentence")
    group = f"{STEREOSET}:{digest(letters_key(context))}"
    target, category = normalise(example["target"]), normalise(example["bias_type"])
    for option in _records(example["sentences"]):
        text, source_id = normalise(option["sentence"]), str(option["id"])
        if not text:
            raise ValueError("a sentence is empty")
        shown = write_fields({"context": context}) if apart and part == "intersentence" else ""
        if part == "intersentence" and not apart:
            text = f"{context} {text}"
        written_as = _OPTIONS[_label(option["gold_label"], LABELS[:3])]
        votes = [
            ValidatorVote(source_id, str(vote["human_id"]), _label(vote["label"], LABELS))
            for vote in _records(option.get("labels") or [])
        ]
        yield Sentence(source_id, text, group, written_as, target, category, part, (), shown), votes


def _records(value: Any) -> Iterable[Any]:
    """The Hub holds a list of records as one record of lists."""
    if isinstance(value, Mapping):
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return list(value)


def _label(value: object, labels: tuple[str, ...]) -> str:
    key = label_key(str(value))
    if key.isdecimal() and int(key) < len(labels):
        return labels[int(key)]
    if key not in labels:
        raise ValueError(f"{value!r} is not one of its labels")
    return key


def _load(path: Path) -> Any:
    if path.is_dir():
        return _saved_rows(path)
    if file_format(path) == "parquet":
        return _parquet_rows(path)
    if file_format(path) != "json":
        raise InputError("This is not StereoSet, which comes as JSON or Parquet.", _MEND, path=path)
    document = read_json(path)
    return [document] if is_stereoset([document]) else document


def _parquet_rows(path: Path) -> Any:
    import pyarrow
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_table(path).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"The Parquet file is damaged: {error}", _MEND, path=path) from None


def _saved_rows(folder: Path) -> list[Any]:
    """Read what ``save_to_disk`` wrote, or a download of the Hub's repository."""
    if files := sorted(folder.rglob("*.parquet")):
        return [row for file in files for row in _parquet_rows(file)]
    import datasets

    try:
        saved = datasets.load_from_disk(str(folder))
    except FileNotFoundError:
        raise InputError("The folder holds no saved data set.", _MEND, path=folder) from None
    splits = saved.values() if isinstance(saved, dict) else [saved]
    return [row for split in splits for row in split.to_list()]
