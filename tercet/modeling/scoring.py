"""Scores files of predictions from any model, by the code that scores a baseline."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tercet.audit.leaks import item_keys
from tercet.core.annotators import NO_ANSWER
from tercet.core.errors import InputError, counted, listing, suggestion
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme
from tercet.core.text import name_key
from tercet.formats.labelled import Labelled
from tercet.formats.labelled.columns import Task
from tercet.formats.labelled.predicted_items import refuse_unknown
from tercet.formats.labelled.predicted_labels import WrittenAs
from tercet.formats.labelled.predictions import PredictionsFile, open_predictions
from tercet.formats.release.layout import SPLITS
from tercet.formats.tables import TableSource, reading_as
from tercet.modeling.corpus import Corpus, NothingToLearn, scored_units, spans_column, to_labels
from tercet.modeling.data.joining import joined
from tercet.modeling.data.loading import corpus_of, read_data_set
from tercet.modeling.data.votes import with_votes
from tercet.modeling.evaluation import LEAST_GROUPS, Score, commonest, score_answers
from tercet.modeling.reports.plots import check_picture, draw_ranking
from tercet.modeling.reports.significance import compare_marks, holm
from tercet.modeling.scores.votes import prior_of, with_vote_scores
from tercet.modeling.submitted import file_answer, run_answer

_ALL = "all"
_PAIR_COLUMNS = ["task", "better", "worse", "difference", "low", "high", "p", "p_mcnemar"]


@dataclass(frozen=True)
class Entry:
    """The scores of one file of predictions.

    Attributes:
        scores: for each task that it predicts, as in a `Run`.
        unscored: for each other task, the reason.
        unanswered: for each task, the items on which it says ``(no answer)``.
        predictions: ``task``, ``id``, ``gold`` and ``predicted`` for each scored item, and more.
    """

    name: str
    scores: dict[str, Score]
    unscored: dict[str, str]
    unanswered: dict[str, int]
    predictions: pd.DataFrame = field(repr=False, compare=False)


@dataclass(frozen=True)
class Scored:
    """The outcome of `score_predictions`.

    Attributes:
        ranking: ``task``, ``rank``, ``entry``, ``items``, ``macro_f1`` with the ``low`` and
            ``high`` of its 95% interval, ``accuracy`` and ``majority_f1``, best first.
        comparisons: for each ``task`` and each pair of entries, the ``better`` and the ``worse``,
            their ``difference`` in macro-F1 with its ``low`` and ``high``, and two-sided p-values:
            ``p`` from a paired bootstrap of the groups, and ``p_mcnemar`` for accuracy. Both have
            Holm's correction for the number of pairs in the task.
    """

    data: Path
    data_checksum: str
    split: str
    entries: list[Entry]
    ranking: pd.DataFrame = field(repr=False)
    comparisons: pd.DataFrame = field(repr=False)
    warnings: list[str]

    def draw(self, file: StrPath) -> None:
        """Draw the ranking with its intervals, as PNG, SVG or PDF."""
        draw_ranking(self.ranking, check_picture(Path(file)))

    def to_dict(self) -> dict[str, Any]:
        """Return all but the predictions. One entry's fields also stand at the top."""
        entries = [{k: v for k, v in vars(e).items() if k != "predictions"} for e in self.entries]
        for entry in entries:  # as in a run, a score states only the measures that apply
            entry["scores"] = {
                task: {key: one for key, one in vars(score).items() if one is not None}
                for task, score in entry["scores"].items()
            }
        return (entries[0] if len(entries) == 1 else {}) | vars(self) | {"entries": entries}


def score_predictions(
    data: StrPath,
    predictions: TableSource | Sequence[TableSource] | Mapping[str, TableSource],
    *,
    tasks: Sequence[str] = (),
    split: str | None = None,
    column: str | None = None,
    written_as: WrittenAs | None = None,
    ignore_extra: bool = False,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    context: Sequence[str] = (),
    group: str | None = None,
    blanks: Sequence[str] = (),
    encoding: str | None = None,
) -> Scored:
    """Score any model's predictions as `train` scores a baseline, and rank several.

    Every labelled item of the split needs a prediction. Arguments that are not listed here
    describe `data`, as they do for `train`.

    Args:
        data: a release, labelled files, or a published data set that Tercet knows.
        predictions: tables, frames or saved runs, or a mapping of names to them. Each has ``id``
            or ``text``, and for each task a column of labels, or of probabilities.
        tasks: those to score. By default, all that a file has a column for.
        split: ``train``, ``validation``, ``test`` or ``all``. By default test, or the only one.
        column: the column of predictions, where one task is scored.
        written_as: whether cells hold the labels' ``names`` or their ``numbers`` in the release.
        ignore_extra: pass over rows that are about no item of the data.

    Example:
        >>> score_predictions("releases/1.0.0", ["ours.csv", "theirs.csv"]).ranking
    """
    tasks, context, blanks = ([x] if isinstance(x, str) else x for x in (tasks, context, blanks))
    about: dict[str, Any] = {"scheme": scheme, "text": text, "context": context, "group": group}
    labelled = read_data_set(data, tasks=tasks, blanks=blanks, encoding=encoding, **about)
    corpus = corpus_of(labelled, tasks)
    if labelled.is_release and not scheme:
        corpus = with_votes(corpus, labelled)
    corpus = _with_keys(corpus, labelled)
    split = _chosen_split(corpus, split)
    part, learnt_from, warnings = _scored_part(corpus, split)
    names = _chosen_tasks(corpus, tasks)
    if column and len(names) > 1:
        raise InputError("--column holds one task.", f"Add --task with one of {listing(names)}.")
    entries, places = [], pd.Index(part.rows["place"])
    for name, source in _named(predictions).items():
        with reading_as(encoding):
            file = open_predictions(source, labelled, corpus.rows, places, text)
        file = replace(file, column=column, alone=len(names) == 1)
        file = replace(file, written_as=file.written_as or written_as)
        entry = _entry(name, file, part, {n: learnt_from[n] for n in names}, bool(tasks))
        entries.append(_against_votes(entry, source, file, part, learnt_from))
        if not ignore_extra:
            refuse_unknown(file.table, file.join)
        warnings += _notes(entries[-1])
    ranking = _ranking(entries, names)
    comparisons = _comparisons(ranking, {one.name: one for one in entries}, corpus.tasks)
    return Scored(labelled.path, labelled.checksum, split, entries, ranking, comparisons, warnings)


def _named(predictions: object) -> dict[str, TableSource]:
    """Name each file as briefly as tells it from the others."""
    if isinstance(predictions, Mapping):
        return dict(predictions)
    given: list[Any] = list(predictions) if isinstance(predictions, list | tuple) else [predictions]
    paths = [
        Path(f"frame {number}" if isinstance(one, pd.DataFrame) else one)
        for number, one in enumerate(given, start=1)
    ]
    for names in ([p.name if p.is_dir() else p.stem for p in paths], list(map(str, paths))):
        if given and len(set(names)) == len(given):
            return dict(zip(names, given, strict=True))
    raise InputError("A file is named twice, or none is.", "Name each file of predictions once.")


def _with_keys(corpus: Corpus, labelled: Labelled) -> Corpus:
    """Add what rows are joined by. A release's rows count even where their text is withheld."""
    blank = corpus.rows["text"].str.strip() == ""
    rows = corpus.rows.assign(key=item_keys(corpus.rows))
    rows["key"] = rows["key"].mask(blank, rows["id"])
    own = [column for column in labelled.others if name_key(column) == "id"]
    if own:
        rows["own_id"] = labelled.others[own[0]].str.strip()
    corpus = replace(corpus, rows=rows).take(~blank.to_numpy() | labelled.is_release)
    return replace(corpus, rows=corpus.rows.assign(place=corpus.rows.index))


def _chosen_split(corpus: Corpus, split: str | None) -> str:
    held = [name for name in SPLITS if corpus.within(name).any()]
    split = split or ("test" if len(held) > 1 or held == ["test"] else _ALL)
    if split not in (*held, _ALL):
        raise InputError(
            f"The data has no split {split!r}.", f"Give --split one of {listing([*held, _ALL])}."
        )
    return split


def _scored_part(corpus: Corpus, split: str) -> tuple[Corpus, dict[str, Corpus], list[str]]:
    """Return the rows to score, those that give each task its commonest answer, and warnings."""
    trained = corpus
    if split != _ALL:
        with suppress(NothingToLearn):
            trained = joined(corpus)  # what `train` learns from and scores
    part = corpus if split in (_ALL, "train") else trained
    part = part if split == _ALL else part.split(split)
    train = trained.split("train")
    learnt_from = {name: train if train.known(name).any() else part for name in corpus.tasks}
    warnings = list((trained if split == "validation" else corpus).warnings)
    if (groups := part.rows["group"].nunique()) < min(LEAST_GROUPS, len(part)):
        warnings.append(
            f"There are only {counted(groups, 'group')} to score. The intervals treat the items as "
            "independent, and may be too narrow."
        )
    return part, learnt_from, warnings


def _chosen_tasks(corpus: Corpus, names: Sequence[str]) -> list[str]:
    by_key = {name_key(name): name for name in corpus.tasks}
    for name in (name for name in names if name_key(name) not in by_key):
        mend = f"{suggestion(name, corpus.tasks)}The tasks are {listing(corpus.tasks)}."
        raise InputError(f"There is no task {name!r}.", mend)
    return list(dict.fromkeys(by_key[name_key(name)] for name in names)) or list(corpus.tasks)


def _entry(
    name: str, file: PredictionsFile, part: Corpus, learnt_from: dict[str, Corpus], required: bool
) -> Entry:
    scores, unscored, unanswered, frames = {}, {}, {}, []
    whole = replace(part, rows=part.rows.assign(split="scored"))
    for task in map(part.tasks.__getitem__, learnt_from):
        if why := whole.lone_class(task.name, "scored"):
            unscored[task.name] = why
            continue
        rows = part.rows.assign(task=task.name)[known := part.known(task.name)]
        if task.behaviour.marks_text:
            rows["gold"] = rows[spans_column(task.name)]
        else:
            rows["gold"] = to_labels(task, part.gold[task.name][known])
        rows = rows.set_index("place")
        if (answers := file.answers(task, rows["gold"])) is None:
            unscored[task.name] = f"No column holds predictions for {task.name!r}."
            continue
        said, _ = answers
        if refused := int((said == NO_ANSWER).sum()):
            unanswered[task.name] = refused
        rows["predicted"] = said.replace(NO_ANSWER, task.behaviour.store([]) or NO_ANSWER)
        train = learnt_from[task.name]
        majority = commonest(task, train.gold[task.name][train.known(task.name)])
        scores[task.name] = score_answers(task, rows, majority)
        frames.append(rows)
    if not scores or (required and unscored):
        raise file.table.error(
            " ".join(unscored.values()),
            f"Name each column for its task, or give --task and --column. The columns are "
            f"{file.table.column_list}.",
        )
    return Entry(name, scores, unscored, unanswered, pd.concat(frames, ignore_index=True))


def _against_votes(
    entry: Entry, source: TableSource, file: PredictionsFile, part: Corpus, train: dict[str, Corpus]
) -> Entry:
    """Add the scores against the votes, where every item with votes has probabilities."""
    scores = dict(entry.scores)
    for name in (one for one in scores if part.voted(one).any()):
        said = entry.predictions.loc[entry.predictions["task"] == name, "predicted"]
        saved = run_answer(source, file.data.checksum, part, name, said)
        if answer := saved or file_answer(file, part, name, said):
            prior = prior_of(train[name], name)
            scores[name] = with_vote_scores(scores[name], part, name, answer, prior)
    return replace(entry, scores=scores)


def _notes(entry: Entry) -> list[str]:
    notes = [f"{why} It is not scored." for why in entry.unscored.values()]
    notes += [
        f"{task!r} has {NO_ANSWER} for {counted(n, 'item')}, scored as giving no label."
        for task, n in entry.unanswered.items()
    ]
    notes += [
        f"{task!r} equals the gold on every item. Check that it is no copy of the labels."
        for task, score in entry.scores.items()
        if score.accuracy == 1
    ]
    return [f"{entry.name}: {note}" for note in notes]


def _ranking(entries: Sequence[Entry], tasks: Sequence[str]) -> pd.DataFrame:
    rows = []
    for task in tasks:
        scores = {one.name: one.scores[task] for one in entries if task in one.scores}
        for name, one in sorted(scores.items(), key=lambda pair: -pair[1].macro_f1):
            rank = 1 + sum(other.macro_f1 > one.macro_f1 for other in scores.values())
            figures = (one.items, one.macro_f1, *one.ci, one.accuracy, one.majority_f1)
            rows.append((task, rank, name, *figures))
    columns = "task rank entry items macro_f1 low high accuracy majority_f1"
    return pd.DataFrame(rows, columns=columns.split())


def _comparisons(
    ranking: pd.DataFrame, entries: Mapping[str, Entry], tasks: Mapping[str, Task]
) -> pd.DataFrame:
    found = []
    for task, names in ranking.groupby("task", sort=False)["entry"]:
        frames = [entries[name].predictions for name in names]
        frames = [frame[frame["task"] == task] for frame in frames]
        answers = [frames[0]["gold"], *(frame["predicted"] for frame in frames)]
        units, (gold, *marks) = scored_units(tasks[str(task)], frames[0], *answers)
        pairs = list(combinations(zip(names, marks, strict=True), 2))
        tests = [compare_marks(str(task), units, gold, [b], [a]) for (_, a), (_, b) in pairs]
        p_values = np.array([[one.p_bootstrap, one.p_mcnemar] for one in tests]).reshape(-1, 2)
        corrected = zip(*(holm(column.tolist()) for column in p_values.T), strict=True)
        for ((better, _), (worse, _)), one, ps in zip(pairs, tests, corrected, strict=True):
            found.append((task, better, worse, one.difference, *one.ci, *ps))
    return pd.DataFrame(found, columns=_PAIR_COLUMNS)
