"""Private links. The secret stands after a ``#``, which browsers put in no request or referrer."""

from tercet.study.folder import Study
from tercet.study.records.web import Link, add_link, read_address, read_links

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8300


def place_of(link: Link) -> str:
    return f"/#{link.secret}"


def located(study: Study, place: str) -> str:
    """Write a link out, at the address where the page was last served."""
    return (read_address(study) or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}") + place


def curator_link(study: Study) -> str:
    """Return the link to the curator's page, and make one if there is none."""
    with study.store.writing():
        link = read_links(study, None).get(None)
        if link is None or link.is_revoked:
            link = add_link(study, None, None)
        return located(study, place_of(link))
