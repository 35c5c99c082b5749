"""How far a round has come."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from tercet.agreement.measure import measure_agreement
from tercet.annotation.rounds.channel import Channel
from tercet.annotation.rounds.delivery import located_places
from tercet.annotation.rounds.follow_up import unfilled_items, votes_on_offer, votes_saved
from tercet.annotation.rounds.ledger import Ledger, read_ledger
from tercet.annotation.rounds.quality import control_scores, flags, verdicts
from tercet.core.conditions import asked_rows
from tercet.core.submissions import ANSWERED, PLANNED, REVISIT, SKIPPED
from tercet.core.votes import count_non_votes, count_votes
from tercet.study.folder import Study
from tercet.study.records.items import read_items
from tercet.study.records.rounds import Round, questions_asked

# A question is shown with the first of these that it has. Written answers have neither.
_HEADLINES = ("fleiss_kappa", "krippendorff_alpha")

_PERSON = ["annotator", "state", "answered", "skipped", "owed", "seconds", "hours_left"]
_PERSON += ["controls", "controls_right", "place"]


@dataclass(frozen=True)
class RoundStatus:
    """A round as of its last pull or import.

    Attributes:
        annotators: per person, ``annotator``, ``state``, ``answered``, ``skipped``, ``owed``,
            ``seconds`` (the median an item), ``hours_left``, ``controls``, ``controls_right``
            (a share) and ``place`` (their link or file).
        non_votes: what was handed in and is no vote, by reason.
        incomplete: submissions that leave an asked question unanswered. Their answers count.
        agreement: per question, ``question``, ``items``, ``fleiss_kappa``, ``low`` and ``high``,
            from this round's unconditional votes. Spans have ``krippendorff_alpha`` instead.
        second_look: the round revisits items, so its agreement is no headline figure.
        unfilled: items that stay short of votes, as nobody is left to give them.
        votes_saved: votes that an adaptive round does not need.
        flags: signs of careless work.
        flagged: the people whom they concern.
        notes: what the channel has to add, such as a crowd's time and hourly pay.
    """

    name: str
    kind: str
    via: str
    is_open: bool
    guidelines: str
    items: int
    owed: int
    annotators: pd.DataFrame
    non_votes: dict[str, int]
    incomplete: int
    comments: int
    agreement: pd.DataFrame
    second_look: bool
    unfilled: list[str]
    votes_saved: int
    flags: list[str]
    flagged: list[str]
    notes: list[str]


def describe_round(study: Study, round_: Round, channel: Channel | None) -> RoundStatus:
    """Without the `channel`, people's links and files are left out."""
    with study.store.reading():
        ledger = read_ledger(study, round_)
        is_ruling = round_.kind.gives_rulings
        reasons = {entry.assignment.reason for entry in ledger.entries}
        second_look = REVISIT in reasons and PLANNED not in reasons
        places = located_places(study, round_, channel) if channel else {}
        signs = flags(study, ledger)
        return RoundStatus(
            name=round_.name,
            kind=round_.kind.name,
            via=round_.via,
            is_open=round_.is_open,
            guidelines=round_.guidelines,
            items=len(ledger.by_item) or len({entry.assignment.item for entry in ledger.entries}),
            owed=sum(entry.state == "owed" for entry in ledger.entries) + votes_on_offer(ledger),
            annotators=_annotators(study, ledger, places),
            non_votes=count_non_votes(ledger.submissions, None if is_ruling else study.scheme),
            incomplete=0 if is_ruling else _incomplete(study, ledger),
            comments=int((ledger.standing.records["comment"] != "").sum()),
            agreement=_agreement(study, ledger, REVISIT if second_look else PLANNED),
            second_look=second_look,
            unfilled=unfilled_items(ledger),
            votes_saved=votes_saved(ledger),
            flags=[f"{one.annotator} {one.sign}" for one in signs],
            flagged=sorted({one.annotator for one in signs}),
            notes=channel.summary(study, ledger) if channel else [],
        )


def _annotators(study: Study, ledger: Ledger, places: dict[str, str]) -> pd.DataFrame:
    records = ledger.standing.records
    handed_in = Counter(records.groupby(["annotator", "status"], observed=True).size().to_dict())
    pace = records[records["status"] == ANSWERED].groupby("annotator", observed=True)["seconds"]
    seconds, scores = pace.median().dropna().to_dict(), control_scores(study, ledger)
    passed = verdicts(study, ledger) if ledger.round.kind.tests_people else {}
    members = {member.annotator: member for member in ledger.members}
    rows = []
    for name in sorted({*members, *(name for name, _ in handed_in)}):
        member = members.get(name)
        owed = len(ledger.owed(member.account)) if member else 0
        if name in (ledger.round.crowd, *ledger.round.placeholders) and not owed:
            continue
        states = {
            "excluded": name in ledger.excluded,
            "left": bool(member and member.has_left),
            "passed" if passed.get(name) else "failed": name in passed,
            "working": bool(owed),
            "done": True,
        }
        rows.append(
            {
                "annotator": name,
                "state": next(state for state, holds in states.items() if holds),
                "answered": handed_in[name, ANSWERED],
                "skipped": handed_in[name, SKIPPED],
                "owed": owed,
                "seconds": seconds.get(name),
                "hours_left": owed
                * seconds.get(name, study.settings.rounds.seconds_per_item)
                / 3600,
                "controls": int(scores["controls"].get(name, 0)),
                "controls_right": scores["right"].get(name),
                "place": places.get(member.account, "") if member else "",
            }
        )
    return pd.DataFrame(rows, columns=_PERSON)


def _incomplete(study: Study, ledger: Ledger) -> int:
    answers = ledger.standing.answers[ledger.standing.records["status"] == ANSWERED]
    lacking = pd.Series(False, index=answers.index)
    for question in questions_asked(study, ledger.round):
        lacking |= answers[question.name].isna() & asked_rows(study.scheme, question, answers)
    return int(lacking.sum())


def _agreement(study: Study, ledger: Ledger, reason: str) -> pd.DataFrame:
    records = ledger.submissions.records
    counts = (records["reason"] == reason) & records["item"].isin(list(ledger.by_item))
    rows = []
    if ledger.round.kind.labels_items and counts.any():
        votes = count_votes(ledger.submissions.take(counts), study.scheme, "every-round")
        items = read_items(study, everything=True)[["id", "group"]]
        measured = measure_agreement(votes, scheme=study.scheme, items=items, details=False)
        for name, question in measured.questions.items():
            for key in [key for key in _HEADLINES if key in question.coefficients][:1]:
                figure = question.coefficients[key]
                interval = dict(zip(("low", "high"), figure.ci or (None, None), strict=True))
                rows.append(
                    {"question": name, "items": question.items, key: figure.value} | interval
                )
    shown = [key for key in _HEADLINES if key == _HEADLINES[0] or any(key in row for row in rows)]
    return pd.DataFrame(rows, columns=["question", "items", *shown, "low", "high"])
