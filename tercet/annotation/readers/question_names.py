"""Gives each question one name over all files: the scheme's, where there is a scheme."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tercet.annotation.readers.part import Part, Request
from tercet.annotation.readers.wide_names import ONLY_QUESTION
from tercet.core.errors import listing, suggestion
from tercet.core.text import name_key

if TYPE_CHECKING:
    from tercet.core.scheme import Scheme


def name_questions(parts: Sequence[Part], request: Request) -> None:
    """Rename the columns of each part's answers, and drop those that a scheme does not ask."""
    spellings: dict[str, str] = {}
    for part in parts:
        new = _given_name(part, request) or {name: name for name in part.answers}
        if request.scheme:
            new = _in_scheme(part, new, request.scheme, explicit=bool(request.columns.labels))
        elif len(set(map(name_key, new.values()))) == len(new):
            new = {old: spellings.setdefault(name_key(name), name) for old, name in new.items()}
        part.reading += [
            f"{old!r} is the question {name!r}"
            for old, name in new.items()
            if name_key(old) != name_key(name)
        ]
        part.answers = part.answers[list(new)].rename(columns=new)
        part.kinds = {new[old]: kind for old, kind in part.kinds.items() if old in new}


def _given_name(part: Part, request: Request) -> dict[str, str]:
    name, found = request.columns.question, list(part.answers)
    if not name or not found:
        return {}
    if request.scheme:
        name = request.scheme.question(name).name
    if len(found) == 1:
        return {found[0]: name}
    if ONLY_QUESTION in found and name not in found:
        return {old: name if old == ONLY_QUESTION else old for old in found}
    raise part.error(
        f"--question names a file's only question, and this has {listing(found)}.",
        "Pick one with --label COL or --annotators COL,COL, or leave --question out.",
    )


def _in_scheme(
    part: Part, names: dict[str, str], scheme: Scheme, *, explicit: bool
) -> dict[str, str]:
    asked = [question.name for question in scheme.questions]
    matched: dict[str, str] = {}
    for old, name in names.items():
        spellings = (
            name,
            part.short_names.get(old, name),
            name_key(name).removeprefix("label"),
            name_key(name).removesuffix("label"),
        )
        question = next(filter(None, map(scheme.find, spellings)), None)
        if question and question in scheme.questions:
            if question.name in matched.values():
                cause = f"Two columns hold the question {question.name!r}, one of them {old!r}."
                raise part.error(cause, "Pick one with --label COL.")
            matched[old] = question.name
    if len(names) == len(asked) == 1:
        return dict.fromkeys(names, asked[0])
    others = [old for old in names if old not in matched]
    if others and (explicit or not matched or ONLY_QUESTION in others):
        other = ONLY_QUESTION if ONLY_QUESTION in others else others[0]
        raise part.error(
            f"The scheme {scheme.name!r} has no question {other!r}.",
            f"{suggestion(other, asked)}Its questions are {listing(asked)}. Say which one this is "
            "with --question NAME, or add the name to that question's `columns` in the scheme.",
        )
    if others and (lacking := [name for name in asked if name not in matched.values()]):
        raise part.error(
            f"The scheme {scheme.name!r} has no question {listing(others)}, and no column holds "
            f"its {listing(lacking)}.",
            f'If it is the same question, add `columns = ["{others[0]}"]` to that one in the '
            "scheme. To leave these answers out, name the others with --label COL.",
        )
    if others:
        part.warnings.append(
            f"The answers under {listing(others)} are left out, as the scheme has no such "
            "question. To keep them, add the name to a question's `columns` in the scheme."
        )
    return matched
