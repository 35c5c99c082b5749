"""Listing, revoking and replacing the links to Tercet's own page."""

from collections.abc import Sequence
from dataclasses import dataclass

from tercet.annotation.channels import channel_of
from tercet.annotation.channels.web.links import curator_link
from tercet.annotation.rounds.delivery import deliver, located_places, rounds_lock
from tercet.core.errors import InputError, listing
from tercet.study.folder import Study
from tercet.study.records.annotators import find_annotator
from tercet.study.records.rounds import Round, find_round, read_members, read_rounds
from tercet.study.records.web import add_link, read_links, revoke_links


@dataclass(frozen=True)
class RoundLinks:
    """The links that work now.

    Attributes:
        rounds: for each round, each annotator's link.
        curator: the link to the curator's page.
    """

    rounds: dict[str, dict[str, str]]
    curator: str


def round_links(
    study: Study,
    name: str | None = None,
    *,
    revoke: Sequence[str] = (),
    replace: Sequence[str] = (),
    replace_curator: bool = False,
) -> RoundLinks:
    """Return the links of a round on Tercet's own page, after ending or replacing some.

    A running server follows at once. What a person has answered and what they owe do not change.

    Args:
        name: one round; by default every open one that has links.
        revoke: people whose links stop working.
        replace: people who get a new link in place of their old or revoked one.
        replace_curator: the same for the curator's page.
    """
    with rounds_lock(study), study.store.writing():
        rounds = [find_round(study, name)] if name else [r for r in read_rounds(study) if r.is_open]
        if name and (rounds[0].is_open_call or not read_links(study, rounds[0].id)):
            raise InputError(
                f"Round {name} has no private links.",
                "`tercet round status` shows its projects or files.",
            )
        rounds = [one for one in rounds if read_links(study, one.id) and not one.is_open_call]
        for people, is_replaced in ((revoke, False), (replace, True)):
            for person in [people] if isinstance(people, str) else people:
                for round_, account in _accounts_of(study, person, rounds):
                    revoke_links(study, round_.id, account)
                    if is_replaced:
                        add_link(study, round_.id, account)
        if replace_curator:
            revoke_links(study, None, None)
        listed = {}
        for round_ in rounds:
            if revoke or replace:
                deliver(study, round_, channel_of(round_))
            places = located_places(study, round_, channel_of(round_))
            members = (one for one in read_members(study, round_) if one.account in places)
            listed[round_.name] = {one.annotator: places[one.account] for one in members}
        return RoundLinks(listed, curator_link(study))


def _accounts_of(study: Study, person: str, rounds: list[Round]) -> list[tuple[Round, str]]:
    name = find_annotator(study, person)
    found = [
        (round_, member.account)
        for round_ in rounds
        for member in read_members(study, round_)
        if member.annotator == name
    ]
    if not found:
        where = listing(one.name for one in rounds) or "any open round"
        raise InputError(f"{name} has no link in {where}.", "`tercet round links` lists them.")
    return found
