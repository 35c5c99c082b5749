"""Settles everything about a run before it starts: its data, tasks, settings and key."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tercet.core.errors import InputError, counted, listing
from tercet.core.text import digest
from tercet.formats.labelled.columns import Task
from tercet.formats.release.layout import SPLITS
from tercet.modeling.corpus import Corpus, NothingToLearn, given_column, to_labels
from tercet.modeling.data.loading import choose_tasks
from tercet.modeling.evaluation import LEAST_GROUPS
from tercet.modeling.interface import folder_revision
from tercet.modeling.keys import TRAINING_VERSION, keyed_settings
from tercet.modeling.methods import Method
from tercet.modeling.settings import PretrainedSettings, Settings

_SAMPLE_SEED = 0  # not the run's: runs that are compared must see the same items


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start. The corpus has a test split only if it is to be tested."""

    corpus: Corpus
    method: Method
    settings: Settings
    seed: int
    unscored: dict[str, str]
    given: dict[str, Task]

    @cached_property
    def key(self) -> str:
        decisive = [
            TRAINING_VERSION,
            self.method.name,
            self.seed,
            keyed_settings(self.settings),
            os.environ.get("WORLD_SIZE", "1"),  # each process adds a batch to every step
            *self.corpus.fingerprint,
            _local_files(self.settings),
            *self.settings.keyed_choices(self.corpus),
        ]
        return digest(json.dumps(decisive, sort_keys=True), 12)

    @property
    def scored(self) -> dict[str, Task]:
        return {name: self.corpus.tasks[name] for name in self.settings.scored_tasks(self.corpus)}

    @property
    def context(self) -> list[str]:
        """The fields of context that the scored tasks are learnt with."""
        whole = [name for name, task in self.scored.items() if not task.behaviour.marks_text]
        return self.corpus.only(whole).context_names if whole else []

    @property
    def name(self) -> str:
        return f"{self.method.name}-{self.key}"


def _local_files(settings: Settings) -> str | None:
    """A model in a folder can change under its name."""
    if not isinstance(settings, PretrainedSettings) or not Path(settings.model).is_dir():
        return None
    return folder_revision(Path(settings.model))


def plan_run(
    corpus: Corpus,
    method: Method,
    settings: Mapping[str, object],
    *,
    tasks: Sequence[str] = (),
    seed: int = 0,
    test: bool = True,
) -> Plan:
    """Check the settings, choose the tasks, and cut the corpus down to what the run may see."""
    checked = method.check_settings(settings)
    _check_trainable(corpus.take((corpus.rows["data"] == 0).to_numpy()))
    notes = list(corpus.warnings)
    given = {name: corpus.tasks[name] for name in choose_tasks(corpus, checked.given_columns)}
    of_spans = [n for n, task in corpus.tasks.items() if task.behaviour.marks_text]
    usual = corpus.tasks if method.every_task else corpus.defaults
    names = choose_tasks(corpus, tasks) or [name for name in usual if name not in given]
    refused = [name for name in (*names, *given, *checked.named_tasks) if name in of_spans]
    if refused and not method.marks_words:
        raise InputError(
            f"The method {method.name} labels whole texts, and {listing(refused)} asks for spans.",
            "Use --method linear, or name other tasks.",
        )
    if method.with_neighbours:
        taken = {0, *map(corpus.data_of, names)}
        names += [name for name in corpus.defaults if corpus.data_of(name) not in taken]
    _check_task_names(corpus, checked, names)
    test_texts = set(corpus.rows["key"][corpus.within("test")].tolist())
    # Sampled before the tasks are narrowed, so that runs on different ones have the same rows.
    corpus = corpus.only(list(dict.fromkeys([*names, *corpus.defaults, *given])) or [*corpus.tasks])
    # A neighbour that only helps has no use for its validation and test rows.
    targets = set(map(corpus.data_of, checked.scored_tasks(corpus)))
    corpus = corpus.take(corpus.within("train") | corpus.rows["data"].isin(targets).to_numpy())
    for split in SPLITS if test else SPLITS[:2]:
        before = int(corpus.within(split).sum())
        if split == "train":
            corpus = corpus.sample(split, checked.neighbour_cap, _SAMPLE_SEED, spared=targets)
        corpus = corpus.sample(split, getattr(checked, f"max_{split}"), _SAMPLE_SEED)
        if (after := int(corpus.within(split).sum())) < before:
            notes.append(f"A sample of {after:,} of the {before:,} {split} items is used.")
    for column in given:
        known = corpus.known(column)
        corpus = corpus.take(known)
        labels = to_labels(corpus.tasks[column], corpus.gold[column])
        corpus = replace(corpus, rows=corpus.rows.assign(**{given_column(column): labels}))
        if not known.all():
            notes.append(f"Left out {counted(int((~known).sum()), 'item')} with no {column!r}.")
    unscored = {name: why for name in names if (why := corpus.lone_class(name, "train"))}
    wanted = checked.scored_tasks(corpus.only(names)) if names else []
    names = [name for name in names if name not in unscored]
    scored = [name for name in wanted if name in names]
    if not scored:
        raise NothingToLearn(
            " ".join(unscored.values()) or "No task is left to learn.",
            "A model needs training examples of two classes or more.",
            path=str(corpus.about[0]["path"]),
        )
    corpus = corpus.only(names).split(*(SPLITS if test else SPLITS[:2]))
    also_tested = [key in test_texts for key in corpus.rows["key"].tolist()]
    corpus = replace(corpus, rows=corpus.rows.assign(also_tested=also_tested))
    notes += _flaws(corpus, scored)
    if checked.labels == "soft":
        notes += _check_votes(corpus.split("train"))
    if test:
        unscored |= {name: why for name in scored if (why := corpus.lone_class(name, "test"))}
        unscored |= _zero_shot_gaps(corpus, scored)
    notes += [f"{why} It is not scored." for why in unscored.values()]
    corpus = replace(corpus, warnings=notes, zero_shot=corpus.zero_shot if test else None)
    corpus = _with_fitting_context(corpus, checked, scored)
    return Plan(corpus, method, checked, seed, unscored, given)


def _with_fitting_context(corpus: Corpus, settings: Settings, scored: Sequence[str]) -> Corpus:
    """A model is scored as it was trained: with context, or without."""
    if settings.without_context or not corpus.context_names:
        return corpus.without_context()
    if (other := corpus.zero_shot) is None:
        return corpus
    if not corpus.only(scored).context_names:
        return replace(corpus, zero_shot=other.without_context())
    if not other.context_names:
        raise InputError(
            f"The model would learn with context, and {other.about[0]['name']} has none.",
            "Add --no-context, or leave out --zero-shot.",
        )
    return corpus


def _check_trainable(target: Corpus) -> None:
    if not target.within("train").any():
        raise NothingToLearn(
            f"{target.about[0]['name']} has no train split.",
            "Train on other data and score on this with --zero-shot, or use --folds 5.",
            path=str(target.about[0]["path"]),
        )


def _check_votes(train: Corpus) -> list[str]:
    """Refuse soft labels where there are none, and say where gold stands in for them."""
    if not any(train.voted(name).any() for name in train.tasks):
        raise InputError(
            f"No training item has votes for {listing(train.tasks)}, so there are no soft labels.",
            "Train on a release of a study that has votes, under its own scheme, or leave out "
            "--labels soft.",
            path=str(train.about[0]["path"]),
        )
    return [
        f"{name!r} has no soft label in {counted(lacking, 'training row')}, so gold stands in."
        for name in train.tasks
        if (lacking := int((train.known(name) & ~train.voted(name)).sum()))
    ]


def _zero_shot_gaps(corpus: Corpus, scored: Sequence[str]) -> dict[str, str]:
    if (other := corpus.zero_shot) is None:
        return {}
    name = other.about[0]["name"]
    if not (shared := [task for task in scored if task in other.tasks]):
        return {
            str(name): f"{name} has only {listing(other.tasks)}, which this run does not answer."
        }
    gaps = {task: why for task in shared if (why := other.lone_class(task, "test"))}
    return {f"{name}:{task}".lower(): f"{name}: {why}" for task, why in gaps.items()}


def _check_task_names(corpus: Corpus, settings: Settings, learnt: Sequence[str]) -> None:
    named = (*settings.named_tasks, *settings.given_columns)
    if unknown := [name for name in named if name not in corpus.tasks]:
        raise InputError(
            f"The settings name the task {listing(unknown)}, which the data lacks.",
            f"The tasks are {listing(corpus.tasks)}.",
        )
    if left_out := [
        name
        for name in settings.scored_tasks(corpus.only(learnt or [*corpus.tasks]))
        if learnt and name not in learnt
    ]:
        raise InputError(f"The target {listing(left_out)} is not learnt.", "Add it with --task.")
    if settings.given_columns and corpus.zero_shot:
        raise InputError("A zero-shot set has no gold label to show.", "Leave out `given`.")
    if shown := [name for name in settings.given_columns if name in learnt]:
        raise InputError(
            f"The answer to {listing(shown)} would be both shown and asked for.",
            "Leave it out of --task.",
        )


def _flaws(corpus: Corpus, scored: Sequence[str]) -> list[str]:
    notes = [
        f"{why} Nothing is chosen on it."
        for name in scored
        if (why := corpus.lone_class(name, "validation"))
    ]
    tested = corpus.split("test").rows["group"]
    if tested.nunique() < min(LEAST_GROUPS, len(tested)):
        notes.append(
            f"The test split has only {counted(tested.nunique(), 'group')}. Its intervals treat "
            "the items as independent, and may be too narrow."
        )
    return notes
