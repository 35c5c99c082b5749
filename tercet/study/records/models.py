"""Models among the annotators: how each is asked, and its answers, which are never votes."""

import json
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from tercet.core.annotators import LABELLED, MODEL_COLUMNS, OUTSIDE, AnnotatorKind
from tercet.core.errors import InputError, listing, suggestion
from tercet.core.model_answers import as_model_answers, unclear_names
from tercet.core.text import digest, person_key
from tercet.study.folder import Study
from tercet.study.records.annotators import find_annotator, read_annotators, register
from tercet.study.records.known_labels import control_items
from tercet.study.records.lineage import span_mover, with_current_items, withdrawn_items
from tercet.study.records.quotations import answer_blanker
from tercet.study.records.submissions import read_submissions
from tercet.study.store import now

_REMOVED = "removed"  # a setup that no answer has
ANSWER_COLUMNS = [*MODEL_COLUMNS, "trained_on", "model_id", "prompt", "settings"]


@dataclass(frozen=True)
class Setup:
    """All that decides a model's answers. Those that came in a file have the empty setup.

    Attributes:
        prompt: the prompt's version.
        settings: a JSON object.
    """

    model_id: str = ""
    prompt: str = ""
    settings: str = "{}"

    @property
    def key(self) -> str:
        parts = json.dumps([self.model_id, self.prompt, self.settings])
        return digest(parts, 12) if self.model_id else ""


class StoredModel(NamedTuple):
    """`source` says how to ask it, and is empty if it cannot be asked. `setup` is in force."""

    name: str
    source: dict[str, Any]
    setup: str


class Answer(NamedTuple):
    item: str
    question: str
    label: str | None
    status: str
    trained_on: bool = False


def read_models(study: Study) -> dict[str, StoredModel]:
    """Return the annotators that are models, by name."""
    with study.store.reading() as db:
        names = {one.name for one in read_annotators(study).values() if one.kind == "model"}
        held = {key: rest for key, *rest in db.execute("SELECT * FROM models")}
    found = ((name, *held.get(person_key(name), ("{}", ""))) for name in sorted(names))
    return {name: StoredModel(name, json.loads(source), setup) for name, source, setup in found}


def find_model(study: Study, name: str) -> StoredModel:
    models = read_models(study)
    known = read_annotators(study).get(person_key(name))
    if known is None or known.name not in models:
        raise InputError(
            f"The study has no model {name!r}.",
            f"{suggestion(name, models)}It has {listing(models)}."
            if models
            else "Add one with `tercet model add`.",
        )
    return models[known.name]


def register_model(study: Study, name: str) -> StoredModel:
    """Make sure that the study knows a model of this name, and stop if that is a person's."""
    if not name.strip():
        raise InputError("The model's name is blank.", "Give it a short one, such as judge.")
    with study.store.writing() as db:
        known = read_annotators(study).get(person_key(name))
        if known is None:
            key = register(study, [name])[name]
            db.execute("UPDATE annotators SET kind = 'model' WHERE key = ?", (key,))
        elif known.kind != "model":
            raise InputError(
                f"The study has {known.name!r} as a person.",
                "Choose another name. If it is a model, and its answers should not be votes, first "
                f"run `tercet annotator kind {shlex.quote(known.name)} model`.",
            )
        return find_model(study, name)


def save_model(study: Study, model: StoredModel) -> None:
    row = (person_key(model.name), json.dumps(model.source, sort_keys=True), model.setup)
    with study.store.writing() as db:
        db.execute("INSERT OR REPLACE INTO models VALUES (?, ?, ?)", row)


def set_kind(study: Study, annotator: str, kind: AnnotatorKind) -> str:
    """Say that an annotator is a model or a person, and return their name. Nothing is erased."""
    with study.store.writing() as db:
        name = find_annotator(study, annotator)
        keys = [(kind, key) for key, one in read_annotators(study).items() if one.name == name]
        query = "SELECT 1 FROM model_answers WHERE annotator = ? LIMIT 1"
        if kind == "person" and any(db.execute(query, (key,)).fetchone() for _, key in keys):
            raise InputError(
                f"The study has answers by {name!r} as a model's. They cannot become votes, and "
                "would count nowhere.",
                f"Run `tercet model remove {shlex.quote(name)}` and then this command. Then "
                "import their file again.",
            )
        db.executemany(
            "UPDATE annotators SET kind = ?1, kind_is_stated = 1 "
            "WHERE key = ?2 AND NOT (kind = ?1 AND kind_is_stated)",
            keys,
        )
    return name


def names_of_known_kind(study: Study) -> set[str]:
    """Return the keys of the models, and of those said to be people or given work in a round."""
    query = (
        "SELECT key FROM annotators WHERE kind_is_stated OR kind = 'model' "
        "UNION SELECT annotator FROM members"
    )
    with study.store.reading() as db:
        keys, who = {key for (key,) in db.execute(query)}, read_annotators(study)
    names = {who[key].name for key in keys}
    return {key for key, one in who.items() if one.name in names}


def require_known_kinds(study: Study, voters: Iterable[str]) -> None:
    """Stop where votes stand under a name that is plainly a model's."""
    if unclear := unclear_names(voters, names_of_known_kind(study)):
        command = f"tercet annotator kind {shlex.quote(unclear[0])}"
        raise InputError(
            f"The study has votes by {listing(unclear)}, which looks like a model's name. A "
            "model's answers must not count as a person's.",
            f"Run `{command} model`, or else `{command} person`.",
        )


def add_model_answers(
    study: Study, model: str, setup: Setup, answers: Iterable[Answer], *, model_id: str = ""
) -> None:
    """Store answers, in the place of the model's earlier ones to those questions in this setup.

    Args:
        model_id: the id that the server gave, which may be more exact than the one asked for.
    """
    with study.store.writing() as db:
        # An item can be withdrawn while the model is still answering.
        key, gone, blanked = person_key(model), withdrawn_items(study), answer_blanker(study)
        facts = (model_id or setup.model_id, setup.prompt, setup.settings, now())
        db.executemany(
            "INSERT OR REPLACE INTO model_answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (key, setup.key, item, name, label and blanked(name, label), *rest, *facts)
                for item, name, label, *rest in answers
                if item not in gone
            ),
        )


def remove_model(study: Study, name: str) -> int:
    """Erase a model's answers and how it is asked, and return the number of answers in force.

    Those that were imported as a person's votes stay on record, and are no longer read.
    """
    with study.store.writing() as db:
        model = find_model(study, name)
        count = int((model_answers(study)["model"] == model.name).sum())
        keys = [(key,) for key, one in read_annotators(study).items() if one.name == model.name]
        db.executemany("DELETE FROM model_answers WHERE annotator = ?", keys)
        save_model(study, StoredModel(model.name, {}, _REMOVED))
    return count


def model_answers(study: Study, *, setups: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Return the models' answers on the study's items, one for each item, model and question.

    Args:
        setups: for some models, the key of the setup to read in place of the one in force.

    Returns:
        ``item``, ``model``, ``question``, ``label`` and ``status``, which says why a label is
        missing. ``trained_on`` marks the items that a saved run may have learnt from.
        ``model_id``, ``prompt`` (its version) and ``settings`` say how it was asked.
    """
    with study.store.reading():
        models = read_models(study)
        if not models:
            return pd.DataFrame(columns=ANSWER_COLUMNS, dtype=object).astype({"trained_on": bool})
        in_force = {name: one.setup for name, one in models.items()} | dict(setups or {})
        stored = _stored_answers(study, in_force)
        # What was imported as a person's votes, before the annotator was said to be a model.
        imported = as_model_answers(read_submissions(study, kind="model"), study.scheme)
    imported = imported[imported["model"].map(in_force) == ""]
    imported = imported.assign(trained_on=False, model_id="", prompt="", settings="{}")
    answers = pd.concat([imported, stored]).astype({"trained_on": bool})
    key = ["item", "model", "question"]
    return answers.drop_duplicates(key, keep="last").sort_values(key, ignore_index=True)


def _stored_answers(study: Study, in_force: Mapping[str, str]) -> pd.DataFrame:
    rows = study.store.frame("SELECT * FROM model_answers ORDER BY recorded_at")
    rows["model"] = rows["annotator"].map({k: a.name for k, a in read_annotators(study).items()})
    rows = rows[rows["setup"] == rows["model"].map(in_force)]
    # Unlike a vote, an answer does not hold the scheme to its questions and labels.
    questions = {name: study.scheme.find(name) for name in rows["question"].unique()}
    move, carried = span_mover(study), []
    for item, name, label, status in rows[["item", "question", "label", "status"]].to_numpy():
        question = questions[name]
        if question and label is not None:
            label = question.canonical(move(item, name, label) if move else label)
            status = OUTSIDE if label is None else LABELLED
        carried.append((question and question.name, label, status))
    columns = ["question", "label", "status"]
    rows[columns] = pd.DataFrame(carried, rows.index, columns, dtype=object)
    rows = with_current_items(study, rows[rows["question"].notna()])
    return rows.loc[~rows["item"].isin(control_items(study)), ANSWER_COLUMNS].astype(object)
