"""Annotators' accounts on a server."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from tercet.annotation.studio.client import Server
from tercet.annotation.studio.credentials import password_for
from tercet.core.errors import InputError, ServiceError, listing
from tercet.core.progress import tracked
from tercet.study.folder import Study

_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)+")


def checked_emails(team: Sequence[str]) -> list[str]:
    """Return the team's addresses in the lower case that Label Studio uses."""
    if wrong := [name for name in team if not _EMAIL.fullmatch(name.strip())]:
        raise InputError(
            f"Label Studio needs an e-mail address for each person, and got {listing(wrong)}.",
            "Write --team as addresses with commas between them. No mail is sent.",
        )
    return list(dict.fromkeys(name.strip().lower() for name in team))


def create_accounts(study: Study, server: Server, emails: Sequence[str]) -> list[str]:
    """Make the accounts that are missing, and return their addresses.

    They are made through the invitation form: the API's own call ignores the password, and
    leaves an account that can neither log in nor sign up.
    """
    existing = set(server.users().values())
    missing = [email for email in emails if email not in existing]
    for email in tracked(missing, "Making accounts"):
        form = f"{server.address.url}/user/signup/?{urlsplit(server.invitation()).query}"
        with server.browser() as browser:
            browser.get(form)
            fields = {
                "email": email,
                "password": password_for(study, email),
                "csrfmiddlewaretoken": browser.cookies.get("csrftoken") or "",
            }
            reply = browser.post(form, data=fields, headers={"Referer": form})
        if reply.status_code != 302:
            raise ServiceError(
                f"Label Studio would not make an account for {email} ({reply.status_code}).",
                "Check the address, or invite them from its Organization page, then run the "
                "command again.",
            )
    return missing
