"""Opening a round."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.annotation.offline.sheets import check_sheet_texts
from tercet.annotation.rounds.delivery import check_way, deliver, rounds_lock
from tercet.annotation.rounds.ledger import CROWD
from tercet.annotation.rounds.pay import estimate
from tercet.annotation.rounds.planning import plan_round
from tercet.annotation.rounds.quality import qualifications
from tercet.annotation.rounds.request import Request
from tercet.annotation.studio.accounts import checked_emails
from tercet.core.errors import InputError, listing
from tercet.core.files import StrPath
from tercet.core.submissions import CONTROL
from tercet.core.text import normalise, person_key
from tercet.study.annotators import names_by_key, read_exclusions
from tercet.study.assignments import (
    Assignment,
    Plan,
    add_assignments,
    add_members,
    read_assignments,
)
from tercet.study.folder import CURATOR_MARK, GUIDELINES_FILE, Study
from tercet.study.items import read_texts
from tercet.study.rounds import Round, RoundKind, add_round, read_rounds


@dataclass(frozen=True)
class OpenedRound:
    """A round that is open, or with `dry_run` one that would be.

    Attributes:
        loads: per person, ``annotator``, ``items``, ``controls``, ``hours``, ``cost`` and
            ``place`` (their link or file). An adaptive round's tie-breaks come on top.
        resumed: the same request had already opened it.
    """

    name: str
    via: str
    items: int
    guidelines: str
    loads: pd.DataFrame
    currency: str
    resumed: bool
    warnings: list[str]


def open_round(
    study: Study,
    *,
    team: Sequence[str] = (),
    items: int | None = None,
    via: str = "label-studio",
    votes_per_item: int | None = None,
    stratify: str | None = None,
    disagreements: str | None = None,
    from_file: StrPath | None = None,
    uncertain: str | None = None,
    likely: str | None = None,
    adaptive: bool = False,
    full_share: float = 0.1,
    qualification: bool = False,
    pass_mark: float | None = None,
    control_share: float | None = None,
    allow_unqualified: bool = False,
    seed: int | None = None,
    name: str | None = None,
    ask: Sequence[str] = (),
    dry_run: bool = False,
) -> OpenedRound:
    """Choose items, assign them, and make each annotator's project or files.

    While the round is open, the same call finishes what an interrupted one began, and
    otherwise changes nothing. Give a `name` to open a second round with the same arguments.

    Args:
        team: e-mail addresses, or any names for sheets. By default the study's team.
        items: how many; by default all that lack votes.
        via: ``label-studio``, ``sheets`` or ``mturk``.
        stratify: ``source`` or ``category``, to keep their proportions in the sample.
        disagreements: take the items on which this round's votes differed.
        from_file: take the items that a table lists, in its order.
        uncertain: rank that table, from `predict`, by doubt about this task.
        likely: rank it by the probability of ``TASK=LABEL``; ``TASK`` alone means yes.
        adaptive: ask for the last votes only where the first ones differ.
        full_share: the random share of an adaptive round's items that get every vote.
        qualification: give everyone the same controls, and judge them by `pass_mark`.
        control_share: hidden controls to add, as a share of each person's load.
        ask: put only these questions. Earlier answers to the others stand.
        allow_unqualified: take people who failed a qualification round.
    """
    defaults = study.settings.rounds
    request = Request(
        team=() if via == "mturk" else checked_team(team or defaults.team, via),
        via=via,
        votes_per_item=defaults.votes_per_item if votes_per_item is None else votes_per_item,
        seed=study.settings.seed if seed is None else seed,
        control_share=defaults.control_share if control_share is None else control_share,
        pass_mark=defaults.pass_mark if pass_mark is None else pass_mark,
        items=items,
        stratify=stratify,
        disagreements=disagreements,
        from_file=None if from_file is None else str(from_file),
        uncertain=uncertain,
        likely=likely,
        adaptive=adaptive,
        full_share=full_share,
        qualification=qualification,
        name=name,
        ask=_asked(study, ask),
    )
    request.check()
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
            warnings += vet_team(study, request.team, qualification or allow_unqualified)
            with study.store.reading():
                plans = new_plans = plan_round(study, request, warnings)
            name = free_name(study, name, "r")
            if not dry_run:
                kind: RoundKind = "qualification" if qualification else "labelling"
                members = request.team or (CROWD,)
                round_ = record_round(study, name, kind, via, request.as_json(), members, new_plans)
        else:
            name, plans = round_.name, read_assignments(study, round_)
        places: Mapping[str, str] = {}
        if round_ and not dry_run:
            delivery = deliver(study, round_, rebuild=True)
            places, warnings = delivery.places, warnings + delivery.warnings
    loads = estimate(study, request, plans)
    return OpenedRound(
        name=name,
        via=via,
        items=len({plan.item for plan in plans if qualification or plan.reason != CONTROL}),
        guidelines=round_.guidelines if round_ else study.guidelines_version,
        loads=loads.assign(place=[places.get(account, "") for account in loads["annotator"]]),
        currency=defaults.currency,
        resumed=resumed,
        warnings=warnings,
    )


def _asked(study: Study, names: Sequence[str]) -> tuple[str, ...]:
    wanted = [
        study.scheme.question(name) for name in ([names] if isinstance(names, str) else names)
    ]
    return tuple(one.name for one in study.scheme.questions if one in wanted)


def checked_team(team: Sequence[str], via: str) -> tuple[str, ...]:
    names = [team] if isinstance(team, str) else team
    if via == "label-studio":
        return tuple(checked_emails(names))
    return tuple({person_key(name): normalise(name) for name in names if name.strip()}.values())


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
    via: str,
    settings: Mapping[str, object],
    members: Sequence[str],
    plans: Sequence[Plan],
) -> Round:
    check_way(study, via)
    if via == "sheets":
        check_sheet_texts(read_texts(study, {plan.item for plan in plans}), study.guidelines)
    with study.store.writing():
        round_ = add_round(study, name, kind, via, settings)
        add_members(study, round_, members)
        add_assignments(study, round_, plans)
    return round_
