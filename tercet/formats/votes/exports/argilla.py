"""Argilla's records, with every user's responses."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tercet.core.errors import listing
from tercet.core.kinds import encode_choices
from tercet.core.submissions import ANSWERED, DRAFT, SKIPPED
from tercet.formats.tables import Table
from tercet.formats.tables.cells import cell_text
from tercet.formats.votes.exports.answers import (
    Submission,
    as_exported,
    file_votes,
    json_cell,
    labels_in,
    nothing_readable,
    records,
)
from tercet.formats.votes.file_votes import FileVotes, Request

_STATUSES = {"submitted": ANSWERED, "": ANSWERED, "draft": DRAFT, "discarded": SKIPPED}
_COLUMN = re.compile(r"(.+)(\.responses\.users|-suggestion-metadata)")


def read(table: Table, request: Request) -> FileVotes | None:
    """Read records with every user's responses: flattened, or as version 1 wrote them."""
    if {"fields", "responses", "suggestions"} <= set(table.frame):
        raise table.error(
            "This Argilla export does not say which responses are drafts or were discarded.",
            "Export with dataset.records.to_list(flatten=True) and save that as JSON, or with "
            "dataset.records.to_datasets() and save that as Parquet.",
        )
    asked = [match[1] for match in map(_COLUMN.fullmatch, table.frame) if match]
    if not asked:
        return None
    submissions: list[Submission] = []
    ratings: set[str] = set()
    others: dict[str, None] = {}
    for row, record in records(table):
        answers: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        with as_exported(table, row, "Argilla"):
            for question, response in _responses(record, asked):
                value, status = response["value"], response.get("status") or ""
                own = answers[cell_text(response["user_id"]), _STATUSES[status]]
                if isinstance(value, list) and not any(isinstance(one, dict) for one in value):
                    own[question] = encode_choices(labels_in(value))
                elif isinstance(value, list | dict):
                    others[question] = None
                else:
                    own[question] = cell_text(value)
                    ratings |= {question} if isinstance(value, int | float) else set()
        for (user, status), own in answers.items():
            labels = {question: cell for question, cell in own.items() if status == ANSWERED}
            submissions.append(Submission(row, user, labels, status))
    # Nothing marked is an empty list too, so one span anywhere settles what the question is.
    submissions = [
        replace(
            one, answers={name: one.answers[name] for name in one.answers if name not in others}
        )
        for one in submissions
    ]
    if others and not any(one.answers for one in submissions):
        raise nothing_readable(table.path, "Argilla", list(others))
    own_column = re.compile(r".+[.-](responses|suggestion).*|status|_.*")
    votes = file_votes(
        table,
        request,
        "an Argilla export",
        submissions,
        roles={"id": "id" if "id" in table.frame else None},
        own_columns=[*asked, *filter(own_column.fullmatch, table.frame)],
        notes=[
            "only submitted responses are votes",
            *([f"spans and rankings are passed over: {listing(others)}"] if others else []),
        ],
    )
    votes.kinds = dict.fromkeys(ratings, "ordinal")
    return votes


def _responses(
    record: Mapping[str, str], asked: list[str]
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    by_question = {}
    for question in asked:
        if f"{question}.responses" not in record:
            by_question[question] = json_cell(record[question])
            continue
        values, users, statuses = (
            json_cell(record.get(f"{question}.responses{part}", "")) or []
            for part in ("", ".users", ".status")
        )
        by_question[question] = [
            {"value": value, "user_id": user, "status": status}
            for value, user, status in zip(
                values, users, statuses or [""] * len(users), strict=True
            )
        ]
    return ((name, one) for name, responses in by_question.items() for one in responses or ())
