"""Stops where rows may belong to other people or other items than they seem to."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tercet.core.annotators import is_anonymous
from tercet.core.errors import InputError, counted, listing
from tercet.core.submissions import ANSWERED, Submissions, joint_codes, standing_rows
from tercet.core.text import letters_key, loose_key
from tercet.formats.votes.codes import renamed, tally
from tercet.formats.votes.file_votes import FileVotes, Request, Stack
from tercet.formats.votes.items import FEW_TWINS
from tercet.formats.votes.unclear import Choice, offering

_MADE_OF_VOTES = re.compile(
    r"(gold|majority|consensus|ground.?truth|pred|predictions?|final)(\b|_)|adjudicat", re.I
)
_FEW_REPEATS = 3
_SHOWN = 6


def check_annotators(stack: Stack, request: Request, people: pd.Categorical) -> None:
    """Stop at gold among the annotators, and at one name in two spellings."""
    counts = dict(zip(people.categories.tolist(), tally(people).tolist(), strict=True))
    names = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])

    def error(cause: str, name: str) -> InputError:
        return stack.error(cause, "Say which.", int((people == name).argmax()))

    if gold := [
        name for name in names if _MADE_OF_VOTES.match(name) and not request.is_meant(name)
    ]:
        raise offering(
            error(f"The rows of {listing(gold)} may be gold, or an annotator's votes.", gold[0]),
            Choice("If they are no votes", {"ignore": gold}),
            Choice("If that is a person", {"as_is": gold}),
        )
    first: dict[str, str] = {}
    usual = {n: first.setdefault(letters_key(n), n) for n in names if not re.search(r"\d\W+\d", n)}
    twins = {
        name: other
        for name, other in usual.items()
        if name != other and not (request.is_meant(name) or request.is_meant(other))
    }
    if twins:
        name = next(iter(twins))
        raise offering(
            error(f"{name!r} and {twins[name]!r} may be one annotator, or two.", name),
            Choice("If they are one", {"same": list(map("=".join, twins.items()))}),
            Choice("If they are two", {"as_is": list(twins)}),
        )


def check_texts(
    stack: Stack, request: Request, texts: pd.Categorical, annotators: pd.Categorical
) -> None:
    """Where items go by their text, look for texts that seem to have been retyped or edited."""
    loose = renamed(texts, [loose_key(text) for text in texts.categories.tolist()])
    rows = pd.DataFrame({"text": texts.codes, "loose": loose.codes, "annotator": annotators.codes})
    rows = rows.drop_duplicates(["text", "annotator"])
    # Two spellings that one person labelled both of are two items.
    both = rows.loc[rows.duplicated(["loose", "annotator"]), "loose"]
    spellings = rows[~rows["loose"].isin(both)].drop_duplicates("text")
    usual = spellings.groupby("loose")["text"].transform("first")
    retyped = spellings.index[spellings["text"] != usual]
    twins = {texts[row]: texts.categories[usual[row]] for row in retyped}
    cause = f"Annotators have {counted(len(twins), 'text')} in different spellings"
    if len(twins) > FEW_TWINS * len(texts.categories) and not any(map(request.is_meant, twins)):
        mend = "Make them the same, or add a column of item ids."
        pairs = list(map("=".join, twins.items()))
        raise offering(
            stack.error(f"{cause}, such as {next(iter(twins))[:60]!r}.", mend, retyped[0]),
            *([] if pairs[_SHOWN:] else [Choice("If they are the same items", {"same": pairs})]),
            Choice("If each spelling is an item of its own", {"as_is": list(twins)[:1]}),
        )
    if twins:
        stack.warnings.append(
            f"{cause} (see {stack.where(retyped[0])}). Each spelling is an item of its own."
        )
    alone = rows.drop_duplicates("loose", keep=False)
    if 0 < 2 * len(alone) < len(loose.categories):
        stack.warnings.append(
            f"Only one annotator has {counted(len(alone), 'text')} (see "
            f"{stack.where(alone.index[0])}). Items are matched by their text, so check that it "
            "was not edited."
        )


def check_repeats(
    stack: Stack, request: Request, submissions: Submissions, rows: NDArray[np.intp]
) -> None:
    """Look at the submissions that the same person's later one in that round replaces.

    Args:
        rows: the row of the stack that each submission stands on.
    """
    records = submissions.records
    replaced = (records["status"] == ANSWERED).to_numpy().copy()
    replaced[standing_rows(records)] = False
    if not replaced.any():
        return
    first = int(replaced.argmax())
    if is_anonymous(records["annotator"][first]):
        cause = "Two files give counts for this item, which may or may not be the same votes."
        raise stack.error(cause, "Give one file, with the counts added up.", int(rows[first]))
    work = joint_codes(records, *(c for c in ("item", "annotator", "round") if c in records))
    for number, part in enumerate([] if request.columns.keep_latest else stack.parts):
        if not part.server_ids:
            own = np.flatnonzero(stack.part_numbers[rows] == number)
            positions = rows[own] - np.searchsorted(stack.part_numbers, number)
            _check_file(part, submissions.take(own), pd.Series(work[own], positions))
    stack.warnings.append(
        f"An annotator has more than one submission for an item, and only the latest counts: "
        f"{counted(int(replaced.sum()), 'earlier submission')} replaced, the first by "
        f"{records['annotator'][first]!r} in {stack.where(int(rows[first]))}."
    )


def _check_file(part: FileVotes, submissions: Submissions, work: pd.Series) -> None:
    """`work` numbers each row's item, person and round, and is indexed by the row's position."""
    answers = submissions.answers.set_axis(work.index)
    answered = (submissions.records["status"] == ANSWERED).to_numpy()
    answers, work = answers[answered], work[answered]
    differing = ~pd.concat([work, answers], axis=1).duplicated() & work.duplicated()
    if not differing.any():
        return
    in_dispute = work.index[work.isin(work[differing])]
    keep = Choice("If a person's later row corrects their earlier one", {"keep_latest": True})
    repeats = int(work.duplicated().sum())
    if repeats > max(_FEW_REPEATS, len(work) / 5):
        shown = work[in_dispute].sort_values(kind="stable").index[:_SHOWN]
        items = submissions.records["item"][answered].set_axis(work.index)
        lines = [
            f"\n  {part.where(at)}: {part.rows['annotator'][at]!r} on item {items[at][:40]!r} says "
            f"{listing(answers.loc[at].dropna())}"
            for at in shown
        ]
        error = part.error(
            f"{repeats:,} of {len(work):,} rows would replace the same person's row for the same "
            f"item, so the items may be misread. The first, as they were understood:"
            f"{''.join(lines)}\n",
            "If a column holds rounds, name it `round`.",
        )
        choices = [
            Choice(f"If it takes {listing(columns)} to name an item", {"item": columns})
            for columns in part.item_hints()
        ]
        raise offering(error, *choices, keep)
    if (untimed := part.rows["row"][in_dispute].isin(part.untimed_rows)).any():
        error = part.error(
            "A person has two rows for this item, and their times do not show which is later.",
            "Write times as 2024-02-01 13:05.",
            int(untimed.idxmax()),
        )
        raise offering(
            error,
            Choice("If dates start with the day", {"dates": "day-first"}),
            Choice("If they start with the month", {"dates": "month-first"}),
            Choice("If the lower row is the later", keep.changes),
        )
