"""Reads from a study's records how its data was made, as the numbers of a `Protocol`."""

from dataclasses import asdict

import pandas as pd

from tercet.agreement.aggregation import aggregate_votes
from tercet.annotation.channels import channel_of
from tercet.annotation.rounds.closing import work_done
from tercet.annotation.rounds.follow_up import vacancies
from tercet.annotation.rounds.ledger import Ledger, compared_questions, read_ledger
from tercet.annotation.rounds.quality import control_scores, qualifications
from tercet.core.annotators import is_anonymous
from tercet.core.submissions import (
    CONTROL,
    REJECTED,
    RETRACTED,
    REVISIT,
    SECOND_LOOK,
    SKIPPED,
    TIE_BREAK,
)
from tercet.core.votes import why_no_vote
from tercet.formats.release.protocol import (
    Collected,
    Controls,
    Crowd,
    Forgetting,
    Protocol,
    Qualification,
    Revisits,
    RoundPlan,
    Rulings,
)
from tercet.release.contents.added_labels import added_labels
from tercet.release.contents.records import Records, counting, public_source
from tercet.study.folder import Study
from tercet.study.forgetting import read_effects
from tercet.study.records.annotators import pseudonyms
from tercet.study.records.collections import read_collections
from tercet.study.records.deliveries import read_pay_rates
from tercet.study.records.lineage import votes_moved_to, withdrawn_items
from tercet.study.records.participants import (
    call_of,
    median_minutes,
    read_participants,
    with_void_work,
)
from tercet.study.records.rounds import Round, read_rounds
from tercet.study.records.submissions import read_submissions

# The settings by which a round takes other items than a random sample, the most telling first.
_CHOICES = ("labelled", "disagreements", "uncertain", "likely", "from_file", "stratify")


def read_protocol(study: Study, version: str, records: Records, rows: pd.DataFrame) -> Protocol:
    """Votes and rulings are counted on the released `rows`, and checks on people throughout."""
    released = rows.index
    rounds, submissions = read_rounds(study), read_submissions(study)
    votes = records.votes[records.votes["item"].isin(released)]
    voters = counting(votes).groupby("item", observed=True)["annotator"].nunique()
    fates = why_no_vote(submissions, study.scheme)
    work = pd.MultiIndex.from_frame(submissions.records[["item", "annotator"]])
    taken_back = work.isin(work[fates.isin([RETRACTED, REJECTED])])
    sizes, is_replaced = submissions.answers.notna().sum(axis=1), fates == "replaced"

    def voided(fate: str) -> int:
        """Count the votes in each person's last answers that this fate ended."""
        ended = (is_replaced | (fates == REJECTED)) & work.isin(work[fates == fate])
        return int(sizes[ended][~work[ended].duplicated(keep="last")].sum())

    corrected = records.corrections["replaces"]
    is_excluded = records.votes["excluded"]
    excluded, others = records.votes[is_excluded], records.votes["annotator"][~is_excluded]
    return Protocol(
        collections=_collections(study, records),
        rounds=[
            _plan(study, one, records, submissions.records)
            for one in rounds
            if one.kind.labels_items
        ],
        items_by_votes=voters.value_counts().sort_index().to_dict(),
        controls=_controls(study, rounds),
        qualification=_qualification(study, rounds, counting(votes)),
        excluded_votes=len(excluded),
        excluded_later=int((~excluded["first_pass"]).sum()),
        excluded_in_part=len(set(excluded["annotator"].unique()) & set(others.unique())),
        counted_votes=sum(
            n for name, n in records.votes["annotator"].value_counts().items() if is_anonymous(name)
        ),
        skipped=int((fates == SKIPPED).sum()),
        rejected=voided(REJECTED),
        retracted=voided(RETRACTED),
        replaced=int(sizes[is_replaced & ~taken_back].sum()),
        revisits=_revisits(votes, compared_questions(study.scheme)),
        corrected_texts=len(corrected),
        corrected_keeping_votes=int(corrected.isin(list(votes_moved_to(study))).sum()),
        withdrawn=len(withdrawn_items(study)),
        rulings=_rulings(study, records.rulings[records.rulings["item"].isin(released)], votes),
        added_labels=added_labels(study, version, records, rows),
        forgettings=[Forgetting(**asdict(one)) for one in read_effects(study)],
    )


def _collections(study: Study, records: Records) -> list[Collected]:
    masker = records.masker
    return [
        Collected(
            source=public_source(one.source, masker),
            filters={key: masker.prose(words, "filters") for key, words in one.filters.items()},
            read=one.read,
            dropped={reason: n for reason, n in one.dropped.items() if n},
            kept=one.kept,
        )
        for one in read_collections(study)
    ]


def _plan(study: Study, round_: Round, records: Records, work: pd.DataFrame) -> RoundPlan:
    settings, name = round_.settings, records.masker.name(round_.name, "rounds' names")
    own = records.votes[records.votes["round"] == name]
    work = work[work["round"] == round_.name].drop_duplicates(["item", "annotator"], keep="last")
    seconds, ledger = work["seconds"].median(), read_ledger(study, round_)
    loads = work_done(ledger)["annotator"].value_counts()
    tie_breaks = set(own["item"][own["reason"] == TIE_BREAK])
    moved, voted_on = votes_moved_to(study), set(own["item"].unique())
    return RoundPlan(
        pay=read_pay_rates(study).get(round_.id) if channel_of(round_).knows_team else None,
        seconds=seconds if seconds > 0 else None,
        most_items=int(max(loads, default=0)),
        name=name,
        is_open=round_.is_open,
        votes_per_item=settings["votes_per_item"],
        adaptive=settings["adaptive"],
        full_share=settings["full_share"],
        tie_breaks=len(tie_breaks),
        differed=len(tie_breaks | {moved.get(item, item) for item in _needed_tie_break(ledger)}),
        begun=len(ledger.completes & voted_on),
        asked=list(settings.get("ask") or ()),
        chosen_by=next((way for way in _CHOICES if settings.get(way)), ""),
        blind=channel_of(round_).was_blind(round_),
        crowd=_crowd(study, round_) if round_.is_open_call else None,
    )


def _needed_tie_break(ledger: Ledger) -> set[str]:
    """An assignment shows that the first votes differed, even once one of them is erased."""
    assigned = {one.item for one in ledger.assignments if one.reason == TIE_BREAK}
    waiting = {one.item for one in vacancies(ledger) if one.reason == TIE_BREAK}
    return (assigned | waiting) - ledger.retired


def _crowd(study: Study, round_: Round) -> Crowd:
    call, people = call_of(round_), list(read_participants(study, round_).values())
    failed = [one for one in people if one.ending == "failed the test"]
    return Crowd(
        platform=round_.via.title(),
        consented=len(people),
        test=len(call.test),
        pass_mark=round_.settings["pass_mark"],
        failed=len(failed),
        void=sum(one not in failed for one in with_void_work(study, round_)),
        reward=call.reward,
        rate=call.rate,
        currency=call.currency,
        minutes=median_minutes(people),
    )


def _controls(study: Study, rounds: list[Round]) -> Controls:
    handed_in = read_submissions(study, controls=True).records
    items, answers, right = set(), 0, 0.0
    for one in rounds:
        if one.kind.labels_items and (handed_in["round"] == one.name).any():
            ledger = read_ledger(study, one)
            scores = control_scores(study, ledger)
            assigned = (entry.assignment for entry in ledger.entries)
            items |= {control.item for control in assigned if control.reason == CONTROL}
            answers += int(scores["controls"].sum())
            right += (scores["controls"] * scores["right"]).sum()
    return Controls(items=len(items), answers=answers, right=round(right))


def _qualification(study: Study, rounds: list[Round], votes: pd.DataFrame) -> Qualification | None:
    verdicts = qualifications(study)
    if verdicts is None:
        return None
    passed = pseudonyms(study, [name for name, verdict in verdicts.items() if verdict])
    return Qualification(
        pass_marks=sorted({r.settings["pass_mark"] for r in rounds if r.kind.tests_people}),
        tested=len(verdicts),
        passed=len(passed),
        voting_without=len(set(votes["annotator"].unique()) - set(passed.values())),
    )


def _revisits(votes: pd.DataFrame, compared: list[str]) -> Revisits:
    again = votes[~votes["first"] | votes["reason"].isin([REVISIT, SECOND_LOOK])]
    kept = again[~again["excluded"]]
    first = votes[votes["first"] & votes["item"].isin(kept["item"])]
    first = first[first["question"].isin(compared)]
    both = first.merge(counting(kept), on=["item", "question", "annotator"])
    return Revisits(
        items=kept["item"].nunique(),
        votes=len(kept),
        changed=int((both["label_x"] != both["label_y"]).sum()),
        first_pass=int(kept["first_pass"].sum()),
        excluded=len(again) - len(kept),
    )


def _rulings(study: Study, rulings: pd.DataFrame, votes: pd.DataFrame) -> Rulings:
    # Nobody rules against written answers, of which none has the most votes.
    asked = [one.name for one in study.scheme.questions if not one.behaviour.is_written]
    ruled_on = counting(votes[votes["item"].isin(rulings["item"]) & votes["question"].isin(asked)])
    voted = aggregate_votes(ruled_on, scheme=study.scheme).astype(object)
    both = rulings.merge(voted, on=["item", "question"], suffixes=("", "_voted"))
    tied = both["label_voted"].isna()
    return Rulings(
        rulings=len(rulings),
        items=rulings["item"].nunique(),
        adjudicators=rulings["adjudicator"].nunique(),
        on_ties=int(tied.sum()),
        against_votes=int((~tied & (both["label"] != both["label_voted"])).sum()),
    )
