"""Parts a change in score between two releases into its causes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tercet.core.scheme import Question, Rule
from tercet.formats.labelled.columns import Task
from tercet.modeling.corpus import scored_units
from tercet.modeling.evaluation import macro_f1
from tercet.modeling.reports.significance import compare_marks
from tercet.release.scores import Result


@dataclass(frozen=True)
class ScoreChange:
    """One run's macro-F1 in two releases. The three parts add up to `after` less `before`.

    Attributes:
        before, after: on each release's own test split.
        shared: the number of test items that have this label in both.
        shared_before, shared_after: each release's run on those items, by the newer labels.
        from_items: what the test items that only one release has changed.
        from_labels: what relabelling the shared items did to the older run's score.
        from_model: `shared_after` less `shared_before`, with its paired 95% interval in `model_ci`.
    """

    task: str
    run: str
    before: float
    after: float
    shared: int
    shared_before: float
    shared_after: float
    from_items: float
    from_labels: float
    from_model: float
    model_ci: tuple[float, float]


@dataclass(frozen=True)
class Tested:
    """One release's labelled test items for a task, and what each seed of a run said of them."""

    target: Question | Rule
    rows: pd.DataFrame
    said: list["pd.Series[str]"]
    stated: float

    @classmethod
    def of(
        cls,
        target: Question | Rule,
        rows: pd.DataFrame,
        runs: Sequence[Result],
        new_ids: dict[str, str],
    ) -> "Tested | None":
        """Return None unless the kept predictions give the score that the release states."""
        rows = rows[rows["split"] == "test"].dropna(subset=target.name)
        said = []
        for frame in (run.predictions for run in runs if run.predictions is not None):
            own = frame[frame["task"] == target.name].set_index("id")["predicted"]
            said.append(own.rename(index=new_ids).reindex(rows.index))
        # Spans are scored by the words of a text, which a release may withhold.
        hidden = target.behaviour.marks_text and rows["text"].isna().any()
        if hidden or rows.empty or not said or any(one.isna().any() for one in said):
            return None
        stated = float(np.mean([run.baseline.scores[target.name].macro_f1 for run in runs]))
        tested = cls(target, rows, said, stated)
        return tested if np.isclose(tested.score(rows.index), stated) else None

    @property
    def task(self) -> Task:
        return Task(self.target.name, self.target.labels, self.target.kind)

    def score(self, ids: pd.Index) -> float:
        answers = (one[ids] for one in (self.rows[self.target.name], *self.said))
        _, (gold, *said) = scored_units(self.task, self.rows.loc[ids], *answers)
        return float(np.mean([macro_f1(gold, one) for one in said]))


def label_now(label: str, was: Question | Rule, now: Question | Rule) -> str | None:
    """Return a newer scheme's name for a label. After two renamings they share only an alias."""
    by_alias = {now.spelled(one) for one in was.aliases.get(label, ())} - {None}
    return now.spelled(label) or (by_alias.pop() if len(by_alias) == 1 else None)


def answer_now(answer: str, was: Question | Rule, now: Question | Rule) -> str | None:
    """Return an answer in a newer scheme's spelling, or None if one of its labels has none."""
    return now.behaviour.parse(answer, lambda label: label_now(label, was, now))


def lost_labels(old: Tested, new: Tested) -> list[str]:
    """Return the labels that the older run gave, and that the newer one cannot be scored on."""
    answers = {answer for said in old.said for answer in said}
    given = {label for answer in answers for label in old.target.behaviour.chosen(answer)}
    return sorted(one for one in given if label_now(one, old.target, new.target) is None)


def score_change(run: str, old: Tested, new: Tested) -> ScoreChange | None:
    """Compare two runs that have no `lost_labels`."""
    shared = old.rows.index.intersection(new.rows.index)
    if new.target.behaviour.marks_text:
        shared = shared[old.rows["text"][shared] == new.rows["text"][shared]]
    if shared.empty or old.target.kind != new.target.kind:
        return None
    rows = new.rows.loc[shared].assign(id=shared, gold=lambda frame: frame[new.target.name])
    answers = [
        one[shared].map(lambda said: answer_now(said, old.target, new.target)) for one in old.said
    ]
    answers += [one[shared] for one in new.said]
    units, (gold, *said) = scored_units(new.task, rows, rows["gold"], *answers)
    sides = said[: len(old.said)], said[len(old.said) :]
    paired = compare_marks(new.task.name, units.reset_index(drop=True), gold, *sides)
    then, after = old.score(shared), new.score(shared)
    before = after - paired.difference
    return ScoreChange(
        task=new.task.name,
        run=run,
        before=old.stated,
        after=new.stated,
        shared=len(shared),
        shared_before=before,
        shared_after=after,
        from_items=(then - old.stated) + (new.stated - after),
        from_labels=before - then,
        from_model=paired.difference,
        model_ci=paired.ci,
    )
