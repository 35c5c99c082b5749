"""Has a model label a study's items. Each answer is stored as it comes, and asked for once."""

import json
import shlex
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field

import pandas as pd

from tercet.annotation.models import prompt
from tercet.annotation.models.endpoint import CallFailed, Client, Endpoint
from tercet.annotation.models.replies import read_reply
from tercet.annotation.rounds.selection import lottery
from tercet.core.annotators import LABELLED
from tercet.core.errors import InputError, ServiceError, counted
from tercet.core.items import items_of
from tercet.core.progress import progress_bar
from tercet.release.contents.privacy import study_masker
from tercet.study.folder import Study, document_version
from tercet.study.records.items import read_items, read_texts
from tercet.study.records.models import (
    Answer,
    Setup,
    StoredModel,
    add_model_answers,
    find_model,
    model_answers,
    save_model,
)
from tercet.study.records.quotations import withdrawn_texts
from tercet.study.records.rounds import keep_document, read_document
from tercet.study.records.submissions import study_votes
from tercet.study.store import one_command
from tercet.workflows.models.adding import TEMPLATE

_FAILURES_IN_A_ROW = 5
_BYTES_A_TOKEN = 4


@dataclass
class Labelling:
    """What `label_with_model` did, or in a dry run would do.

    Attributes:
        host: where the texts go. It is empty for a saved run.
        calls: the items to ask about, one call each.
        known: items that the model had answered already.
        held_back: items that are not sent, because they fail the ``personal`` gate.
        prompt: the instructions, and `example` the message that follows them for the first item.
        tokens: in a dry run, an estimate of those sent. Otherwise, all that the server counted.
        most_reply_tokens: the most that the replies can add to those sent, if there is a limit.
        answers: the new ones, counted by status.
        unread: one reply that gave no label, if there was one. Replies are not stored.
    """

    model: str
    dry_run: bool
    host: str = ""
    calls: int = 0
    known: int = 0
    held_back: list[str] = field(default_factory=list)
    prompt_version: str = ""
    prompt: str = ""
    example: str = ""
    tokens: int = 0
    most_reply_tokens: int | None = None
    answers: Counter[str] = field(default_factory=Counter)
    unread: str | None = None
    warnings: list[str] = field(default_factory=list)


def label_with_model(
    study: Study,
    name: str,
    *,
    items: int | None = None,
    dry_run: bool = False,
    again: bool = False,
    parallel: int = 4,
    timeout: float = 120,
) -> Labelling:
    """Ask a model about the items that it has not answered. After a stop, call it again.

    Items with two votes or more come first, in a random order, since the verdict needs those.

    Args:
        items: stop when the model has answered so many in all.
        dry_run: send and store nothing.
        again: go on although the prompt, id or settings have changed. The earlier answers are set
            aside, and return if the change is undone.
        parallel: how many calls run at once.
        timeout: the seconds to wait for one reply.
    """
    if parallel < 1 or timeout <= 0 or (items is not None and items < 1):
        raise InputError("--items, --parallel and --timeout must be above 0.", "Correct it.")
    with one_command(study.path / "checkpoints" / "models.lock", "asking a model"):
        model = find_model(study, name)
        if not model.source:
            raise InputError(
                f"The study does not know how to ask {model.name!r}.",
                f"Say so with `tercet model add {shlex.quote(model.name)}`.",
            )
        done = Labelling(model.name, dry_run)
        if "run" in model.source:
            _label_with_run(study, model, items, again, done)
        else:
            _label_at_endpoint(study, model, items, again, done, parallel, timeout)
    return done


def _unanswered(study: Study, model: StoredModel, setup: Setup, again: bool) -> pd.DataFrame:
    """Return the items in the order of asking, with the mark ``answered``."""
    with study.store.reading():
        before = model_answers(study).query("model == @model.name")
        now = model_answers(study, setups={model.name: setup.key}).query("model == @model.name")
        rows, votes = read_items(study), study_votes(study, which="first-pass")
    if model.setup != setup.key and len(before) and not again:
        raise InputError(
            f"{model.name} answered {counted(before['item'].nunique(), 'item')} under another "
            "prompt, id or settings. A change to the guidelines or the scheme changes the prompt.",
            "One verdict cannot mix the two. Add the model under a new name to compare them, or "
            "pass --again to set the earlier answers aside and ask anew.",
        )
    compared = set(votes["item"][votes.duplicated(["item", "question"])])
    ids = rows["id"].tolist()
    ids.sort(key=lambda key: (key not in compared, lottery(study.settings.seed, "model", key)))
    rows = rows.set_index("id", drop=False).loc[ids]
    return rows.assign(answered=rows["id"].isin(now["item"]))


def _wanted(rows: pd.DataFrame, most: int | None, done: Labelling) -> pd.DataFrame:
    done.known = int(rows["answered"].sum())
    rows = rows[~rows["answered"] & ~rows["id"].isin(done.held_back)]
    rows = rows if most is None else rows.head(max(most - done.known, 0))
    done.calls = len(rows)
    return rows


def _label_with_run(
    study: Study, model: StoredModel, most: int | None, again: bool, done: Labelling
) -> None:
    from tercet.annotation.models.saved_runs import learnt_from, run_answers
    from tercet.modeling.runs import load_run

    run = load_run(study.path / model.source["run"])
    setup = Setup(f"{run.method} run {run.key[:12]}", settings=json.dumps({"seed": run.seed}))
    every = _unanswered(study, model, setup, again)
    learnt, done.warnings = learnt_from(run, every)
    # Those that are new to the run come first, since only they count for its verdict.
    order = every["id"].isin(learnt).argsort(kind="stable")
    rows = _wanted(every.iloc[order], most, done)
    if not done.dry_run:
        answers = list(run_answers(run, study.scheme, rows, learnt)) if len(rows) else []
        with study.store.writing():
            save_model(study, model._replace(setup=setup.key))
            add_model_answers(study, model.name, setup, answers)
        done.answers.update(one.status for one in answers)


def _label_at_endpoint(
    study: Study,
    model: StoredModel,
    most: int | None,
    again: bool,
    done: Labelling,
    parallel: int,
    timeout: float,
) -> None:
    endpoint, masker = Endpoint(**model.source), study_masker(study)
    own = endpoint.template and read_document(study, TEMPLATE, endpoint.template)
    written = prompt.instructions(own or prompt.DEFAULT_TEMPLATE, study.scheme, study.guidelines)
    whole = f"{written}\n\n{prompt.how_to_reply(study.scheme)}"
    # The version is that of the unmasked prompt, which a new annotator's name cannot change.
    settings = json.dumps(endpoint.settings, sort_keys=True)
    setup = Setup(endpoint.model_id, document_version(whole), settings)
    done.host, done.prompt_version = endpoint.host, setup.prompt
    done.prompt = masker.prose(written, "the prompt")

    rows = _unanswered(study, model, setup, again)
    items, withdrawn = dict(zip(rows["id"], items_of(rows), strict=True)), withdrawn_texts(study)
    for key in rows["id"][~rows["answered"]]:
        parts = [items[key].text, *items[key].context.values()]
        if masker.holding_details(parts).any() or any(map(withdrawn.find, parts)):
            done.held_back.append(key)
    wanted = {key: items[key] for key in _wanted(rows, most, done)["id"]}
    closing_words = masker.prose(prompt.how_to_reply(study.scheme), "the prompt")
    messages = {key: prompt.item_message(one, closing_words) for key, one in wanted.items()}
    done.example = next(iter(messages.values()), "")
    if done.dry_run:
        sent = sum(len((done.prompt + one).encode()) for one in messages.values())
        limit = endpoint.settings.get("max_completion_tokens", endpoint.settings.get("max_tokens"))
        done.tokens = sent // _BYTES_A_TOKEN
        done.most_reply_tokens = limit * len(messages) if isinstance(limit, int) else None
        return

    counting = threading.Lock()

    def put_in_force() -> None:
        keep_document(study, "prompt", whole)
        save_model(study, model._replace(setup=setup.key))

    def ask(key: str) -> None:
        if not read_texts(study, [key]):  # withdrawn since this command began
            return
        reply = client.ask(done.prompt, messages[key])
        read = read_reply(reply, study.scheme, wanted[key].text)
        answers = [Answer(key, question, *answer) for question, answer in read.items()]
        with counting, study.store.writing():
            if not done.answers:  # so a server that never answers sets nothing aside
                put_in_force()
            add_model_answers(study, model.name, setup, answers, model_id=reply.model_id)
            done.answers.update(one.status for one in answers)
            done.tokens += reply.tokens
            if any(one.status != LABELLED for one in answers):
                done.unread = done.unread or reply.text

    if done.known:
        put_in_force()
    with closing(Client(endpoint, prompt.response_format(study.scheme), timeout)) as client:
        _ask_all(ask, wanted, parallel)


def _ask_all(ask: Callable[[str], None], items: Iterable[str], parallel: int) -> None:
    """Pass over an item that fails, and stop when several do. Calls under way are always kept."""
    stopping, pool = threading.Event(), ThreadPoolExecutor(parallel)
    failures: list[ServiceError] = []
    in_a_row = answered = 0

    def call(key: str) -> None:
        nonlocal in_a_row, answered
        if stopping.is_set():
            return
        try:
            ask(key)
        except ServiceError as error:
            failures.append(error)
            in_a_row += 1
            if in_a_row >= _FAILURES_IN_A_ROW or not isinstance(error, CallFailed):
                stopping.set()
        except BaseException:  # such as a full disk: no call is made that cannot be stored
            stopping.set()
            raise
        else:
            in_a_row, answered = 0, answered + 1

    try:
        calls = [pool.submit(call, key) for key in items]
        with progress_bar("Asking the model", len(calls)) as advance:
            for number, finished in enumerate(as_completed(calls), 1):
                finished.result()
                advance(number)
    finally:
        pool.shutdown(cancel_futures=True)
    if failures:
        raise ServiceError(
            f"{failures[-1].cause} {answered:,} of {counted(len(calls), 'item')} were answered, "
            "and those answers are stored.",
            f"{failures[-1].mend} The same command then asks for the rest alone.",
        )
