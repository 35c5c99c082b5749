"""Erases a person from a study and from all that it has made, apart from finished releases."""

import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import pandas as pd

from tercet.agreement.measure import measure_agreement
from tercet.annotation.channels import channel_of
from tercet.annotation.channels.label_studio.client import forget_passwords
from tercet.annotation.round_commands import update_open_rounds
from tercet.annotation.rounds.channel import Returned
from tercet.annotation.rounds.closing import COMMENTS_FILE, PAY_FILE
from tercet.annotation.rounds.delivery import rounds_lock
from tercet.annotation.rounds.intake import take_in
from tercet.annotation.rounds.own_files import amend_own_table
from tercet.core.errors import CheckFailed, InputError, counted, listing
from tercet.core.files import rewriting
from tercet.core.submissions import EMPTY
from tercet.core.text import person_key
from tercet.core.toml import read_prose
from tercet.formats.outputs import HTML_REPORT
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.tables import read_table
from tercet.release.contents.erased import releases_with_votes
from tercet.release.existing import only_release, partial_folder
from tercet.study.backup import erase_from_backups
from tercet.study.folder import OWN_FILES, Study, open_study
from tercet.study.forgetting import MASK, Effect, Mentions, erase_forgotten, record_forgetting
from tercet.study.records.annotators import (
    find_annotator,
    forgotten_among,
    names_by_key,
    pseudonyms,
    read_annotators,
    stand_ins,
)
from tercet.study.records.items import read_texts
from tercet.study.records.quotations import WithdrawnTexts
from tercet.study.records.rounds import (
    read_assignments,
    read_document,
    read_members,
    read_rounds,
    round_folder,
)
from tercet.study.records.rulings import read_rulings
from tercet.study.records.submissions import count_comments, study_votes
from tercet.workflows.agree import agree, save_report
from tercet.workflows.withdraw_files import Traces, files_under


@dataclass(frozen=True)
class Forgotten:
    """What `forget_annotator` does.

    Attributes:
        names: the person's name and aliases. It is empty if they were forgotten before.
        votes, rulings, comments, attributes: how many of each are erased.
        items: how many items lose a vote.
        agreement: for each question, its headline coefficient, and its first-pass value before
            and after.
        files: the sheets, reports and other files that are deleted or edited.
        releases: the versions that hold the erased votes. A release never changes.
        warnings: what it cannot reach.
    """

    names: list[str]
    votes: int
    items: int
    rulings: int
    comments: int
    attributes: int
    agreement: dict[str, tuple[str, float | None, float | None]]
    files: list[Path]
    releases: list[str]
    warnings: list[str]


def forget_annotator(
    study: Study,
    annotator: str,
    *,
    keep_votes: bool = False,
    dry_run: bool = False,
    confirm: Callable[[Forgotten], None] = lambda _: None,
) -> Forgotten:
    """Erase a person for good: their names, votes, rulings, comments and attributes.

    They go from the store, rounds' files, reports and backups, and no file can bring them back.
    Open rounds give their items to others, and the next round takes the rest first. It is safe
    to repeat, and a repeat finishes what a fault left undone.

    Args:
        keep_votes: keep their votes and rulings, under a stand-in such as ``forgotten-3fa91c07de``.
        dry_run: say what would change, and change nothing.
        confirm: called with what will change, before anything does. It may raise to stop.

    Raises:
        CheckFailed: all else is done, but a backup could not be changed.
    """
    with study.store.reading():
        is_repeat = bool(forgotten_among(study, [annotator]))
        name = annotator if is_repeat else find_annotator(study, annotator)
        plan = _plan(study, name, keep_votes)
    if keep_votes:
        refuse_to_lose_work(study, plan.names)
    if dry_run:
        return plan
    confirm(plan)
    with only_release(study), rounds_lock(study):
        with study.store.writing():
            record_forgetting(study, name, Effect(plan.votes, keep_votes, plan.agreement))
            names = erase_forgotten(study)
            if not names and stand_ins(study, [name])[name] != name:
                names = [name]
            # Before the commit: afterwards their other names are no longer known.
            files = erase_from_files(study, names)
        more, warnings = finish_forgetting(study, names, files)
    return replace(plan, files=sorted({*files, *more}), warnings=plan.warnings + warnings)


def refuse_to_lose_work(study: Study, names: Collection[str]) -> None:
    """Stop where the files that go with these people hold answers that the study lacks."""
    for round_ in (one for one in read_rounds(study) if one.kind.is_assigned and names):
        channel = channel_of(round_)
        assignments = {one.uid: one for one in read_assignments(study, round_)}
        files = (channel.files_of(study, round_, person_key(name)) for name in names)
        for path in chain.from_iterable(files):
            returned = channel.read_file(study, path, assignments) or Returned([])
            work = [replace(one, file=path.name) for one in returned.work if one.status != EMPTY]
            with study.store.writing():  # the stop takes it all back
                if work and (new := take_in(study, round_, work, old_files=[path.name]).new):
                    raise InputError(
                        f"This file would be deleted, with {counted(new, 'submission')} that the "
                        "study does not have yet.",
                        "First bring them in with `tercet import`, or delete the file.",
                        path=path,
                    )


def _plan(study: Study, name: str, keep_votes: bool) -> Forgotten:
    person = names_by_key(study)
    name = person.get(person_key(name)) or person.get(stand_ins(study, [name])[name], name)
    keys = sorted(key for key in person if person[key] == name)
    names = [name, *(key for key in keys if key != person_key(name))]
    names = [one for one in names if not forgotten_among(study, [one])]
    votes, rulings = study_votes(study, which="every-round"), read_rulings(study)
    going = (votes["annotator"] == name) & (not keep_votes)
    agreement = {}
    if going.any():
        first = votes["first_pass"]
        before, after = _headlines(study, votes[first]), _headlines(study, votes[first & ~going])
        agreement = {
            q: (key, was, after.get(q, (key, None))[1]) for q, (key, was) in before.items()
        }
    hidden = () if keep_votes else pseudonyms(study, [name, *keys]).values()
    releases = releases_with_votes(study, set(hidden))
    known = read_annotators(study)
    return Forgotten(
        names=names,
        votes=int(going.sum()),
        items=votes["item"][going].nunique(),
        rulings=0 if keep_votes else int((rulings["adjudicator"] == name).sum()),
        comments=count_comments(study, keys),
        attributes=len(known[keys[0]].attributes) if keys else 0,
        agreement=agreement,
        files=[*_files_to_delete(study, names), *_tables_without(study, names)],
        releases=releases,
        warnings=_out_of_reach(study, names, releases),
    )


def _headlines(study: Study, votes: pd.DataFrame) -> dict[str, tuple[str, float | None]]:
    if votes.empty:
        return {}
    columns = ["item", "annotator", "question", "label"]
    measured = measure_agreement(votes[columns], scheme=study.scheme, details=False)
    found = {}
    for name, one in measured.questions.items():
        if one.coefficients:
            key = next(iter(GOLD_COLUMNS[study.scheme.question(name).kind].agreement))
            found[name] = (key, one.coefficients[key].value)
    return found


def _out_of_reach(study: Study, names: Collection[str], releases: list[str]) -> list[str]:
    warnings = []
    if releases:
        warnings.append(
            f"Earlier releases hold their votes, under a pseudonym: {', '.join(releases)}. Make a "
            "new release, then delete those and take down their published copies."
        )
    for round_ in (one for one in read_rounds(study) if one.kind.is_assigned):
        if any(member.account in map(person_key, names) for member in read_members(study, round_)):
            warnings += filter(None, [channel_of(round_).keeps_of_people])
    return list(dict.fromkeys(warnings))


def _traces(names: Collection[str]) -> Traces:
    return Traces((), names, WithdrawnTexts())


def _files_to_delete(study: Study, names: Collection[str]) -> list[Path]:
    """Return the files that went out to these people, and the reports that name them."""
    own = (
        path
        for round_ in read_rounds(study)
        if round_.kind.is_assigned
        for key in set(map(person_key, names))
        for path in channel_of(round_).files_of(study, round_, key)
    )
    reports = filter(_traces(names).are_in, files_under(study.reports))
    return sorted({*own, *filter(HTML_REPORT.recognises, reports)})


def _tables_without(study: Study, names: Collection[str]) -> dict[Path, pd.DataFrame]:
    """Return the pay sheets and lists of comments that mention these people, as they should be."""
    mentions, keys, edited = Mentions(names, study), set(map(person_key, names)), {}
    folders = [round_folder(study, one) for one in read_rounds(study)]
    for path in (folder / name for folder in folders for name in (PAY_FILE, COMMENTS_FILE)):
        with suppress(InputError, KeyError):  # absent, or edited out of shape
            before = read_table(path).frame
            after = before[~before["annotator"].str.lstrip("'").map(person_key).isin(keys)]
            if "comment" in after:
                after = after.assign(comment=after["comment"].map(mentions.from_remark))
            if not after.astype(object).equals(before.astype(object)):
                edited[path] = after
    return edited


def erase_from_files(study: Study, names: Collection[str]) -> list[Path]:
    """Take these people out of the study's files, and return those that changed."""
    shutil.rmtree(partial_folder(study), ignore_errors=True)
    deleted, tables = _files_to_delete(study, names), _tables_without(study, names)
    for path in deleted:
        path.unlink()
    for path, frame in tables.items():
        amend_own_table(frame, path)
    forget_passwords(study, set(map(person_key, names)))
    changed, mentions = [*deleted, *tables], Mentions(names, study)
    # Other people's sheets hold the guidelines. An item's text stays, as it does in the store.
    texts = set(read_texts(study).values())
    for round_ in (one for one in read_rounds(study) if one.kind.is_assigned):
        if MASK in read_document(study, "guidelines", round_.guidelines):
            channel_of(round_).edit_files(
                study, round_, lambda text: text if text in texts else mentions.from_document(text)
            )
    for path in (study.path / name for name in OWN_FILES):
        if (after := mentions.from_own_file(path.name, read_prose(path))) != read_prose(path):
            with rewriting(path) as scratch:
                scratch.write_bytes(after.encode())
            changed.append(path)
    return changed


def finish_forgetting(
    study: Study, names: Collection[str], files: Collection[Path]
) -> tuple[list[Path], list[str]]:
    """Do what must wait for the commit. Returns the backups that changed, and warnings."""
    study = open_study(study.path)
    study.store.scrub()
    backups, faults = erase_from_backups(study)
    updates, warnings = update_open_rounds(study)
    warnings += (warning for one in updates for warning in one.warnings)
    if study.reports / "agreement.html" in files:
        with suppress(InputError):  # no votes are left
            save_report(study, agree(study))
    if faults:
        raise CheckFailed("\n".join(faults), "Then run the command again.")
    # A name such as 7 or Al is in nearly any file.
    if searched := [name for name in names if len(name) > 2 and not name.isdigit()]:
        traces, paths = _traces(searched), files_under(study.path, skipping={study.releases})
        if held := [p.relative_to(study.path) for p in paths if traces.are_in(p)]:
            warnings.append(
                f"The name still stands in {listing(held)}. Edit or delete your own files. In "
                "study.db it can be part of an item, the guidelines, or the name of a source, a "
                "round or another annotator."
            )
    return backups, warnings
