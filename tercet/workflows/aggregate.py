"""One label per item and question, for files, a frame or a study."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from tercet.agreement.aggregation import aggregate_votes
from tercet.core.conditions import REACHED, TIE, apply_scheme
from tercet.core.errors import counted
from tercet.core.files import StrPath
from tercet.core.progress import progress_bar
from tercet.core.scheme import Scheme
from tercet.formats.votes import Columns
from tercet.workflows.agree_inputs import VoteSource, gather, require_votes


@dataclass(frozen=True, eq=False)
class Aggregated:
    """What `aggregate` found.

    Attributes:
        labels: the columns item, question, label, confidence and status. With `details`, also
            votes, soft_label (a JSON object of each label's probability) and text, if known.
        reading: how each file was read.
    """

    labels: pd.DataFrame
    reading: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def status_counts(self) -> pd.DataFrame:
        """Count the items by question (the index) and status (the columns)."""
        counts = self.labels.groupby(["question", "status"]).size().unstack(fill_value=0)
        statuses = [
            status for status in dict.fromkeys([*REACHED, TIE, *counts]) if status in counts
        ]
        return counts.loc[self.labels["question"].unique(), statuses]


def _with_rulings(labels: pd.DataFrame, rulings: pd.DataFrame) -> pd.DataFrame:
    """Put each ruling in place of the voted label. The soft label stays that of the votes."""
    key = ["item", "question"]
    ruled = rulings.astype(object).rename(columns={"label": "ruled"})
    labels = labels.astype(dict.fromkeys([*key, "label", "status"], object))
    labels = labels.merge(ruled, on=key, how="outer")
    ruling = labels.pop("ruled")
    return labels.assign(
        label=ruling.where(ruling.notna(), labels["label"]),
        status=labels["status"].mask(ruling.notna(), "ruling"),
        confidence=labels["confidence"].mask(ruling.notna()),
    )


def _under_scheme(labels: pd.DataFrame, scheme: Scheme) -> pd.DataFrame:
    """Apply conditions and rules. A question that nobody was asked gets no rows."""
    voted = set(labels["question"].unique())
    rules = {rule.name for rule in scheme.rules if not voted.isdisjoint(rule.questions)}
    settled = apply_scheme(labels, scheme)
    others = labels[~labels["question"].isin([target.name for target in scheme.targets])]
    kept = settled[settled["question"].isin(voted | rules)]
    return (pd.concat([kept, others]) if len(others) else kept).astype({"votes": "Int64"})


def _warnings(labels: pd.DataFrame) -> Iterator[str]:
    if ties := int((labels["status"] == TIE).sum()):
        yield f"The votes are tied in {counted(ties, 'row')}, and the label is left empty there."
    if lone := int(((labels["votes"] == 1) & (labels["status"] != "ruling")).sum()):
        yield f"The label rests on a single vote in {counted(lone, 'row')}."


@progress_bar("Aggregating votes")
def aggregate(
    source: VoteSource,
    *,
    method: str = "majority",
    columns: Columns | None = None,
    scheme: StrPath | Scheme | None = None,
    details: bool = False,
) -> Aggregated:
    """Settle each item's latest votes. A tie is never broken silently: it has no label.

    A scheme's conditions and rules are applied to the settled labels. In a study, excluded
    annotators are left out, and a ruling outranks the votes. `gold` adds imported labels.

    Args:
        source: a study, a frame of votes, or one or several files in any format that Tercet reads.
        method: ``"majority"``, ``"dawid-skene"`` or ``"mace"``.
        columns: which column is which, where that cannot be detected.
        scheme: a built-in scheme's name or a TOML file.
        details: add the number of votes, the soft label and the text.
    """
    inputs = gather(source, columns, scheme, "latest")
    votes = require_votes(inputs.latest_votes())
    labels = aggregate_votes(
        votes, method=method, scheme=inputs.scheme, kinds=inputs.kinds, soft=details
    )
    if inputs.rulings is not None and len(inputs.rulings):
        labels = _with_rulings(labels, inputs.rulings)
    if inputs.scheme:
        labels = _under_scheme(labels, inputs.scheme)
    warnings = (*inputs.warnings, *_warnings(labels))
    if not details:
        labels = labels.drop(columns="votes")
    elif "text" in inputs.items:
        labels["text"] = inputs.items["text"].reindex(labels["item"]).to_numpy()
    return Aggregated(labels.reset_index(drop=True), tuple(inputs.reading), warnings)
