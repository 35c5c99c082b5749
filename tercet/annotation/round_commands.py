"""What a curator does with rounds. Each function finds the round's channel, and passes it on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from tercet.annotation.channels import DEFAULT_CHANNEL, channel_named, channel_of
from tercet.annotation.rounds.closing import ClosedRound, close
from tercet.annotation.rounds.delivery import RoundUpdate, advance, pull, rounds_lock
from tercet.annotation.rounds.ledger import read_ledger
from tercet.annotation.rounds.opening import OpenedRound, open_requested, vet_team
from tercet.annotation.rounds.progress import RoundStatus, describe_round
from tercet.annotation.rounds.request import Request
from tercet.core.errors import InputError, ServiceError, listing
from tercet.core.files import StrPath
from tercet.core.text import person_key
from tercet.formats.tables import reading_as
from tercet.study.folder import Study
from tercet.study.records.annotators import (
    find_annotator,
    names_by_key,
    read_exclusions,
    set_excluded,
)
from tercet.study.records.rounds import (
    Round,
    add_members,
    find_round,
    mark_left,
    read_members,
    read_rounds,
    set_closed,
)
from tercet.study.records.submissions import read_all_submissions, study_votes


def open_round(
    study: Study,
    *,
    team: Sequence[str] = (),
    items: int | None = None,
    via: str = DEFAULT_CHANNEL,
    votes_per_item: int | None = None,
    stratify: str | None = None,
    disagreements: str | None = None,
    labelled: str | None = None,
    from_file: StrPath | None = None,
    uncertain: str | None = None,
    likely: str | None = None,
    adaptive: bool = False,
    full_share: float = 0.1,
    qualification: bool = False,
    pass_mark: float | None = None,
    control_share: float | None = None,
    allow_unqualified: bool = False,
    allow_peeking: bool = False,
    seed: int | None = None,
    name: str | None = None,
    ask: Sequence[str] = (),
    dry_run: bool = False,
    encoding: str | None = None,
    blanks: Sequence[str] = (),
) -> OpenedRound:
    """Choose items, assign them, and make each annotator's project or files.

    While the round is open, the same call finishes what an interrupted one began, and
    otherwise changes nothing. Give a `name` to open a second round with the same arguments.

    Args:
        team: e-mail addresses, or any names for other channels. By default the study's team.
        items: how many; by default all that lack votes.
        via: the channel: ``label-studio``, ``web`` (the page of `serve`), ``prolific`` or
            ``sheets``.
        stratify: ``source``, ``category`` or a detail, to keep its proportions in the sample.
        disagreements: take the items on which this round's votes differed.
        labelled: take the items whose gold has the label in ``QUESTION=LABEL``.
        from_file: take the items that a table lists, in its order.
        uncertain: rank that table, from `predict`, by doubt about this task.
        likely: rank it by the probability of ``TASK=LABEL``; ``TASK`` alone means yes.
        adaptive: ask for the last votes only where the first ones differ.
        full_share: the random share of an adaptive round's items that get every vote.
        qualification: give everyone the same controls, and judge them by `pass_mark`.
        control_share: hidden controls to add, as a share of each person's load.
        ask: put only these questions. Earlier answers to the others stand.
        allow_unqualified: take people who failed a qualification round.
        allow_peeking: accept a Label Studio on which annotators can open each other's projects.
        encoding: that of text files which are not UTF-8 or UTF-16, such as ``cp1252``.
        blanks: values that mean an empty cell, such as ``NA``.
    """
    defaults, channel = study.settings.rounds, channel_named(via)
    votes = defaults.votes_per_item if votes_per_item is None else votes_per_item
    named = channel.checked_team(_listed(team or (defaults.team if channel.knows_team else ())))
    request = Request(
        team=named if channel.knows_team else tuple(f"(vote {n + 1})" for n in range(votes)),
        via=via,
        votes_per_item=votes,
        seed=study.settings.seed if seed is None else seed,
        control_share=defaults.control_share if control_share is None else control_share,
        pass_mark=defaults.pass_mark if pass_mark is None else pass_mark,
        items=items,
        stratify=stratify,
        disagreements=disagreements,
        labelled=labelled,
        from_file=None if from_file is None else str(from_file),
        uncertain=uncertain,
        likely=likely,
        adaptive=adaptive,
        full_share=full_share,
        qualification=qualification,
        name=name,
        ask=_asked(study, _listed(ask)),
    )
    request.check()
    with reading_as(encoding, blanks):
        return open_requested(
            study,
            request,
            channel,
            allow_unqualified=allow_unqualified,
            allow_peeking=allow_peeking,
            dry_run=dry_run,
        )


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _asked(study: Study, names: Sequence[str]) -> tuple[str, ...]:
    wanted = [study.scheme.question(name) for name in names]
    return tuple(one.name for one in study.scheme.questions if one in wanted)


def round_status(study: Study, name: str | None = None) -> list[RoundStatus]:
    """Describe the named round, or else the open ones, or else the last. No server is asked."""
    return [describe_round(study, one, channel_of(one)) for one in _chosen_rounds(study, name)]


def pull_round(study: Study, name: str | None = None, *, full: bool = False) -> list[RoundUpdate]:
    """Fetch new work from the round's server, and reassign what was skipped. Safe at any time.

    Args:
        name: one round; by default every open one.
        full: read every task again, not only those that changed since the last pull.
    """
    with rounds_lock(study):
        rounds = [_require_open(one) for one in _chosen_rounds(study, name) if name or one.is_open]
        updates = [_pull_and_advance(study, one, full=full) for one in rounds]
    for one, update in zip(rounds, updates, strict=True):
        if not (channel_of(one).is_pulled or channel_of(one).is_live):
            update.warnings.append(
                f"Round {one.name} is not on Label Studio, so nothing was read. Its work comes "
                "back by `tercet import FILE`."
            )
    return updates


def rebuild_round(study: Study, name: str | None = None) -> RoundUpdate:
    """Make a round's deleted projects or files again, with the work that is still owed."""
    with rounds_lock(study):
        round_ = _require_open(_chosen_round(study, name))
        return _pull_and_advance(study, round_, full=True, rebuild=True)


def _pull_and_advance(
    study: Study, round_: Round, *, full: bool, rebuild: bool = False
) -> RoundUpdate:
    channel = channel_of(round_)
    pulled = pull(study, round_, channel, full=full)
    update = advance(study, round_, channel, pulled.new, rebuild=rebuild)
    update.warnings.extend(pulled.notes)
    return update


def reassign_round(
    study: Study, name: str | None = None, *, remove: Sequence[str] = (), add: Sequence[str] = ()
) -> RoundUpdate:
    """Change a round's team. What leavers have answered counts, and the rest goes to others."""
    with rounds_lock(study):
        round_ = _require_open(_chosen_round(study, name))
        channel = channel_of(round_)
        if not round_.kind.labels_items or not channel.knows_team:
            raise InputError(
                f"Round {round_.name} has no team that shares out items.",
                "Close it and open another.",
            )
        joining = channel.checked_team(_listed(add))
        warnings = vet_team(study, joining, allow_unqualified=False)
        names = names_by_key(study)
        accounts = {member.annotator: member.account for member in read_members(study, round_)}
        leaving = {person: accounts.get(names.get(person_key(person), "")) for person in remove}
        if strangers := [person for person, account in leaving.items() if account is None]:
            raise InputError(
                f"Round {round_.name} has no member {listing(strangers)}.",
                f"Its team is {listing(accounts, 30)}.",
            )
        pulled = pull(study, round_, channel, full=False)
        with study.store.writing():
            returning = [accounts.get(names.get(person_key(one), ""), one) for one in joining]
            add_members(study, round_, returning)
            for account in filter(None, leaving.values()):
                mark_left(study, round_, account)
        update = advance(study, round_, channel, pulled.new)
        ledger = read_ledger(study, round_)
        if idle := [one for one in returning if not ledger.by_account.get(person_key(one))]:
            warnings.append(
                f"There is no work yet for {listing(idle)}. A newcomer gets only what others skip "
                "or leave, and tie-breaks. --remove NAME moves all that someone owes."
            )
        update.warnings.extend([*pulled.notes, *warnings])
        return update


def close_round(
    study: Study, name: str | None = None, *, force: bool = False, pull: bool = True
) -> ClosedRound:
    """Pull everything once more, freeze the round, and write its pay sheet and comments.

    Args:
        force: close although work is still owed. The next round takes those items first.
        pull: set it to False where the server is gone for good.
    """
    with rounds_lock(study):
        round_ = _chosen_round(study, name)
        return close(study, round_, channel_of(round_), force=force, fetch=pull)


def reopen_round(study: Study, name: str) -> RoundStatus:
    """Let a closed round take work again, such as a sheet that came late."""
    with rounds_lock(study):
        round_ = set_closed(study, _chosen_round(study, name), False)
        with suppress(ServiceError):  # the next pull does it, and a file needs no server
            channel_of(round_).set_open(study, read_ledger(study, round_), True)
        return describe_round(study, round_, channel_of(round_))


@dataclass(frozen=True)
class Exclusion:
    """An annotator's standing, their number of votes, and what it did to the open rounds."""

    annotator: str
    excluded: bool
    votes: int
    rounds: list[RoundUpdate]
    warnings: list[str]


def exclude_annotator(
    study: Study, annotator: str, *, reason: str, round: str | None = None
) -> Exclusion:
    """Take a person's votes out of gold, and reopen their items. Nothing is erased.

    Open rounds give the items to others at once, and the next round takes the rest first.
    Headline agreement keeps the votes, and the report shows the figure without them apart.

    Args:
        round: exclude them from this round alone. Their votes in other rounds stand.
    """
    if not reason.strip():
        raise InputError("An exclusion needs a reason.", "Give one with --reason.")
    return _set_standing(study, annotator, True, reason, round)


def include_annotator(
    study: Study, annotator: str, *, reason: str = "", round: str | None = None
) -> Exclusion:
    """Undo an exclusion. Votes that others gave in the meantime count too."""
    return _set_standing(study, annotator, False, reason, round)


def update_open_rounds(study: Study) -> tuple[list[RoundUpdate], list[str]]:
    """Give the work of people who are out to others. A server that is down gives a warning."""
    updates, warnings = [], []
    for round_ in (one for one in read_rounds(study) if one.is_open):
        try:
            updates.append(_pull_and_advance(study, round_, full=False))
        except ServiceError as error:
            warnings.append(f"{error.cause} The next pull updates round {round_.name}.")
    return updates, warnings


def _set_standing(
    study: Study, annotator: str, excluded: bool, reason: str, round_name: str | None
) -> Exclusion:
    with rounds_lock(study):
        only = find_round(study, round_name) if round_name else None
        _check_scope(study, find_annotator(study, annotator), excluded, only)
        name = set_excluded(study, annotator, excluded, reason, only.id if only else None)
        updates, warnings = update_open_rounds(study)
    votes = study_votes(study, which="every-round")
    theirs = votes[votes["annotator"] == name]
    count = (theirs["round"] == round_name if round_name else theirs["latest"]).sum()
    return Exclusion(name, excluded, int(count), updates, warnings)


def _check_scope(study: Study, name: str, excluded: bool, only: Round | None) -> None:
    """Refuse a change that would not do what it says."""
    everywhere = name in read_exclusions(study)
    if only and everywhere:
        raise InputError(
            f"{name} is excluded from every round.", "Include them first, without --round."
        )
    if only and only.kind.gives_rulings:
        raise InputError(
            f"Round {only.name} holds rulings, and no votes.",
            "Take a ruling back with `tercet adjudicate --item ID --ruling QUESTION=`.",
        )
    if only:
        people = {member.annotator for member in read_members(study, only)}
        if name not in people | set(read_all_submissions(study, only).records["annotator"]):
            raise InputError(f"{name} has no part in round {only.name}.", "Check both names.")
    elif not excluded and not everywhere:
        for one in read_rounds(study):
            if name in read_exclusions(study, one.id):
                raise InputError(
                    f"{name} is excluded from round {one.name}.", f"Add --round {one.name}."
                )


def _chosen_rounds(study: Study, name: str | None) -> list[Round]:
    """Return the named round, or else the open ones, or else the last one."""
    if name is not None:
        rounds = [find_round(study, name)]
        if not rounds[0].kind.is_assigned:
            raise InputError(
                f"Round {name!r} holds imported votes, and has no assignments.",
                "See its agreement with `tercet agree`.",
            )
        return rounds
    rounds = [one for one in read_rounds(study) if one.kind.is_assigned]
    if not rounds:
        raise InputError("The study has no rounds.", "Start one with `tercet round open`.")
    return [one for one in rounds if one.is_open] or rounds[-1:]


def _chosen_round(study: Study, name: str | None) -> Round:
    first, *others = _chosen_rounds(study, name)
    if others:
        names = ", ".join(one.name for one in (first, *others))
        raise InputError(f"Several rounds are open: {names}.", "Name one after the command.")
    return first


def _require_open(round_: Round) -> Round:
    if not round_.is_open:
        raise InputError(
            f"Round {round_.name} is closed.", f"Run `tercet round reopen {round_.name}` first."
        )
    return round_
