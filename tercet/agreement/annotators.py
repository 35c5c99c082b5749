"""Figures for each annotator: volume, labels, agreement with the others, speed and drift."""

import string
from collections.abc import Collection

import numpy as np
import pandas as pd

from tercet.agreement.coded import Codes, Floats, Mask, add_up, renumber
from tercet.agreement.intervals import difference, wilson
from tercet.agreement.labels import held_by
from tercet.agreement.leave_one_out import Work, alpha_without, majority_of_others
from tercet.agreement.tally import Tally

_FEWEST_FOR_DRIFT = 20
_MOST_LEANINGS = 12


def _with_interval(name: str, figures: tuple[Floats, Floats, Floats]) -> dict[str, Floats]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


def _drift(annotator: Codes, annotators: int, times: pd.Series, agrees: Mask) -> dict[str, Floats]:
    """Compare the earlier and the later half of each person's votes, by their own median time."""
    middle = times.groupby(annotator).transform("median")
    halves = []
    for half in ((times <= middle).to_numpy(), (times > middle).to_numpy()):
        trials = add_up(annotator, half, annotators)
        hits = add_up(annotator, half & agrees, annotators)
        halves.append(wilson(hits, trials * (trials >= _FEWEST_FOR_DRIFT)))
    early, late = halves
    return {"early": early[0], "late": late[0], **_with_interval("drift", difference(early, late))}


def _leaning(tally: Tally, work: Work) -> dict[str, object]:
    """Find the label that each person chooses most in excess of the others on the same items."""
    choices, held = held_by(tally)
    common = np.argsort(-tally.paired_votes @ held, kind="stable")[:_MOST_LEANINGS]
    size = tally.size[tally.cell_pattern]
    compared = np.maximum(work.total(size[work.cell] >= 2), 1)
    excess, error = np.zeros((2, len(common), work.annotators))
    for row, choice in enumerate(common):
        own = held[tally.cell_label, choice]
        chosen = tally.per_pattern(tally.cell_count * own)[tally.cell_pattern]
        gap = ((own * size - chosen) / np.maximum(size - 1, 1))[work.cell]
        excess[row], error[row] = work.total(gap) / compared, work.total(gap**2) ** 0.5 / compared
    top = excess.round(10).argmax(axis=0), np.arange(work.annotators)
    leans_to = np.array(choices, dtype=object)[common[top[0]]]
    leans_to[excess[top] < 1e-10] = None
    return {"leans_to": leans_to, "lean": excess[top], "lean_error": error[top]}


def _control_accuracy(controls: pd.DataFrame, names: list[str]) -> dict[str, Floats | Codes]:
    who = pd.Index(names).get_indexer(controls["annotator"].astype(str))
    right = controls["right"].to_numpy(dtype=bool)[who >= 0]
    seen = np.bincount(who[who >= 0], minlength=len(names))
    accuracy = wilson(add_up(who[who >= 0], right, len(names)), seen.astype(float))
    return {"controls": seen, **_with_interval("control_accuracy", accuracy)}


def _confusion(tally: Tally, work: Work, others: Codes, names: list[str]) -> pd.DataFrame:
    labels = tally.label_count
    shape = (len(names), labels + 1, labels)
    cells = (work.annotator, others[work.cell] + 1, tally.cell_label[work.cell])
    keys, key = renumber(np.ravel_multi_index(cells, shape), int(np.prod(shape)))
    who, theirs, own = np.unravel_index(keys, shape)
    spelled = pd.Index([None, *tally.votes.labels])
    return pd.DataFrame(
        {
            "annotator": pd.Index(names).take(who),
            "others": spelled.take(theirs),
            "label": spelled.take(own + 1),
            "votes": add_up(key, work.votes, len(keys)).astype(int),
        }
    )


def _by_name(tally: Tally) -> tuple[list[str], Codes]:
    """Number the annotators who have votes in the order of their names."""
    present, annotator = renumber(tally.votes.annotator, len(tally.votes.annotators))
    names = np.array(list(map(str, tally.votes.annotators[present].tolist())), dtype=object)
    # Among names that differ only in a number, the shorter has the smaller one.
    keys = [(name.rstrip(string.digits), len(name), name) for name in names]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    return names[order].tolist(), np.argsort(order)[annotator]


def annotator_figures(
    tally: Tally,
    frame: pd.DataFrame,
    alpha: float | None,
    controls: pd.DataFrame | None,
    excluded: Collection[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one row per annotator, and what each chose against the majority of the others.

    Args:
        frame: the votes table behind the tally, for its times.
        controls: votes on controls for this question, as ``annotator`` and ``right``.
    """
    names, annotator = _by_name(tally)
    work = Work.of(tally, annotator, len(names))
    others = majority_of_others(tally)
    judged, agrees = others >= 0, others == tally.cell_label
    everything = np.ones(len(work.cell), dtype=bool)
    volume, compared = work.total(everything), work.total(judged[work.cell])
    chosen = work.by_label(tally.cell_label[work.cell], everything, tally.label_count)
    choices, held = held_by(tally)
    shares = (chosen @ held / volume[:, None]).round(6).tolist()
    without = alpha_without(tally, work, others)
    columns: dict[str, object] = {
        "annotator": names,
        "excluded": [name in excluded for name in names],
        "votes": volume.astype(int),
        "label_shares": [dict(zip(choices, row, strict=True)) for row in shares],
        **_leaning(tally, work),
        "compared": compared.astype(int),
        **_with_interval("agreement", wilson(work.total(agrees[work.cell]), compared)),
        "alpha_without": without,
        "alpha_change": without - (np.nan if alpha is None else alpha),
    }
    if controls is not None and len(controls):
        columns |= _control_accuracy(controls, names)
    rows = tally.votes.rows
    if "seconds" in frame and frame["seconds"].notna().any():
        seconds = pd.Series(frame["seconds"].to_numpy(dtype=float, na_value=np.nan)[rows])
        columns["median_seconds"] = seconds.groupby(annotator).median().to_numpy()
    if "submitted_at" in frame and frame["submitted_at"].notna().any():
        kept = judged[tally.vote_cell]
        times = frame["submitted_at"].iloc[rows[kept]]
        columns |= _drift(annotator[kept], len(names), times, agrees[tally.vote_cell][kept])
    return pd.DataFrame(columns).round(10), _confusion(tally, work, others, names)
