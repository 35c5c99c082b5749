"""Read-only requests to Reddit through PRAW, with its refusals put in plain words."""

import configparser
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tercet
from tercet.core.errors import InputError, ServiceError, TercetError

MOST_WAITS = 6
LONGEST_WAIT = 900.0

_RESUME = "Run the same command again: it goes on where it stopped."
_CREDENTIALS = (
    "Set praw_client_id and praw_client_secret in the environment, or client_id and "
    "client_secret in praw.ini. Dumps need neither: tercet collect reddit DUMP."
)


class Unavailable(ServiceError):
    """Reddit does not show this subreddit or thread."""


class Client:
    """PRAW signs in, paces requests by Reddit's rate-limit headers, and retries server faults."""

    def __init__(self, site: str | None = None) -> None:
        import praw
        import praw.config
        import praw.exceptions

        logging.getLogger("prawcore").addHandler(logging.NullHandler())
        site = site or os.environ.get("praw_site") or "DEFAULT"  # noqa: SIM112
        settings: dict[str, Any] = {"check_for_updates": False}
        try:
            config = praw.config.Config(site)
            fallbacks = {
                "client_id": os.environ.get("REDDIT_CLIENT_ID"),
                "client_secret": os.environ.get("REDDIT_CLIENT_SECRET"),
                "user_agent": f"python:tercet:{tercet.__version__} (research data collection)",
            }
            settings |= {k: v for k, v in fallbacks.items() if v and not getattr(config, k)}
            self._reddit = praw.Reddit(site, **settings)
            self._reddit.read_only = True
        except configparser.NoSectionError:
            raise InputError(f"praw.ini has no site {site!r}.", "Check its name.") from None
        except (configparser.Error, ValueError) as error:
            # The parser's own message would quote the line, which may hold the secret.
            cause = f"praw.ini cannot be read ({type(error).__name__})."
            raise InputError(
                cause, "Start it with [DEFAULT], then one key = value a line."
            ) from None
        except praw.exceptions.ClientException:
            raise InputError("The live API needs Reddit credentials.", _CREDENTIALS) from None

    def get(self, path: str, parameters: Mapping[str, str | int], subject: str) -> Any:
        """Return the JSON at a path. `subject` names it in messages, as in ``r/Jokes``."""
        import praw.exceptions
        import prawcore.exceptions as faults

        for attempt in range(MOST_WAITS + 1):
            try:
                return self._reddit.request(method="GET", path=path, params=dict(parameters))
            except faults.ResponseException as error:
                if error.response.status_code != 429:
                    raise _explained(error.response, subject) from error
                if attempt < MOST_WAITS:
                    time.sleep(_seconds_to_wait(error.response.headers, attempt))
            except (faults.OAuthException, faults.InvalidToken) as error:
                raise ServiceError("Reddit refused the credentials.", _CREDENTIALS) from error
            except (faults.PrawcoreException, praw.exceptions.PRAWException, ValueError) as error:
                cause = f"Reddit could not be reached for {subject} ({type(error).__name__})."
                raise ServiceError(cause, f"Check the connection. {_RESUME}") from error
        raise ServiceError("Reddit keeps answering 429, too many requests.", f"Wait. {_RESUME}")


def _seconds_to_wait(headers: Mapping[str, str], attempt: int) -> float:
    for name in ("retry-after", "x-ratelimit-reset"):
        with suppress(KeyError, ValueError):
            return min(LONGEST_WAIT, max(0.0, float(headers[name])))
    return 5.0 * 2.0**attempt


def _explained(response: Any, subject: str) -> TercetError:
    status, reason = response.status_code, ""
    with suppress(ValueError, AttributeError):
        reason = str(response.json().get("reason") or "")
    if status == 401 or (status in (400, 403) and response.url.endswith("access_token")):
        return ServiceError("Reddit refused the credentials.", _CREDENTIALS)
    if status in (301, 302, 403, 404, 451):
        states = {403: "private", 404: "banned or missing", 451: "blocked here for legal reasons"}
        if reason in ("private", "banned", "quarantined", "gated"):
            cause = f"{subject} is {reason}."
        else:
            cause = (
                f"{subject} is {states[status]}."
                if status in states
                else f"{subject} does not exist."
            )
        return Unavailable(
            cause, "Check the name, or leave it out. A dump may hold its past posts."
        )
    return ServiceError(f"Reddit failed with status {status} on {subject}.", _RESUME)
