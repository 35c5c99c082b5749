"""``tercet collect reddit``."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tercet.cli import output
from tercet.cli.collect import WeakLabels, labels_by_question, show
from tercet.cli.options import (
    BlankValues,
    Encoding,
    Json,
    Seed,
    comma_list,
    current_study,
)
from tercet.core.errors import counted


def _number(text: str, least: int = 1) -> Any:
    return typer.Option(metavar="N", min=least, help=text)


def reddit(
    context: typer.Context,
    dumps: Annotated[
        list[Path] | None,
        typer.Argument(metavar="DUMP", help="Files or folders. Default: the live API."),
    ] = None,
    subreddit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take posts from this subreddit only. Repeatable."),
    ] = None,
    terms: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A file of terms, crows-pairs or none. Default: the study's StereoSet targets.",
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="The first year, month or day, as 2019-06.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last year, month or day.")
    ] = None,
    unit: Annotated[
        Literal["auto", "sentence", "post"],
        typer.Option(help="What makes one text. auto keeps jokes whole."),
    ] = "auto",
    min_words: Annotated[int, _number("The fewest words in a text.")] = 5,
    max_words: Annotated[int, _number("The most words in a text.")] = 80,
    language: Annotated[
        str,
        typer.Option(metavar="CODE", help="Keep texts in this language, such as en, or in any."),
    ] = "en",
    per_term: Annotated[int, _number("The most texts for a term in one subreddit.")] = 50,
    per_subreddit: Annotated[int | None, _number("The most texts for a subreddit.")] = None,
    limit: Annotated[int, _number("The most texts in all.")] = 20_000,
    seed: Seed = None,
    weak_label: WeakLabels = None,
    with_context: Annotated[
        bool, typer.Option("--with-context", help="Show comments with their parent and title.")
    ] = False,
    workers: Annotated[int | None, _number("Dumps: how many to scan at once.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Dumps: scan on this Ray cluster.")
    ] = None,
    allow_partial: Annotated[
        bool, typer.Option("--allow-partial", help="Dumps: take what a truncated file holds.")
    ] = False,
    withdraw_deleted: Annotated[
        bool,
        typer.Option("--withdraw-deleted", help="Withdraw items whose posts turn out deleted."),
    ] = False,
    listing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Live: top, new, hot or controversial. Default: top,new."
        ),
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Live: search for each term too.")
    ] = False,
    comments: Annotated[bool, typer.Option(help="Live: read comment trees.")] = True,
    expand: Annotated[
        int, _number("Live: further requests for a thread's hidden comments.", 0)
    ] = 0,
    site: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Live: the section of praw.ini that has your credentials."
        ),
    ] = None,
    encoding: Encoding = None,
    blank: BlankValues = None,
    json: Json = False,
) -> None:
    """Collect Reddit texts that hold a term, from dumps or the live API."""
    from tercet.collection.reddit.collect import collect_reddit
    from tercet.collection.reddit.deletions import DeletedItems

    study = current_study(context)
    collect = partial(
        collect_reddit,
        study,
        dumps or (),
        subreddits=comma_list(subreddit),
        terms=terms,
        since=since,
        until=until,
        unit=unit,
        min_words=min_words,
        max_words=max_words,
        language=language,
        per_term=per_term,
        per_subreddit=per_subreddit,
        limit=limit,
        seed=seed,
        weak_labels=labels_by_question(weak_label),
        workers=workers,
        ray=ray,
        allow_partial=allow_partial,
        listings=comma_list(listing) or ("top", "new"),
        search=search,
        comments=comments,
        expand=expand,
        site=site,
        with_context=with_context,
        encoding=encoding,
        blanks=blank or [],
    )
    try:
        collected = collect()
    except DeletedItems as deleted:
        if not withdraw_deleted:
            raise
        from tercet.workflows.withdraw import withdraw

        withdrawal = withdraw(study, deleted.items)
        output.tell(f"Withdrew {counted(len(withdrawal.items), 'item')} from deleted posts.")
        output.warn(withdrawal.warnings)
        collected = collect()  # from the checkpoints that the first try left
    show(collected, json, has_labels=bool(weak_label))
