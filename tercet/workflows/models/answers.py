"""A model's answers as a table of predictions, which ``score`` and ``round open --from`` take."""

import json

import pandas as pd

from tercet.annotation.gold import gold
from tercet.core.annotators import NO_ANSWER
from tercet.core.conditions import VOTED, apply_scheme
from tercet.core.errors import InputError
from tercet.formats.release.kinds import marked_spans
from tercet.study.folder import Study
from tercet.study.records.items import read_items
from tercet.study.records.models import find_model, model_answers


def model_predictions(study: Study, name: str, *, disagreeing: bool = False) -> pd.DataFrame:
    """Return ``id``, ``text``, any ``context``, and the model's label for each question and rule.

    Where the model gave no label, or its own answers ruled the question out, the cell is
    ``(no answer)``. Spans are a JSON list.

    Args:
        disagreeing: keep only the items on which a choice of the model's differs from gold.
    """
    with study.store.reading():
        model, answers, items = find_model(study, name), model_answers(study), read_items(study)
        settled = gold(study) if disagreeing else None
    answers = answers[answers["model"] == model.name]
    if answers.empty:
        raise InputError(f"{model.name} has answered nothing.", "Run `tercet model label` first.")
    given = answers.loc[answers["label"].notna(), ["item", "question", "label"]]
    said = apply_scheme(given.assign(status=VOTED[0]), study.scheme)
    items = items[items["id"].isin(answers["item"])]
    if settled is not None:
        choices = [one.name for one in study.scheme.questions if one.behaviour.is_choice]
        both = given[given["question"].isin(choices)].merge(
            settled[settled["label"].notna()].astype(object), on=["item", "question"]
        )
        items = items[items["id"].isin(both["item"][both["label_x"] != both["label_y"]])]

    table = items.filter(["id", "text", "context"]).reset_index(drop=True)
    asked = set(answers["question"])
    for target in study.scheme.targets:
        if asked.isdisjoint([target.name, *getattr(target, "questions", ())]):
            continue
        rows = said[said["question"] == target.name].set_index("item").reindex(table["id"])
        cells = zip(rows["label"], table["text"], strict=True)
        table[target.name] = [_cell(*cell, target.behaviour.marks_text) for cell in cells]
    return table


def _cell(label: object, text: str, marks_text: bool) -> str:
    if not isinstance(label, str):
        return NO_ANSWER
    return json.dumps(marked_spans(label, text), ensure_ascii=False) if marks_text else label
