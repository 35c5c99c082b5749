"""What changed between two releases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.core.errors import listing
from tercet.core.files import StrPath
from tercet.core.progress import progress_bar
from tercet.core.scheme import RETIRED, Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.layout import WITHDRAWN
from tercet.formats.release.manifest import Agreed
from tercet.formats.release.reading import Opened, open_release
from tercet.release.score_changes import (
    ScoreChange,
    Tested,
    answer_now,
    label_now,
    lost_labels,
    score_change,
)
from tercet.release.scores import Result, read_results

_RELABELLED = ["id", "question", "before", "after", "status", "text"]


@dataclass(frozen=True)
class FigureChange:
    """A figure in both releases. It is None in one that does not have it."""

    name: str
    measure: str
    before: float | None
    after: float | None


@dataclass(frozen=True)
class Difference:
    """How one release differs from another. Labels are compared in the newer scheme's spelling.

    Attributes:
        added: ``id``, ``split`` and ``text``.
        withdrawn: ``id`` and ``split``, for those that the newer release records as withdrawn.
        left_out: ``id``, ``split`` and ``reason``, for all others that it lacks.
        corrected: ``id``, the id that it ``replaces``, and ``text``.
        relabelled: ``id``, ``question``, ``before``, ``after``, ``status`` (how the new label
            was reached, or why there is none) and ``text``.
        reworded: the same for lists of written answers, which are no labels. `counts` has it only
            where there are some.
        moved: ``id``, and the split ``before`` and ``after``. Within one study it is empty.
        scheme: a sentence for each question or label that was added, renamed or removed.
        agreement: first-pass agreement, by question and coefficient.
        scores: test macro-F1, by task and run.
        score_changes: for runs that both have, the score on the test items that they share, and
            what the change came from.
    """

    before: str
    after: str
    counts: dict[str, int]
    added: pd.DataFrame
    withdrawn: pd.DataFrame
    left_out: pd.DataFrame
    corrected: pd.DataFrame
    relabelled: pd.DataFrame
    reworded: pd.DataFrame
    moved: pd.DataFrame
    scheme: list[str]
    agreement: list[FigureChange]
    scores: list[FigureChange]
    score_changes: list[ScoreChange]
    warnings: list[str]


@dataclass(frozen=True)
class Side:
    """What is compared of one release, which may not be written yet."""

    version: str
    scheme: Scheme
    rows: pd.DataFrame
    corrections: pd.DataFrame
    left_out: pd.DataFrame
    agreement: Mapping[str, Agreed]
    results: Sequence[Result]

    @classmethod
    def of(cls, release: Opened, *, later_runs: bool = True) -> "Side":
        manifest = release.manifest
        records = (release.record("corrections"), release.record("left_out"))
        runs = read_results(release.path)[: None if later_runs else len(manifest.baselines)]
        return cls(
            manifest.version, release.scheme, release.rows, *records, manifest.agreement, runs
        )


@progress_bar("Comparing")
def diff_releases(before: StrPath, after: StrPath) -> Difference:
    """List the items added, withdrawn and relabelled, and what happened to the figures."""
    return compare(Side.of(open_release(before)), Side.of(open_release(after)))


def compare(old: Side, new: Side) -> Difference:
    replaced_by = _replacements(old, new)
    earlier = old.rows.rename(index=replaced_by)
    both = new.rows.index.intersection(earlier.index)
    gone = earlier.drop(both)[["split"]]
    ends = _corrected_ids(new)
    reason_of = new.left_out.set_index("item")["reason"]
    reasons = reason_of.reindex([ends.get(key, key) for key in gone.index]).set_axis(gone.index)
    splits = pd.DataFrame({"before": earlier["split"][both], "after": new.rows["split"][both]})
    corrected = pd.DataFrame(
        {"replaces": list(replaced_by)}, index=pd.Index(replaced_by.values(), dtype=str)
    )
    changed = _relabelled(earlier.loc[both], new.rows.loc[both], old.scheme, new.scheme)
    written = [one.name for one in new.scheme.questions if one.behaviour.is_written]
    frames = {
        "added": new.rows.drop(both)[["split", "text"]],
        "withdrawn": gone[reasons == WITHDRAWN],
        "left_out": gone.assign(reason=reasons.fillna("not recorded"))[reasons != WITHDRAWN],
        "corrected": corrected.assign(text=new.rows["text"].reindex(corrected.index)),
        "relabelled": changed[~changed["question"].isin(written)],
        "reworded": changed[changed["question"].isin(written)],
        "moved": splits[splits["before"] != splits["after"]],
    }
    counts = {name: frame.index.nunique() for name, frame in frames.items()}
    if not counts["reworded"]:
        del counts["reworded"]
    tested = [set(rows.index[rows["split"] == "test"]) for rows in (earlier, new.rows)]
    runs = _runs(old, new), _runs(new, old)
    changes, warnings = _score_changes(old, new, runs, replaced_by)
    if old.results and new.results and tested[0] != tested[1] and not changes:
        warnings.append("The test splits differ, so the scores are not on the same items.")
    return Difference(
        before=old.version,
        after=new.version,
        counts=counts,
        **{name: frame.rename_axis("id").reset_index() for name, frame in frames.items()},
        scheme=_scheme_changes(old.scheme, new.scheme),
        agreement=_side_by_side(_coefficients(old), _coefficients(new)),
        scores=_side_by_side(*map(_scores, runs)),
        score_changes=changes,
        warnings=warnings,
    )


def _corrected_ids(side: Side) -> dict[str, str]:
    """Map the id of each corrected text to the one that it has now."""
    links = dict(zip(side.corrections["replaces"], side.corrections["item"], strict=True))
    ends = {}
    for start, end in sorted(links.items()):
        for _ in links:  # bounded, for a release that was edited into a circle
            if end not in links:
                break
            end = links[end]
        ends[start] = end
    return ends


def _replacements(old: Side, new: Side) -> dict[str, str]:
    """Map each item of the older release to the new item that its corrected text became."""
    replaced_by: dict[str, str] = {}
    taken = set()
    for start, end in _corrected_ids(new).items():
        replaced = start in old.rows.index and start not in new.rows.index
        if replaced and end in new.rows.index and end not in old.rows.index and end not in taken:
            replaced_by[start] = end
            taken.add(end)
    return replaced_by


def _relabelled(old: pd.DataFrame, new: pd.DataFrame, was: Scheme, now: Scheme) -> pd.DataFrame:
    parts = [pd.DataFrame(columns=_RELABELLED).set_index("id")]
    for earlier in was.targets:
        if (target := now.find(earlier.name)) is None:
            continue
        labels = old[earlier.name]
        respelt = labels.dropna().unique() if earlier.labels else ()  # a written answer has none
        before = (
            labels.map({one: answer_now(one, earlier, target) for one in respelt})
            .astype(object)
            .fillna(labels)
        )
        columns = [GOLD_COLUMNS[one.kind] for one in (earlier, target)]
        before, after = (
            cells.map(column.compared, na_action="ignore").astype(object)
            for cells, column in zip((before, new[target.name]), columns, strict=True)
        )
        changed = before.fillna("") != after.fillna("")
        before, after = (
            cells.map(column.among_changes, na_action="ignore").astype(object)
            for cells, column in zip((before, after), columns, strict=True)
        )
        status, text = new[f"{target.name}_status"], new["text"]
        values = (target.name, before, after, status, text)
        parts.append(pd.DataFrame(dict(zip(_RELABELLED[1:], values, strict=True)))[changed])
    return pd.concat(parts).sort_index(kind="stable")


def _scheme_changes(was: Scheme, now: Scheme) -> list[str]:
    changes, kept = [], set()
    for earlier in was.targets:
        if (target := now.find(earlier.name)) is None:
            changes.append(f"{earlier.name} was removed.")
            continue
        kept.add(target.name)
        if target.name != earlier.name:
            changes.append(f"{earlier.name} is now called {target.name}.")
        fates = {one: label_now(one, earlier, target) for one in earlier.labels}
        gained = [one for one in target.labels if one not in fates and not one.endswith(RETIRED)]
        for label in (one for one in fates if one not in target.labels):
            spelled = fates[label]
            fate = f"now counts as {spelled}" if spelled else "was removed"
            if spelled in gained and list(fates.values()).count(spelled) == 1:
                fate = f"is now called {spelled}"
                gained.remove(spelled)
            changes.append(f"The label {label} of {target.name} {fate}.")
        changes += [f"{target.name} gained the label {label}." for label in gained]
    return changes + [f"{one.name} was added." for one in now.targets if one.name not in kept]


Figures = dict[tuple[str, str], float | None]


def _coefficients(side: Side) -> Figures:
    return {
        (name, key): one.coefficients[key].value
        for name, one in side.agreement.items()
        for key in GOLD_COLUMNS[side.scheme.question(name).kind].agreement
    }


Runs = dict[tuple[str, str], list[Result]]


def _runs(side: Side, other: Side) -> Runs:
    """Sort a release's results by task and title. Those of one title differ in their seed alone."""
    found: Runs = {}
    among = [one.baseline for one in (*side.results, *other.results)]
    for result in side.results:
        for task in result.baseline.scores:
            found.setdefault((task, result.baseline.title_among(among)), []).append(result)
    return found


def _scores(runs: Runs) -> Figures:
    return {
        key: sum(one.baseline.scores[key[0]].macro_f1 for one in seeds) / len(seeds)
        for key, seeds in runs.items()
    }


def _score_changes(
    old: Side, new: Side, runs: tuple[Runs, Runs], replaced_by: dict[str, str]
) -> tuple[list[ScoreChange], list[str]]:
    changes, lacking, left_out = list[ScoreChange](), dict[str, None](), []
    earlier = old.rows.rename(index=replaced_by)
    for (task, title), seeds in runs[0].items():
        was, now = old.scheme.find(task), new.scheme.find(task)
        if not was or not now or (now.name, title) not in runs[1]:
            continue
        kept = [
            [one for one in results if one.predictions is not None]
            for results in (seeds, runs[1][now.name, title])
        ]
        for side, results in zip((old, new), kept, strict=True):
            lacking |= {} if results else {f"{title} on {side.version}": None}
        before = Tested.of(was, earlier, kept[0], replaced_by)
        after = Tested.of(now, new.rows, kept[1], {})
        if before and after and (lost := lost_labels(before, after)):
            left_out.append(
                f"{title} is not compared on the shared test items for {now.name}: in "
                f"{old.version} it gave {listing(lost)}, which {new.version} has neither as a "
                "label nor among its `aliases`."
            )
        elif before and after:
            changes += filter(None, [score_change(title, before, after)])
    return changes, left_out + [
        f"No predictions were kept for {one}, so it is not scored on the shared test items. "
        "Training it again keeps them."
        for one in lacking
    ]


def _side_by_side(old: Figures, new: Figures) -> list[FigureChange]:
    return [FigureChange(*key, old.get(key), new.get(key)) for key in {**new, **old}]
