"""Keeps names, contacts, secrets and withdrawn texts out of a release."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from numpy.typing import NDArray

from tercet.core.errors import InputError, counted, listing
from tercet.core.items import read_fields
from tercet.core.personal import SECRETS, Names, find_personal, find_secrets, mask_document
from tercet.core.scheme import Scheme
from tercet.core.toml import read_prose
from tercet.formats.release.layout import REPORT
from tercet.formats.release.reading import open_release
from tercet.formats.release.tables import ANSWER_RECORDS, field_columns
from tercet.study.folder import GUIDELINES_FILE, SCHEME_FILE, SETTINGS_FILE, Study
from tercet.study.forgetting import forgotten_words
from tercet.study.records.annotators import read_annotators
from tercet.study.records.quotations import WithdrawnTexts, withdrawn_texts

_SPDX = re.compile(r"(?:[A-Z0-9.+-]+|[A-Za-z-]+-[0-9.]+[A-Za-z-]*|LicenseRef-Reddit-Terms)")
_TOML_COMMENT = re.compile(r"^\s*?#.*", re.MULTILINE)


def check_documents(study: Study) -> None:
    """Stop if the curator's own files hold a secret or a withdrawn text."""
    settings = _TOML_COMMENT.sub(  # which are never released
        lambda comment: "\n" * comment[0].count("\n"), read_prose(study.path / SETTINGS_FILE)
    )
    documents = {
        study.path / GUIDELINES_FILE: study.guidelines,
        study.path / SCHEME_FILE: study.scheme_text,
        study.path / SETTINGS_FILE: settings,
    }
    refuse_private(documents, withdrawn_texts(study), "Take it out, and release again.")


def refuse_private(documents: Mapping[Path, str], withdrawn: WithdrawnTexts, mend: str) -> None:
    """Stop at the first secret or withdrawn text. The message gives its line and not its words."""
    for path, text in documents.items():
        found = [(one.start, SECRETS[one.kind]) for one in find_secrets(text)]
        found += [(one.start, f"the withdrawn text {one.item}") for one in withdrawn.find(text)]
        if places := [(text.count("\n", 0, start) + 1, what) for start, what in sorted(found)]:
            others = "".join(f" Line {line} holds {what}." for line, what in places[1:8])
            raise InputError(
                f"This holds {places[0][1]}, which would be made public.{others}",
                mend,
                path=path,
                row=places[0][0],
            )


def check_texts(study: Study, places: Iterable[pd.Series]) -> None:
    """Stop if items, such as ones collected since, quote a withdrawn text in any of `places`."""
    withdrawn, texts = withdrawn_texts(study), chain.from_iterable(one.items() for one in places)
    if quoting := {key: found[0].item for key, t in texts if (found := withdrawn.find(t))}:
        command = f"tercet withdraw {' '.join(sorted(set(quoting.values())))}"
        raise InputError(
            f"A withdrawn text is quoted in {counted(len(quoting), 'item')}: {listing(quoting)}.",
            f"Run `{command} --everywhere` to withdraw those too, or the same with --item-only "
            "if its words may stay.",
        )


def prose_files(release: Path) -> dict[Path, str]:
    """Return a release's card, guidelines and scheme."""
    paths = sorted([*release.rglob("*.md"), *release.glob("*.toml")])
    return {path: path.read_text(encoding="utf-8", errors="replace") for path in paths}


def held_items(study: Study, release: Path, ids: Collection[str]) -> set[str]:
    """Return those of these withdrawn items that a release has, or quotes."""
    opened, searched = open_release(release), withdrawn_texts(study, ids)
    rows, scheme = opened.rows, opened.scheme
    texts = [*rows["text"].dropna(), *prose_files(release).values()]
    for column in field_columns(rows, scheme):
        texts += [text for cell in rows[column] for text in read_fields(cell).values()]
    if written := [one.name for one in scheme.questions if one.behaviour.is_written]:
        for answers in map(opened.record, ANSWER_RECORDS):
            texts += answers["label"][answers["question"].isin(written)].dropna().tolist()
    quoted = {one.item for text in texts for one in searched.find(text)}
    # The report also shows the texts of items that were left out.
    report = release / REPORT
    page = report.read_text(encoding="utf-8", errors="replace") if report.exists() else ""
    quoted |= {one.item for one in searched.find(page)}
    return quoted | set(rows.index.intersection(list(ids)))


def study_masker(study: Study) -> "Masker":
    names = {key: one.name for key, one in read_annotators(study).items() if one.kind == "person"}
    ordinary = (word for one in study.scheme.targets for word in (one.name, *one.labels))
    return Masker(
        [*names, *names.values()], ordinary, withdrawn_texts(study), forgotten_words(study)
    )


class Masker:
    """Masks the parts of a release, and notes where, so that the curator can be told."""

    def __init__(
        self,
        names: Iterable[str],
        ordinary: Iterable[str] = (),
        withdrawn: WithdrawnTexts | None = None,
        forgotten: Callable[[str], set[str]] = lambda _: set(),
    ) -> None:
        """`ordinary` holds words that name nobody by themselves, such as the scheme's."""
        self._forgotten = forgotten
        self._names, self._withdrawn = Names(names, ordinary), withdrawn or WithdrawnTexts()
        self.masked: dict[str, None] = {}

    def prose(self, text: str, place: str) -> str:
        """Mask sentences, such as the guidelines. `place` names them in the warning."""
        return self.noted(text, mask_document(self._withdrawn.blank(text), self._names), place)

    def name(self, text: str, place: str) -> str:
        """Mask the name of a source or a round, which may have been a file's name."""
        result = text
        if "://" not in text and re.match(r"[/\\~]|[A-Za-z]:[\\/]", text):
            result = re.split(r"[/\\]", text.rstrip("/\\"))[-1]
        result = mask_document(self._withdrawn.blank(result), self._names, file_name=True)
        return self.noted(text, result, place)

    def licence(self, text: str) -> str:
        """Mask a licence, unless it is an SPDX id: that could hold an annotator's initials."""
        parts = text.split("+")  # an item with several origins has their licences joined
        return text if all(map(_SPDX.fullmatch, parts)) else self.prose(text, "licences")

    def names(self, cells: pd.Series, place: str) -> pd.Series:
        distinct = cells.dropna().unique()
        return cells.astype(object).map({one: self.name(one, place) for one in distinct})

    def facts(self, items: pd.DataFrame) -> pd.DataFrame:
        """Mask what sources say of their texts. A target such as Christian is no one's name."""
        licences = {one: self.licence(one) for one in items["licence"].unique()}
        masked = {"licence": items["licence"].map(licences)}
        for column in ("target", "bias_type"):
            values = items[column].unique().tolist()
            private = list(compress(values, self.holding_details(values)))
            hidden = {one: self.noted(one, "[name]", "sources' targets") for one in private}
            masked[column] = items[column].replace(hidden)
        return items.assign(**masked)

    def holding_details(self, texts: list[str]) -> NDArray[np.bool_]:
        """Mark the texts that hold a personal detail, an annotator's full name among them."""
        return np.array([bool(find_personal(text, self._names)) for text in texts], dtype=bool)

    def words_of_names(self, text: str) -> set[str]:
        """Return the words that `prose` would take for parts of annotators' names."""
        return self._names.words_in_prose(text) | self._forgotten(text)

    def noted(self, before: str, after: str, place: str) -> str:
        """Return `after`, and note the place if it is not `before`."""
        if before != after:
            self.masked[place] = None
        return after


def public_scheme(scheme: Scheme, text: str, masker: Masker) -> str:
    """Return the scheme's file, or where that names someone, the scheme with its prose masked."""
    if masker.prose(text, "the scheme") == text:
        return text
    return tomli_w.dumps(_masked(scheme.model_dump(mode="json", exclude_defaults=True), masker))


def _masked_phrases(phrases: dict[str, Any], masker: Masker) -> dict[str, Any]:
    return {
        key: masker.prose(one, "the scheme")
        if isinstance(one, str)
        else _masked_phrases(one, masker)
        for key, one in phrases.items()
    }


def _masked(table: dict[str, Any], masker: Masker) -> dict[str, Any]:
    for key, value in table.items():
        if key in ("title", "description", "content_warning", "prompt"):
            table[key] = masker.prose(value, "the scheme")
        elif key in ("hints", "wording"):
            table[key] = _masked_phrases(value, masker)
        elif key == "columns":
            table[key] = [name for name in value if masker.name(name, "the scheme") == name]
        elif key in ("questions", "rules"):
            table[key] = [_masked(part, masker) for part in value]
    if "questions" in table:
        table["name"] = masker.name(table["name"], "the scheme")
    return table
