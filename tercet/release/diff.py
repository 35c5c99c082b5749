"""What changed between two releases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from tercet.core.files import StrPath
from tercet.core.progress import progress_bar
from tercet.core.scheme import Scheme
from tercet.formats.release.kinds import GOLD_COLUMNS
from tercet.formats.release.manifest import Agreed, Baseline
from tercet.formats.release.reading import Opened, open_release
from tercet.release.scores import later_scores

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
        withdrawn: ``id`` and ``split``.
        left_out: ``id``, ``split`` and ``reason``, for those that the study still has.
        corrected: ``id``, the id that it ``replaces``, and ``text``.
        relabelled: ``id``, ``question``, ``before``, ``after``, ``status`` (how the new label
            was reached, or why there is none) and ``text``.
        moved: ``id``, and the split ``before`` and ``after``. Within one study it is empty.
        scheme: a sentence for each question or label that was added or removed.
        agreement: first-pass agreement, by question and coefficient.
        scores: test macro-F1, by task and run.
    """

    before: str
    after: str
    counts: dict[str, int]
    added: pd.DataFrame
    withdrawn: pd.DataFrame
    left_out: pd.DataFrame
    corrected: pd.DataFrame
    relabelled: pd.DataFrame
    moved: pd.DataFrame
    scheme: list[str]
    agreement: list[FigureChange]
    scores: list[FigureChange]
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
    baselines: Sequence[Baseline]

    @classmethod
    def of(cls, release: Opened, later: Sequence[Baseline] = ()) -> "Side":
        manifest = release.manifest
        records = (release.record("corrections"), release.record("left_out"))
        runs = [*manifest.baselines, *later]
        return cls(
            manifest.version, release.scheme, release.rows, *records, manifest.agreement, runs
        )


@progress_bar("Comparing")
def diff_releases(before: StrPath, after: StrPath) -> Difference:
    """List the items added, withdrawn and relabelled, and what happened to the figures."""
    releases = [open_release(path) for path in (before, after)]
    return compare(*(Side.of(one, later_scores(one.path)[0]) for one in releases))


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
    frames = {
        "added": new.rows.drop(both)[["split", "text"]],
        "withdrawn": gone[reasons.isna()],
        "left_out": gone.assign(reason=reasons)[reasons.notna()],
        "corrected": corrected.assign(text=new.rows["text"].reindex(corrected.index)),
        "relabelled": _relabelled(earlier.loc[both], new.rows.loc[both], old.scheme, new.scheme),
        "moved": splits[splits["before"] != splits["after"]],
    }
    counts = {name: frame.index.nunique() for name, frame in frames.items()}
    tested = [set(rows.index[rows["split"] == "test"]) for rows in (earlier, new.rows)]
    warnings = []
    if old.baselines and new.baselines and tested[0] != tested[1]:
        warnings.append("The test splits differ, so the scores are not on the same items.")
    return Difference(
        before=old.version,
        after=new.version,
        counts=counts,
        **{name: frame.rename_axis("id").reset_index() for name, frame in frames.items()},
        scheme=_scheme_changes(old.scheme, new.scheme),
        agreement=_side_by_side(_coefficients(old), _coefficients(new)),
        scores=_side_by_side(_scores(old, new), _scores(new, old)),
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
            labels.map({one: target.canonical(one) for one in respelt})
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
        for label in earlier.labels:
            spelled = target.canonical(label)
            if label not in target.labels:
                fate = f"now counts as {spelled}" if spelled else "was removed"
                changes.append(f"The label {label} of {target.name} {fate}.")
        gained = [label for label in target.labels if label not in earlier.labels]
        changes += [f"{target.name} gained the label {label}." for label in gained]
    return changes + [f"{one.name} was added." for one in now.targets if one.name not in kept]


Figures = dict[tuple[str, str], float | None]


def _coefficients(side: Side) -> Figures:
    return {
        (name, key): one.coefficients[key].value
        for name, one in side.agreement.items()
        for key in GOLD_COLUMNS[side.scheme.question(name).kind].agreement
    }


def _scores(side: Side, other: Side) -> Figures:
    """Runs that differ in their seed alone are averaged."""
    found: dict[tuple[str, str], list[float]] = {}
    for run in side.baselines:
        title = run.title_among([*side.baselines, *other.baselines])
        for task, score in run.scores.items():
            found.setdefault((task, title), []).append(score.macro_f1)
    return {key: sum(values) / len(values) for key, values in found.items()}


def _side_by_side(old: Figures, new: Figures) -> list[FigureChange]:
    return [FigureChange(*key, old.get(key), new.get(key)) for key in {**new, **old}]
