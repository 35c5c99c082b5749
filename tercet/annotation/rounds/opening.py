"""Opening a round."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from tercet.annotation.rounds.channel import Channel
from tercet.annotation.rounds.closing import estimate
from tercet.annotation.rounds.delivery import deliver, located_places, rounds_lock
from tercet.annotation.rounds.forecast import Forecast, forecast
from tercet.annotation.rounds.planning import plan_round
from tercet.annotation.rounds.quality import qualifications
from tercet.annotation.rounds.request import Request
from tercet.core.errors import InputError, listing
from tercet.core.items import Item
from tercet.core.spans import LONGEST_MARKED_TEXT
from tercet.core.submissions import CONTROL
from tercet.core.text import person_key
from tercet.study.folder import CURATOR_MARK, GUIDELINES_FILE, Study
from tercet.study.records.annotators import names_by_key, read_exclusions
from tercet.study.records.items import read_whole_items
from tercet.study.records.participants import Call, call_of
from tercet.study.records.rounds import (
    LABELLING,
    QUALIFICATION,
    Assignment,
    Plan,
    Round,
    RoundKind,
    add_assignments,
    add_members,
    add_round,
    mark_left,
    read_assignments,
    read_rounds,
)


@dataclass(frozen=True)
class OpenedRound:
    """A round that is open, or with `dry_run` one that would be.

    Attributes:
        loads: per person, ``annotator``, ``items``, ``controls``, ``hours``, ``cost`` and
            ``place`` (their link or file). An adaptive round's tie-breaks come on top.
        links: each person's link or file, by their name.
        resumed: the same request had already opened it.
        forecast: in a dry run, how sure its κ will be, and its cost with tie-breaks.
    """

    name: str
    via: str
    items: int
    guidelines: str
    loads: pd.DataFrame
    links: dict[str, str]
    currency: str
    resumed: bool
    warnings: list[str]
    forecast: Forecast | None = None


def open_requested(
    study: Study,
    request: Request,
    channel: Channel,
    *,
    allow_unqualified: bool,
    allow_peeking: bool,
    dry_run: bool,
) -> OpenedRound:
    """Open a round, or finish opening the one that the same request began."""
    name, qualification = request.name, request.qualification
    warnings: list[str] = []
    if CURATOR_MARK in study.guidelines:
        warnings.append(
            f"{GUIDELINES_FILE} still has a place marked “{CURATOR_MARK} …]”. Annotators see it."
        )
    with rounds_lock(study):
        same = (r for r in read_rounds(study) if r.is_open and request.opened(r.settings))
        round_ = next(same, None)
        resumed = round_ is not None
        plans: Sequence[Plan | Assignment]
        if round_ is None:
            untested = qualification or allow_unqualified or not channel.knows_team
            warnings += vet_team(study, request.team, untested)
            with study.store.reading():
                planned = request if channel.knows_team else replace(request, control_share=0)
                plans = new_plans = plan_round(study, planned, warnings)
                call = channel.make_call(study, request, new_plans)
            name = free_name(study, name, "r")
            if not dry_run:
                kind, settings = QUALIFICATION if qualification else LABELLING, request.as_json()
                settings["blind"] = _require_blind(study, channel, allow_peeking)
                settings |= {"call": call.model_dump()} if call else {}
                round_ = record_round(study, name, kind, channel, settings, request.team, new_plans)
        else:
            name, plans = round_.name, read_assignments(study, round_)
            call = call_of(round_) if round_.is_open_call else None
        places: Mapping[str, str] = {}
        if round_ and not dry_run:
            warnings += deliver(study, round_, channel, rebuild=True)
            places = located_places(study, round_, channel)
    loads, names = _offered(call) if call else estimate(study, plans), names_by_key(study)
    return OpenedRound(
        name=name,
        via=channel.name,
        items=len({plan.item for plan in plans if qualification or plan.reason != CONTROL}),
        guidelines=round_.guidelines if round_ else study.guidelines_version,
        loads=loads.assign(place=[places.get(account, "") for account in loads["annotator"]]),
        links={names[account]: place for account, place in places.items()},
        currency=study.settings.rounds.currency,
        resumed=resumed,
        warnings=warnings,
        forecast=forecast(study, request, plans, loads) if dry_run and not resumed else None,
    )


def _offered(call: Call) -> pd.DataFrame:
    row = {
        "annotator": f"{call.places:,} places at {call.reward:.2f}",
        "items": call.places * call.batch,
        "controls": call.places * call.controls,
        "hours": call.places * call.minutes / 60,
        "cost": round(call.places * call.reward, 2),
    }
    return pd.DataFrame([row])


def _require_blind(study: Study, channel: Channel, allow_peeking: bool) -> bool:
    if not (is_blind := channel.is_blind(study)) and not allow_peeking:
        raise InputError(
            "On this server, annotators can read and change each other's answers, so their votes "
            "may not be independent.",
            "Use a server from `tercet studio start` (stop it first, if it runs), or --via web. "
            "Or accept it with --allow-peeking, which a release's card then states.",
        )
    return is_blind


def vet_team(study: Study, team: Sequence[str], allow_unqualified: bool) -> list[str]:
    """Refuse excluded people and those who failed to qualify. Warn of those never tested."""
    names = names_by_key(study)
    people = [names.get(person_key(name), name) for name in team]
    if excluded := sorted(set(people) & read_exclusions(study).keys()):
        raise InputError(
            f"The team holds excluded annotators: {listing(excluded)}.",
            "Leave them out, or undo that with `tercet annotator include NAME`.",
        )
    verdicts = None if allow_unqualified else qualifications(study)
    if verdicts is None:
        return []
    if failed := [person for person in people if verdicts.get(person) is False]:
        raise InputError(
            f"These people did not pass the qualification round: {listing(failed)}.",
            "Leave them out, test them again, or pass --allow-unqualified.",
        )
    untested = [person for person in people if person not in verdicts]
    return (
        [f"These people have not finished a qualification round: {listing(untested)}."]
        if untested
        else []
    )


def free_name(study: Study, wanted: str | None, prefix: str) -> str:
    taken = {one.name.lower() for one in read_rounds(study)}
    if wanted and wanted.lower() in {*taken, "imported"}:
        raise InputError(f"There is already a round {wanted!r}.", "Choose another --name.")
    return wanted or next(n for i in itertools.count(1) if (n := f"{prefix}{i}") not in taken)


def record_round(
    study: Study,
    name: str,
    kind: RoundKind,
    channel: Channel,
    settings: Mapping[str, Any],
    members: Sequence[str],
    plans: Sequence[Plan],
) -> Round:
    asked = settings.get("ask") or [question.name for question in study.scheme.questions]
    for question in map(study.scheme.question, asked):
        if question.kind not in channel.kinds:
            raise InputError(
                f"{question.name!r} is a question of the kind {question.kind}, which cannot be "
                f"asked via {channel.name}.",
                "Use another --via, or name the other questions with --ask.",
            )
    items = read_whole_items(study, {plan.item for plan in plans})
    if any(study.scheme.question(name).behaviour.marks_text for name in asked):
        _refuse_long_texts(items)
    channel.check(study, items)
    with study.store.writing():
        round_ = add_round(study, name, kind, channel.name, settings)
        add_members(study, round_, members)
        add_assignments(study, round_, plans)
        for account in round_.placeholders:
            mark_left(study, round_, account)
    return round_


def _refuse_long_texts(items: Mapping[str, Item]) -> None:
    for key, item in items.items():
        if len(item.text) > LONGEST_MARKED_TEXT:
            raise InputError(
                f"Item {key} has {len(item.text):,} characters, and a text whose words are to be "
                f"marked can have at most {LONGEST_MARKED_TEXT:,}.",
                f"Shorten it with `tercet correct {key} TEXT`, or choose the items with --from.",
            )
