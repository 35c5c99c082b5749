"""Where terms come from: the study's StereoSet or CrowS-Pairs items, a file, or a list."""

import json
import os
from collections import Counter
from collections.abc import Iterable

from tercet.collection.reddit.terms import words_of
from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.formats.labelled.files import is_text_file, read_lines
from tercet.formats.sources.registry import CROWS_PAIRS, STEREOSET
from tercet.formats.tables import read_table
from tercet.study.folder import Study
from tercet.study.records.items import read_origins

NO_TERMS = "none"

# StereoSet misspells some targets, and Reddit mostly does not.
_RESPELLED = {
    "Columbian": "Colombian",
    "Eriteria": "Eritrea",
    "Norweigan": "Norwegian",
    "Sierra Leon": "Sierra Leone",
}
_SOURCE_WORDS = {
    STEREOSET: "the targets of StereoSet",
    CROWS_PAIRS: "the words that CrowS pairs swap",
}
_HEADERS = ("term", "terms", "keyword", "keywords", "word", "words", "target", "targets", "text")
_NOT_TERMS = frozenset(
    {"and", "but", "can", "cannot", "could", "did", "do", "go", "got", "had", "has", "have", "in"}
    | {"just", "less", "more", "no", "not", "of", "on", "t", "to", "will", "with", "without"}
)


def find_terms(study: Study, terms: StrPath | Iterable[str] | None) -> tuple[str, ...]:
    """Return the terms, sorted and each once. There are none only where that was asked for."""
    terms = STEREOSET if terms is None else terms
    if not isinstance(terms, str | os.PathLike):
        found = list(terms)
    elif terms == NO_TERMS:
        return ()
    elif terms in (STEREOSET, CROWS_PAIRS):
        found = _of_source(study, str(terms))
    else:
        found = _of_file(terms)
    by_words = {tuple(words_of(term)): " ".join(term.split()) for term in sorted(found)[::-1]}
    by_words.pop((), None)
    if not by_words:
        path = terms if isinstance(terms, str | os.PathLike) else None
        raise InputError("There are no terms.", "Give one word or phrase a line.", path=path)
    return tuple(sorted(by_words.values()))


def terms_in_words(terms: StrPath | Iterable[str] | None, found: tuple[str, ...]) -> str:
    """Say what the terms were, for a release's card. Each item's own term is in its origin."""
    if not found:
        return NO_TERMS
    name = STEREOSET if terms is None else terms if isinstance(terms, str) else ""
    return f"{len(found):,}, from {_SOURCE_WORDS.get(name, 'a list by the curators')}"


def _of_source(study: Study, source: str) -> list[str]:
    origins = read_origins(study)
    origins = origins[origins["group_key"].str.startswith(f"{source}:")]  # under any name
    if origins.empty:
        raise InputError(
            f"The terms come from the study's {source} items, and it has none.",
            f"Run `tercet collect {source}` first, or give --terms FILE or --terms {NO_TERMS}.",
        )
    if source == STEREOSET:
        targets = list(origins["target"].unique())
        return [*targets, *(_RESPELLED[one] for one in targets if one in _RESPELLED)]
    pairs = origins.drop_duplicates("group_key")["details"]
    swaps = Counter(word for details in pairs for word in json.loads(details).get("swapped", ()))
    # In the whole set, a word that is swapped once is seldom about a group.
    least = 2 if len(pairs) > 500 else 1
    return [
        term
        for term, count in swaps.items()
        if count >= least and not _NOT_TERMS & set(words_of(term))
    ]


def _of_file(path: StrPath) -> list[str]:
    if is_text_file(path):
        lines = [line for line in read_lines(path).frame["text"] if not line.startswith("#")]
    else:
        table = read_table(path)
        if column := table.find(*_HEADERS):
            return list(table.frame[column])
        if table.frame.shape[1] > 1:
            raise table.error("No column is named 'term'.", "Name the one that holds the terms.")
        lines = [table.frame.columns[0], *table.frame.iloc[:, 0]]  # a list with no header
    terms = [part for line in lines for part in line.replace(";", ",").split(",")]
    return terms[1:] if terms and terms[0].strip().lower() in _HEADERS else terms
