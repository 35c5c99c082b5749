"""Which items go into a new round, and why."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from tercet.annotation.gold import gold
from tercet.annotation.rounds.history import History, disputed_items
from tercet.annotation.rounds.request import Request
from tercet.core.errors import InputError, counted, listing
from tercet.core.items import Item, read_fields
from tercet.core.scheme import NOT_APPLICABLE
from tercet.core.submissions import PLANNED, REOPENED, REVISIT
from tercet.core.text import digest, item_id, name_key
from tercet.formats.tables import Table, read_table
from tercet.formats.tables.table import TEXT_NAMES
from tercet.study.folder import Study
from tercet.study.records.items import held_items, read_items
from tercet.study.records.known_labels import read_known_labels
from tercet.study.records.lineage import ItemFinder
from tercet.study.records.rounds import find_round
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import study_votes

_OF_ORIGINS = {"source": "source", "category": "bias_type"}


def ranked_ids(study: Study, items: pd.DataFrame, request: Request) -> list[str]:
    """Return the file's item ids: in its own order, or ranked by its probabilities."""
    table = read_table(str(request.from_file))
    key = table.find("id", "item")
    if key and (
        table.frame[key].str.fullmatch(r"t[0-9a-f]{16}").all() or not table.find(*TEXT_NAMES)
    ):
        ids = table.frame[key]
    else:
        ids = _ids_of_texts(study, items, table)
    if request.uncertain:
        ids = ids[
            _probabilities(table, request.uncertain).max(axis=1).sort_values(kind="stable").index
        ]
    elif request.likely:
        task, _, label = request.likely.partition("=")
        wanted = table.column(f"p_{task}_{label}") if label else table.find(f"p_{task}_yes")
        chances = _probabilities(table, task)
        if wanted is None:
            raise table.error(
                f"The task {task!r} has no label 'yes'.",
                f"Write --likely {task}=LABEL. The columns are {listing(chances.columns)}.",
            )
        ids = ids[(-chances[wanted]).sort_values(kind="stable").index]
    return list(dict.fromkeys(ids))


def _ids_of_texts(study: Study, items: pd.DataFrame, table: Table) -> pd.Series:
    """Find each row's item by its text, and by its context if the file has the study's fields."""
    texts = table.frame[table.text_column(None)]
    names = {name for cell in items.get("context", ()) for name in read_fields(cell)}
    if columns := {name: column for name in names if (column := table.find(name))}:
        rows = table.frame[list(columns.values())].itertuples(index=False)
        contexts = [dict(zip(columns, row, strict=True)) for row in rows]
    elif names and (column := table.find("context")):
        contexts = list(map(read_fields, table.frame[column]))
    else:
        finder = ItemFinder(study)
        return texts.map(lambda text: finder.find(text) or item_id(text))
    found = held_items(study, map(Item, texts, contexts), mask=False)
    return pd.Series([item.id for item in found], texts.index, dtype=object)


def _probabilities(table: Table, task: str) -> pd.DataFrame:
    columns = [name for name in table.frame if name.lower().startswith(f"p_{task.lower()}_")]
    if not columns:
        raise table.error(
            f"There are no probabilities for {task!r}.",
            f"Give a file from `tercet predict`. The columns are {table.column_list}.",
        )
    cells = table.frame[columns].apply(lambda column: column.str.replace(",", "."))
    numbers = cells.apply(pd.to_numeric, errors="coerce")
    if (wrong := ~((numbers >= 0) & (numbers <= 1)).all(axis=1)).any():
        raise table.error(
            "A probability is no number from 0 to 1.", "Predict again.", wrong.idxmax()
        )
    return numbers


class Need(NamedTuple):
    """An item, with the reason for each vote that is wanted on it."""

    item: str
    reasons: tuple[str, ...]


def lottery(seed: int, purpose: str, item: str) -> str:
    """A sort key that shuffles items, whatever else the study holds."""
    return digest(f"{seed} {purpose} {item}")


def select_items(
    study: Study, request: Request, history: History, warnings: list[str]
) -> list[Need]:
    """Return every item that the request could take, the most wanted first."""
    items = read_items(study).set_index("id")
    strata = _strata(items, request.stratify) if request.stratify else {}
    if request.from_file:
        listed = ranked_ids(study, items, request)
        ids = [item for item in listed if item in items.index]
        if unknown := len(listed) - len(ids):
            warnings.append(
                f"{counted(unknown, 'row')} of {request.from_file} name no item of the study and "
                "were left out. Add such texts with `tercet collect file`."
            )
    elif request.labelled:
        ids = _shuffled(
            sorted(_with_label(study, request.labelled) & set(items.index)), strata, request
        )
    elif request.disagreements:
        votes = study_votes(study, which="every-round")
        votes = votes[votes["round"] == find_round(study, request.disagreements).name]
        disputed = disputed_items(votes, study.scheme, request.ask)
        ids = _shuffled(sorted(disputed & set(items.index)), strata, request)
    else:
        settled = _settled_without_votes(study, request.ask) - history.wanted.keys()
        settled -= set() if request.ask else history.short
        ids = [item for item in items.index if item not in settled]
    # A second look may begin while the first round is open; two first passes may not overlap.
    busy = set() if request.disagreements else history.in_open_round
    ids = [item for item in ids if item not in busy]
    if request.from_file or request.disagreements or request.labelled:
        again = (REVISIT,) * request.votes_per_item
        fresh = (PLANNED,) * request.votes_per_item
        return [Need(item, again if item in history.voted else fresh) for item in ids]
    least = study.settings.release.min_votes
    needs = {item: _missing_votes(item, request, history, least) for item in ids}
    begun = [item for item in ids if needs[item] and item in history.begun]
    untouched = [item for item in ids if item not in history.begun]
    order = [*_shuffled(begun, strata, request), *_shuffled(untouched, strata, request)]
    return [Need(item, needs[item]) for item in order]


def _with_label(study: Study, wanted: str) -> set[str]:
    """Return the items whose gold has the label in ``QUESTION=LABEL``."""
    name, _, given = wanted.partition("=")
    question = study.scheme.question(name)
    if (label := question.spelled(given)) is None:
        raise InputError(
            f"{given!r} is no label of {question.name!r}.",
            f"Write --labelled {question.name}=LABEL, with one of {listing(question.labels, 20)}.",
        )
    settled = gold(study).dropna(subset="label")
    rows = settled.loc[settled["question"] == question.name, ["item", "label"]].to_numpy()
    if not (found := {item for item, answer in rows if label in question.chosen(answer)}):
        raise InputError(f"No item's gold has the label {label!r}.", "See `tercet status`.")
    return found


def _settled_without_votes(study: Study, asked: Sequence[str]) -> set[str]:
    """Return the items that have a ruling or imported gold, or that rule out all that is asked."""
    if not asked:
        return {*read_known_labels(study, "imported")["item"], *read_rulings(study)["item"]}
    settled = gold(study)
    settled = settled[settled["question"].isin(asked)]
    closed = settled["status"].isin(["ruling", "imported", NOT_APPLICABLE])
    return set(settled["item"]) - set(settled["item"][~closed])


def _missing_votes(item: str, request: Request, history: History, least: int) -> tuple[str, ...]:
    """Votes beyond those first planned were asked because of what happened, so they are no
    part of the first pass."""
    planned = history.planned.get(item, request.votes_per_item)
    wanted = history.wanted.get(item, planned) if item in history.disputed else planned
    wanted = max(wanted, least) if item in history.short else wanted
    have, first_pass = (len(who.get(item, ())) for who in (history.voters, history.first_pass))
    return tuple(PLANNED if first_pass + n < planned else REOPENED for n in range(wanted - have))


def _strata(items: pd.DataFrame, name: str) -> dict[str, str]:
    """Return each item's source, category or detail of this name. Those with none are a stratum."""
    cells = items.get("details", [""] * len(items))
    details = dict(zip(items.index, map(read_fields, cells), strict=True))
    names = {one for own in details.values() for one in own}
    if found := sorted(one for one in names if name_key(one) == name_key(name)):
        chosen = name if name in found else found[0]
        return {item: own.get(chosen, "") for item, own in details.items()}
    known = [one for one, column in _OF_ORIGINS.items() if items[column].any() or items.empty]
    if name not in known:
        raise InputError(
            f"No item's source gives a {name}, and no item has such a detail.",
            f"Give --stratify one of {listing([*known, *sorted(names)])}, or leave it out.",
        )
    return dict(items[_OF_ORIGINS[name]])


def _shuffled(ids: Sequence[str], stratum_of: Mapping[str, str], request: Request) -> list[str]:
    """Shuffle. With strata, every start of the result holds them in proportion."""
    order = sorted(ids, key=lambda item: lottery(request.seed, "select", item))
    if not stratum_of:
        return order
    strata = defaultdict(list)
    for item in order:
        strata[stratum_of[item]].append(item)
    place = {
        item: (rank + 0.5) / len(members)
        for members in strata.values()
        for rank, item in enumerate(members)
    }
    return sorted(order, key=place.__getitem__)
