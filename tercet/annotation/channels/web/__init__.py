"""Tercet's own page as a channel: a private link for each person, answered by `tercet serve`."""

from tercet.annotation.channels.web.answers import CONTROLS
from tercet.annotation.channels.web.links import curator_link, located, place_of
from tercet.annotation.rounds.channel import Channel, Delivery
from tercet.annotation.rounds.ledger import Ledger
from tercet.study.folder import Study
from tercet.study.records.web import add_link, read_links


class Web(Channel):
    name = "web"
    kinds = frozenset(CONTROLS)
    is_live = True
    how_to_send = "tercet serve, and send each person their own link"

    def deliver(self, study: Study, ledger: Ledger, *, rebuild: bool) -> Delivery:
        """Give each newcomer a link. One that was revoked stays so until it is replaced."""
        with study.store.writing():
            curator_link(study)
            known = read_links(study, ledger.round.id)
            links = {
                account: known.get(account) or add_link(study, ledger.round.id, account)
                for account in (member.account for member in ledger.active)
            }
        return Delivery({who: [place_of(one)] for who, one in links.items() if not one.is_revoked})

    def locate(self, study: Study, place: str) -> str:
        return located(study, place)

    def notes(self, study: Study) -> list[str]:
        return [f"\nThe curator's page, which is not for annotators: {curator_link(study)}"]

    def erase(self, study: Study, ledger: Ledger, items: set[str]) -> str:
        if not ledger.round.is_open:
            return ""
        return (
            f"The page of round {ledger.round.name} no longer sends the text. A browser that "
            "shows it now does so until its annotator moves on."
        )
