"""Figures for each annotator: volume, labels, agreement with the others, speed and drift."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tercet.agreement.coded import Codes, Floats, Mask, add_up, renumber
from tercet.agreement.intervals import difference, wilson
from tercet.agreement.labels import held_by
from tercet.agreement.leave_one_out import Work, alpha_without, majority_of_others
from tercet.agreement.tally import Tally

_FEWEST_FOR_DRIFT = 20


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
    order = np.argsort(names, kind="stable")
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
    columns = {
        "annotator": names,
        "excluded": [name in excluded for name in names],
        "votes": volume.astype(int),
        "label_shares": [dict(zip(choices, row, strict=True)) for row in shares],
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
