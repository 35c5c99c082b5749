"""The words that a release holds beside its texts: context, details, answers, and the curator's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from tercet.core.errors import InputError, listing, suggestion
from tercet.core.items import Item, items_of, read_fields, write_fields
from tercet.core.personal import mask_alike
from tercet.core.scheme import Scheme
from tercet.core.spans import Span, mark, read_marking
from tercet.core.text import words_in, words_of
from tercet.formats.release.kinds import marked_spans
from tercet.formats.release.tables import field_columns, whole_items, written_answers
from tercet.release.contents.privacy import Masker
from tercet.release.contents.records import Records
from tercet.study.folder import Study
from tercet.study.records.items import read_whole_items
from tercet.study.records.lineage import follow
from tercet.study.records.placement import read_corrections

CITATION = "the citation"
_ALWAYS_IN_CARD = ("annotators", "pay", "limits")  # as every earlier manifest has them
WITHHELD = "[withheld]"
REPLACED = "[replaced by a ruling]"
_QUOTING = "written answers and details"
_QUOTED_WORDS = 5  # fewer are a name for a group, or a common phrase
_FEWEST_IN_WHOLE_TEXT = 3


def with_details(records: Records, names: Sequence[str]) -> Records:
    """Keep the details that the curator named, and no others."""
    held = list(map(read_fields, records.items.get("details", ())))
    known = sorted(set().union(*held))
    for name in (one for one in names if one not in known):
        raise InputError(
            f"No item has the detail {name!r}.",
            f"{suggestion(name, known)}The details are {listing(known)}."
            if known
            else "The study keeps no details. Release without --detail.",
        )
    items = records.items.drop(columns="details", errors="ignore")
    if names:
        items["details"] = [write_fields({n: one.get(n, "") for n in names}) for one in held]
    return replace(records, items=items)


def field_counts(rows: pd.DataFrame, scheme: Scheme) -> dict[str, Any]:
    """Count the items that have each field of the context, and each detail."""
    return {
        column: dict(Counter(name for cell in rows[column] for name in read_fields(cell)))
        for column in field_columns(rows, scheme)
    }


def without_private_words(study: Study, records: Records, withheld: pd.Index) -> Records:
    """Keep written answers and details from giving away what the release hides of their item.

    That is what a correction masked, a text that is withheld, and wording that a ruling replaced.
    """
    written = [one.name for one in study.scheme.questions if one.behaviour.is_written]
    if not (written or "details" in records.items):
        return records
    ids, corrected = withheld.intersection(records.items.index), _corrected_parts(study)
    secret = dict(zip(ids, items_of(records.items.loc[ids]), strict=True))

    def cleared(key: str, words: str) -> str:
        result = words
        for before, after in corrected.get(key, ()):
            result = mask_alike(result, before, after)
        result = _unquoted(result, secret[key]) if key in secret else result
        return records.masker.noted(words, result, _QUOTING)

    return _without_replaced(_edited(records, written, cleared), written)


def _corrected_parts(study: Study) -> dict[str, list[tuple[str, str]]]:
    """Return, by an item's present id, its text or context before and after each correction."""
    links = dict(read_corrections(study).itertuples(index=False))
    items = read_whole_items(study, {*links, *links.values()})
    parts: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for old, end in sorted(follow(links).items()):
        if (was := items.get(old)) and (now := items.get(links[old])):
            fields = ((text, now.context.get(name, "")) for name, text in was.context.items())
            parts[end] += [one for one in ((was.text, now.text), *fields) if one[0] != one[1]]
    return parts


def _without_replaced(records: Records, written: list[str]) -> Records:
    """The rows stay, so that every count of votes holds."""
    rulings = records.rulings[records.rulings["question"].isin(written)]
    ruled = rulings.set_index(["item", "question"])["label"].to_dict()

    def answers(table: pd.DataFrame) -> pd.DataFrame:
        own = table.loc[table["item"].isin(rulings["item"]), ["item", "question", "label"]].dropna()
        gone = [ruled.get((key, name), one) != one for key, name, one in own.to_numpy(dtype=object)]
        return _with_labels(table, own.index[gone], [REPLACED] * sum(gone))

    return replace(records, votes=answers(records.votes), known=answers(records.known))


def _edited(records: Records, written: list[str], cleared: Callable[[str, str], str]) -> Records:
    items = records.items.copy(deep=False)

    def answers(table: pd.DataFrame) -> pd.DataFrame:
        own = table[table["question"].isin(written) & table["label"].notna()]
        return _with_labels(table, own.index, map(cleared, own["item"], own["label"]))

    if "details" in items:
        items["details"] = [
            write_fields({name: cleared(key, value) for name, value in read_fields(cell).items()})
            for key, cell in zip(items.index, items["details"], strict=True)
        ]
    tables = {name: answers(getattr(records, name)) for name in ("votes", "rulings", "known")}
    return replace(records, items=items, **tables)


def _unquoted(answer: str, item: Item) -> str:
    words = list(words_in(answer))
    keys, quoted = [word.key for word in words], list[int]()
    for text in map(words_of, (item.text, *item.context.values())):
        size = max(_FEWEST_IN_WHOLE_TEXT, min(_QUOTED_WORDS, len(text)))
        runs = {tuple(text[at : at + size]) for at in range(len(text) - size + 1)}
        for at in range(len(keys)):
            quoted += [at, at + size - 1] if tuple(keys[at : at + size]) in runs else []
    if not quoted:
        return answer
    return answer[: words[min(quoted)].start] + WITHHELD + answer[words[max(quoted)].end :]


def _with_labels(table: pd.DataFrame, at: pd.Index, labels: Iterable[str]) -> pd.DataFrame:
    if at.empty:
        return table
    table = table.astype({"label": object})
    table.loc[at, "label"] = list(labels)
    return table


def public_answers(
    table: pd.DataFrame, rows: pd.DataFrame, scheme: Scheme, masker: Masker
) -> pd.DataFrame:
    """Make the spans and written answers among votes, rulings or imported labels fit to release.

    The `personal` gate sees the written answers that are gold. Any other is masked here, and those
    on items that are not released are dropped. Spans gain the words that they mark in `rows`.
    """
    for question in (one for one in scheme.questions if one.behaviour.is_written):
        own = table["question"] == question.name
        table = table[~own | table["item"].isin(rows.index)]
        gold = set(written_answers(rows, [question]))
        given = table.loc[own[table.index] & table["label"].notna(), ["item", "label"]]
        masked = (
            answer
            if (key, answer) in gold or answer == REPLACED
            else masker.prose(answer, _QUOTING)
            for key, answer in given.to_numpy(dtype=object)
        )
        table = _with_labels(table, given.index, masked)
    if "as_given" in table:  # as it was given, such an answer may quote the text
        own_way = [one.name for one in scheme.questions if not one.behaviour.is_choice]
        table = table.assign(
            as_given=table["as_given"].mask(table["question"].isin(own_way), table["label"])
        )
    if (answers := _span_answers(table, scheme)) is not None:
        texts = rows["text"].reindex(table["item"].astype(object)).tolist()
        spans = pd.Series(list(map(marked_spans, answers, texts)), table.index, dtype=object)
        table = table.assign(spans=spans)
    return table


def _span_answers(table: pd.DataFrame, scheme: Scheme) -> pd.Series | None:
    """Return the labels that are spans, and miss the others. None if the scheme asks for none."""
    names = [one.name for one in scheme.questions if one.behaviour.marks_text]
    return table["label"].astype(object).where(table["question"].isin(names)) if names else None


def misplaced_spans(tables: Iterable[pd.DataFrame], texts: pd.Series, scheme: Scheme) -> list[str]:
    """Return the items with an answer whose offsets were counted in another text than theirs."""
    found = set()
    for table in tables:
        if (answers := _span_answers(table, scheme)) is not None:
            given = set(zip(table["item"][answers.notna()], answers.dropna(), strict=True))
            known = texts.dropna().to_dict()
            found |= {key for key, one in given if key in known and not _fits(one, known[key])}
    return sorted(found)


def _fits(answer: str, text: str) -> bool:
    marking = read_marking(answer)
    return marking.word_count == read_marking(mark(text, [])[0]).word_count and all(
        read_marking(mark(text, [Span(*one[:3])])[0]).spans == (one,) for one in marking.spans
    )


def words_by_place(rows: pd.DataFrame, scheme: Scheme) -> dict[str, pd.Series]:
    """Return all that the rows have to read, by id, under the words that say where it stands."""
    places = {"the text": rows["text"].dropna()}
    for column in field_columns(rows, scheme):
        places[f"the {column}"] = _joined(_field_values(rows[column]))
    for question in (one for one in scheme.questions if one.behaviour.is_written):
        places[f"an answer to {question.name}"] = _joined(written_answers(rows, [question]))
    return places


def naming_answers(rows: pd.DataFrame, scheme: Scheme, masker: Masker) -> pd.Index:
    """Return the items with a part of an annotator's name in a written answer, and not in the item.

    It is not masked, as it is in a document: Christian or White may be the answer itself.
    """
    found = set()
    for key, answer in written_answers(rows, scheme.questions):
        if named := masker.words_of_names(answer):
            (item,) = whole_items(rows.loc[[key]], scheme)
            if named.difference(*map(words_of, (item.text, *item.context.values()))):
                found.add(key)
    return pd.Index(sorted(found), dtype=object)


def _field_values(cells: pd.Series) -> Iterator[tuple[str, str]]:
    for key, cell in zip(cells.index, cells, strict=True):
        yield from ((key, text) for text in read_fields(cell).values())


def _joined(pairs: Iterable[tuple[str, str]]) -> pd.Series:
    parts = defaultdict(list)
    for key, text in pairs:
        parts[key].append(text)
    # Apart by a bar, so that two numbers do not run together as one phone number.
    return pd.Series({key: " | ".join(texts) for key, texts in parts.items()}, dtype=object)


def curators_words(study: Study, records: Records) -> dict[str, Any]:
    settings, masker, place = study.settings, records.masker, "study.toml"
    card = settings.card.model_dump()
    citation = card.pop("citation")
    if masker.prose(citation, CITATION) != citation:
        citation = ""  # a citation with holes in it is worse than none
    return {
        "name": masker.name(settings.name, place),
        "description": masker.prose(settings.description, place),
        "notice": masker.prose(settings.notice, place),
        "licence": masker.licence(settings.release.licence),
        "languages": list(card.pop("languages")),
        "curator": {
            key: masker.prose(text, place)
            for key, text in card.items()
            if text or key in _ALWAYS_IN_CARD
        }
        | {"citation": citation},
    }
