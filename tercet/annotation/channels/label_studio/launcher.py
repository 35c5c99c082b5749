"""The server's own process: Label Studio, with the guard and two settings of Tercet's."""

import os
import sys
from collections.abc import Callable
from typing import Any


def without_tips(respond: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Every page asks for product tips, which the server would fetch from GitHub."""
    from django.http import HttpResponseNotFound

    return lambda request: (
        HttpResponseNotFound() if "/heidi-tips" in request.path else respond(request)
    )


def main() -> None:
    from django.conf import settings
    from label_studio import server

    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.MIDDLEWARE.insert(0, f"{__name__}.without_tips")
    settings.MIDDLEWARE.append("tercet.annotation.channels.label_studio.guard.Guard")
    # With SQLite's defaults, a pull or a colleague's save can make an annotator's save fail.
    settings.DATABASES["default"]["OPTIONS"] = {
        "timeout": 60,
        "transaction_mode": "IMMEDIATE",
        "init_command": "PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON",
    }
    server.main()


if __name__ == "__main__":
    main()
