"""The figures as plain dictionaries and lists, ready for JSON."""

import dataclasses
import math
from typing import Any

import pandas as pd

from tercet.agreement.estimates import Estimate
from tercet.agreement.results import Agreement, Dispute, QuestionAgreement


def rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a frame's rows, with None for what is missing."""
    columns = [
        frame[name].astype(object).where(frame[name].notna(), None).tolist() for name in frame
    ]
    names = list(frame)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _question(question: QuestionAgreement) -> dict[str, Any]:
    """Nest each annotator's confusion in their own row, which keeps a crowd's JSON small."""
    fields = dict(vars(question))
    del fields["further_ties"]
    habits = fields.pop("annotator_confusion")
    data: dict[str, Any] = _plain(fields)
    if data["by_annotator"]:
        confusion = {
            row["annotator"]: row.setdefault("confusion", {}) for row in data["by_annotator"]
        }
        judged = habits[habits["others"].notna()]
        for who, others, label, votes in zip(
            *(judged[name].tolist() for name in judged), strict=True
        ):
            confusion[who].setdefault(others, {})[label] = votes
    return data


def _plain(value: object) -> Any:
    if isinstance(value, Estimate):
        notes = {"reason": value.reason, "band": value.band}
        figures = {"value": value.value, "ci": value.ci and list(value.ci)}
        return figures | {key: note for key, note in notes.items() if note}
    if isinstance(value, QuestionAgreement):
        return _question(value)
    if isinstance(value, Dispute):
        return dict(vars(value))
    if dataclasses.is_dataclass(value):
        names = [f.name for f in dataclasses.fields(value) if not f.metadata.get("page_only")]
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, pd.DataFrame):
        return rows_of(value)
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def as_data(agreement: Agreement) -> dict[str, Any]:
    """Return what ``tercet agree --json`` prints."""
    data: dict[str, Any] = _plain(agreement)
    return data
