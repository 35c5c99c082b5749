"""Where the server is and how to sign in. Secrets stay in the environment or in ``studio/``."""

import json
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tercet.core.errors import InputError, ServiceError
from tercet.core.files import write_text
from tercet.study.folder import Study

URL_VARIABLE = "LABEL_STUDIO_URL"
KEY_VARIABLE = "LABEL_STUDIO_API_KEY"
CURATOR_EMAIL = "curator@tercet.invalid"


@dataclass(frozen=True)
class Address:
    """A server. `public_url` is what annotators open, where a proxy stands before it."""

    url: str
    public_url: str
    is_local: bool
    token: str = field(repr=False)


def studio_folder(study: Study) -> Path:
    """Return the folder that only its owner can enter and that git ignores."""
    folder = study.path / "studio"
    folder.mkdir(mode=0o700, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")
    return folder


def secrets_file(study: Study) -> Path:
    return study.path / "studio" / "secrets.json"


def read_secrets(study: Study) -> dict[str, Any]:
    path = secrets_file(study)
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError("This is not a JSON object.", "Undo the edit to it.", path=path) from error


def update_secrets(study: Study, **changes: object) -> dict[str, Any]:
    before = read_secrets(study)
    after = {**before, **changes}
    if after != before:
        studio_folder(study)
        write_text(secrets_file(study), json.dumps(after, indent=2) + "\n", private=True)
    return after


def password_for(study: Study, email: str) -> str:
    """Return an account's password. A new one is saved before use, so that none is ever lost."""
    passwords = {email: secrets.token_urlsafe(15), **read_secrets(study).get("passwords", {})}
    return str(update_secrets(study, passwords=passwords)["passwords"][email])


def local_address(local: Mapping[str, Any]) -> Address:
    """Return the study's own server, given the secrets that its start saved."""
    return Address(local["url"], local["public_url"] or local["url"], True, local["token"])


def server_address(study: Study) -> Address:
    """Return the server that the environment names, or else the study's own."""
    url, key = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, KEY_VARIABLE))
    if url:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"{URL_VARIABLE} is no web address.", "Start it with https://.")
        if not (key.isascii() and key.isprintable() and key):
            raise InputError(
                f"{URL_VARIABLE} is set, and {KEY_VARIABLE} holds no token.",
                "Copy one from Account & Settings in Label Studio.",
            )
        return Address(url.rstrip("/"), url.rstrip("/"), False, key)
    local = read_secrets(study)
    if "url" not in local:
        raise ServiceError(
            "This study has no Label Studio server.",
            f"Run `tercet studio start`, or set {URL_VARIABLE} and {KEY_VARIABLE}, or open the "
            "round with `--via sheets`.",
        )
    return local_address(local)
