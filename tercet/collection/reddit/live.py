"""Reads listings, searches and comment trees from the live API through PRAW, and can resume."""

import configparser
import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import tenacity

import tercet
from tercet.collection.reddit.checkpoints import Checkpoints
from tercet.collection.reddit.pipeline import BAD_LINE, Pipeline
from tercet.collection.reddit.posts import Post, Record, Stub, post_from, records_in
from tercet.core.errors import InputError, ServiceError, TercetError, counted, listing
from tercet.core.progress import progress_bar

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

        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_rate_limit),
            stop=tenacity.stop_after_attempt(MOST_WAITS + 1),
            wait=_seconds_to_wait,
        )
        try:
            return patiently(self._reddit.request, method="GET", path=path, params=dict(parameters))
        except tenacity.RetryError:
            cause = "Reddit keeps answering 429, too many requests."
            raise ServiceError(cause, f"Wait. {_RESUME}") from None
        except faults.ResponseException as error:
            raise _explained(error.response, subject) from error
        except (faults.OAuthException, faults.InvalidToken) as error:
            raise ServiceError("Reddit refused the credentials.", _CREDENTIALS) from error
        except (faults.PrawcoreException, praw.exceptions.PRAWException, ValueError) as error:
            cause = f"Reddit could not be reached for {subject} ({type(error).__name__})."
            raise ServiceError(cause, f"Check the connection. {_RESUME}") from error


def _is_rate_limit(error: Any) -> bool:
    # Signing in reports a 429 under another class than other requests do.
    return getattr(getattr(error, "response", None), "status_code", None) == 429


def _seconds_to_wait(state: Any) -> float:
    """Wait as long as Reddit asks, or else twice as long each time."""
    headers = state.outcome.exception().response.headers
    for name in ("retry-after", "x-ratelimit-reset"):
        with suppress(KeyError, ValueError):
            return min(LONGEST_WAIT, max(0.0, float(headers[name])))
    return tenacity.wait_exponential(multiplier=5)(state)


def _explained(response: Any, subject: str) -> TercetError:
    status, reason = response.status_code, ""
    try:
        reason = str(response.json().get("reason") or "")
    except (ValueError, AttributeError):
        if status == 403:  # the API answers in JSON, so this says nothing about the subreddit
            return ServiceError(
                "Reddit answered with a block page: it refuses this network or this app.",
                f"Check that the app still has access, or try another network. {_RESUME}",
            )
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


LISTINGS = ("top", "new", "hot", "controversial")
PAGE = 100
# Reddit's ceiling of 1,000 includes posts that it no longer shows.
NEAR_CEILING = 900
SAVE_SECONDS = 5.0


@dataclass(frozen=True)
class Crawl:
    """What to ask for. The attributes are as in `collect_reddit`."""

    listings: tuple[str, ...]
    search: bool
    comments: bool
    expand: int

    def __post_init__(self) -> None:
        if unknown := set(self.listings) - set(LISTINGS):
            raise InputError(f"There is no listing {min(unknown)!r}.", f"Use {listing(LISTINGS)}.")


@dataclass
class _Place:
    """How far a crawl has got. It changes only together with the pipeline's state."""

    listing: int = 0
    after: str | None = None
    listed: int = 0
    threads: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    cut_short: list[str] = field(default_factory=list)
    gone: int = 0


class LiveReader:
    """Feeds a pipeline one reply at a time, with a checkpoint between replies."""

    def __init__(
        self, pipeline: Pipeline, crawl: Crawl, client: Client, checkpoints: Checkpoints
    ) -> None:
        self._pipeline, self._crawl, self._client = pipeline, crawl, client
        self._checkpoints = checkpoints
        self._name = pipeline.selection.fingerprint("live", crawl)
        saved = checkpoints.load(self._name)
        self.resumed = bool(saved)
        self._place = _Place(**saved["place"]) if saved else _Place()
        self._seen = set(self._place.seen)
        if saved:
            pipeline.merge(saved)

    def read(self) -> list[str]:
        """Read all that is left, and return the warnings."""
        place, listings = self._place, list(self._listings())
        if not self.resumed:
            for name in self._pipeline.selection.subreddits:  # a wrong name fails at once
                self._client.get(f"r/{name}/new", {"limit": 1}, f"r/{name}")
        saved_at = time.monotonic()
        with progress_bar("Posts read from Reddit") as advance:
            while place.threads or place.listing < len(listings):
                try:
                    reply = (
                        self._thread() if place.threads else self._page(*listings[place.listing])
                    )
                except (ServiceError, KeyboardInterrupt):
                    self._save()
                    raise
                if place.threads:
                    self._take_thread(reply)
                else:
                    self._take_page(reply, *listings[place.listing])
                advance(self._pipeline.counts["posts"])
                if time.monotonic() - saved_at >= SAVE_SECONDS:
                    self._save()
                    saved_at = time.monotonic()
        self._save()
        return self._warnings()

    def in_words(self) -> dict[str, str]:
        """Describe what was asked for and what Reddit held back, for a release's card."""
        crawl = self._crawl
        asked = [*crawl.listings, *["a search for each term"] * crawl.search]
        comments = "with" if crawl.comments else "without"
        words = {"read from": f"the live API ({', '.join(asked)}), {comments} comments"}
        if cut_short := len(self._place.cut_short):
            words["incomplete"] = f"Reddit ended {counted(cut_short, 'listing')} at 1,000 posts"
        return words

    def finish(self) -> None:
        """Forget the crawl once its items are stored, so that the next one starts afresh."""
        self._checkpoints.discard(self._name)

    def _save(self) -> None:
        self._place.seen = sorted(self._seen)
        self._checkpoints.save(self._name, {"place": asdict(self._place), **self._pipeline.saved()})

    def _listings(self) -> Iterator[tuple[str, str, str]]:
        """Yield each subreddit with a listing, or with ``search`` and a term."""
        selection = self._pipeline.selection
        for subreddit in selection.subreddits:
            yield from ((subreddit, name, "") for name in self._crawl.listings)
            if self._crawl.search:
                yield from ((subreddit, "search", term) for term in selection.terms)

    def _page(self, subreddit: str, name: str, term: str) -> Any:
        parameters: dict[str, str | int] = {"limit": PAGE, "t": "all"}
        if self._place.after:
            parameters["after"] = self._place.after
        if term:
            phrase = term.replace('"', " ")
            parameters |= {"q": f'"{phrase}"', "restrict_sr": "on", "sort": "relevance"}
        path = f"r/{subreddit}/{name}{'/' if term else ''}"
        reply = self._client.get(path, parameters, f"r/{subreddit}")
        if not isinstance(reply, dict) or not isinstance(reply.get("data"), dict):
            raise ServiceError(f"The reply for r/{subreddit} is no listing.", "Try again later.")
        return reply

    def _take_page(self, reply: Any, subreddit: str, name: str, term: str) -> None:
        place, selection = self._place, self._pipeline.selection
        records = [one for one in records_in(reply) if not isinstance(one, Stub)]
        oldest = None
        for record in records:
            if (post := self._feed(record)) is None:
                continue
            oldest = post.created
            too_late = selection.end is not None and (post.created or 0) >= selection.end
            if self._crawl.comments and record.get("num_comments") != 0 and not too_late:
                place.threads.append(post.id)
        place.listed += len(records)
        after = reply["data"].get("after")
        far_enough = name == "new" and (oldest or 1 << 62) < (selection.start or 0)
        if after and after != place.after and records and not far_enough:
            place.after = after
            return
        if place.listed >= NEAR_CEILING and not far_enough:
            place.cut_short.append(f"r/{subreddit} {name} {term}".strip())
        place.listing, place.after, place.listed = place.listing + 1, None, 0

    def _thread(self) -> list[Record | Stub] | None:
        """Fetch the next thread's comments, or None for one that Reddit no longer shows."""
        thread = self._place.threads[-1]
        try:
            found = list(
                records_in(self._client.get(f"comments/{thread[3:]}/", {"limit": 500}, thread))
            )
            for _ in range(self._crawl.expand):
                if not (hidden := _take_hidden(found)):
                    break
                parameters = {"link_id": thread, "children": ",".join(hidden), "api_type": "json"}
                found += records_in(self._client.get("api/morechildren/", parameters, thread))
        except Unavailable:
            return None
        return found

    def _take_thread(self, found: Sequence[Record | Stub] | None) -> None:
        for record in found or ():
            if isinstance(record, Stub):
                self._pipeline.feed(record)
            else:
                self._feed(record)
        self._place.gone += found is None
        self._place.threads.pop()

    def _feed(self, record: Record) -> Post | None:
        """Feed a post and return it, unless it is a submission that was listed before."""
        try:
            post = post_from(record)
        except ValueError:
            self._pipeline.count_dropped(BAD_LINE, 1)
            return None
        if post.id in self._seen:
            return None
        if not post.is_comment:
            self._seen.add(post.id)
        self._pipeline.feed(post)
        return post

    def _warnings(self) -> list[str]:
        warnings = []
        if cut_short := self._place.cut_short:
            warnings.append(
                f"Reddit ends a listing at 1,000 posts, which cut short {listing(cut_short)}. "
                "--search and other listings reach more, and only dumps hold them all."
            )
        if gone := self._place.gone:
            warnings.append(f"Reddit no longer shows the comments of {counted(gone, 'thread')}.")
        return warnings


def _take_hidden(found: list[Record | Stub]) -> list[str]:
    """Take one request's worth of comment ids out of a thread's stubs."""
    taken: list[str] = []
    for stub in [one for one in found if isinstance(one, Stub) and one.children]:
        room = PAGE - len(taken)
        if not room:
            break
        found.remove(stub)
        taken += stub.children[:room]
        if rest := stub.children[room:]:
            found.append(Stub(rest))
    return taken
