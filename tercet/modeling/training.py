"""Trains one baseline, scores it, and saves the run."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from tercet.core.errors import InputError
from tercet.core.files import StrPath
from tercet.core.scheme import Scheme
from tercet.core.split_files import SPLITS
from tercet.modeling.corpus import Corpus, to_labels
from tercet.modeling.evaluation import Score, commonest, score
from tercet.modeling.interface import Job, Predictor
from tercet.modeling.loading import load_corpus, with_neighbours
from tercet.modeling.methods import find_method
from tercet.modeling.plans import Plan, plan_run
from tercet.modeling.runs import RECORD, Run, load_run, save_run, versions

_PREDICTION_COLUMNS = ["split", "task", "id", "text", "group", "category", "gold", "predicted"]


def train(
    data: StrPath,
    *,
    method: str = "linear",
    model: StrPath | None = None,
    tasks: Sequence[str] = (),
    neighbours: Sequence[StrPath] = (),
    train_layers: int | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    scheme: StrPath | Scheme | None = None,
    text: str | None = None,
    test: bool = True,
    out: StrPath | None = None,
    cache: StrPath | None = None,
    trust_remote_code: bool = False,
) -> Run:
    """Train a baseline on the train split, choose on validation, and score it on test.

    Args:
        data: a release, a folder of labelled files, or a published data set that Tercet knows.
        method: ``linear``, ``stl``, ``shared-mtl``, ``full-mtl`` or ``prompt``.
        model: a name on the Hugging Face Hub, or a folder.
        tasks: the questions and rules to learn. By default ``linear`` takes all, and the other
            methods all but the conditional ones.
        neighbours: other data sets whose tasks are learnt too. The target's validation and test
            texts are removed from their training rows.
        train_layers: train only so many top layers. 0 is a probe on frozen features.
        settings: the method's other settings, such as ``{"epochs": 5}``.
        test: False leaves the test split unread by any model, for a search on validation.
        out: a folder of runs. The run is saved in a folder of its own there, resumed if it was
            stopped, and returned at once if it is finished. Without it nothing is written.
        cache: a folder that keeps the output of frozen layers between runs.
        trust_remote_code: run code that comes with the model.

    Raises:
        NothingToLearn: a named task, or every task, has fewer than two classes in train.
    """
    chosen = find_method(method)
    given = {"model": model and os.fspath(model), "train_layers": train_layers}
    values = {**(settings or {}), **{k: v for k, v in given.items() if v is not None}}
    chosen.check_settings(values)
    tasks = [tasks] if isinstance(tasks, str) else tasks
    target = load_corpus(data, scheme=scheme, text=text, tasks=tasks)
    corpus = with_neighbours(target, [load_corpus(path) for path in neighbours])
    plan = plan_run(corpus, chosen, values, tasks=tasks, seed=seed, test=test)
    return carry_out(
        plan,
        None if out is None else Path(out) / plan.name,
        cache=None if cache is None else Path(cache),
        trust_remote_code=trust_remote_code,
    )


def leads() -> bool:
    """Of the processes that ``accelerate launch`` starts, only the first writes and prints."""
    return os.environ.get("RANK", "0") == "0"


def carry_out(
    plan: Plan,
    folder: Path | None,
    *,
    cache: Path | None = None,
    keep_model: bool = True,
    trust_remote_code: bool = False,
) -> Run:
    """Run a plan in its folder, unless it is finished there."""
    with _alone_in(folder) if folder and leads() else nullcontext():
        if folder and is_finished(folder, with_model=keep_model):
            return replace(load_run(folder), data=plan.corpus.about)  # the data may have moved
        job = Job(plan.method.name, plan.settings, plan.seed, folder, cache, trust_remote_code)
        implementation = plan.method.implementation()
        started = time.monotonic()
        fitted = implementation.fit(plan.corpus.split("train", "validation"), job)
        validation, seen = _evaluate(fitted.predictor, plan.corpus, "validation")
        scores, tested = _evaluate(fitted.predictor, plan.corpus, "test")
        frames = seen + tested or [pd.DataFrame(columns=_PREDICTION_COLUMNS)]
        run = Run(
            scores=scores,
            validation=validation,
            unscored=plan.unscored,
            method=plan.method.name,
            seed=plan.seed,
            key=plan.key,
            data=plan.corpus.about,
            tasks=plan.corpus.tasks,
            given=plan.given,
            sizes=_sizes(plan.corpus),
            settings=plan.settings.model_dump(mode="json"),
            chosen=fitted.chosen,
            curve=fitted.curve,
            revision=fitted.revision,
            versions=versions(torch=bool(plan.method.needs)),
            seconds=round(fitted.earlier_seconds + time.monotonic() - started, 2),
            warnings=list(dict.fromkeys(plan.corpus.warnings + job.warnings)),
            predictions=pd.concat(frames, ignore_index=True),
        )
        if not folder or not leads():
            return run
        if keep_model:
            # Under its final name only once whole: a record may be there from a run without it.
            scratch = job.saved.with_suffix(".partial")
            scratch.mkdir(exist_ok=True)
            fitted.predictor.save(scratch)
            shutil.rmtree(job.saved, ignore_errors=True)
            scratch.rename(job.saved)
        save_run(run, folder)
        shutil.rmtree(folder / "checkpoints", ignore_errors=True)
        return replace(run, folder=folder)


def is_finished(folder: Path, *, with_model: bool) -> bool:
    return (folder / RECORD).is_file() and (not with_model or (folder / "model").is_dir())


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout:
        raise InputError(
            "Another command is training this very run.", "Wait for it to end.", path=folder
        ) from None
    except InputError:
        if [path.name for path in folder.iterdir()] in ([], [".lock"]):
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _sizes(corpus: Corpus) -> dict[str, dict[str, int]]:
    return {
        name: {split: int((corpus.within(split) & corpus.known(name)).sum()) for split in SPLITS}
        for name in corpus.tasks
    }


def _evaluate(
    predictor: Predictor, corpus: Corpus, split: str
) -> tuple[dict[str, Score], list[pd.DataFrame]]:
    part = corpus.split(split)
    names = [name for name in corpus.tasks if not corpus.lone_class(name, split)]
    answers = predictor.predict(part.rows) if names else {}
    scores, frames = {}, []
    for name in names:
        task, known = corpus.tasks[name], part.known(name)
        rows, gold, marks = part.rows[known], part.gold[name][known], answers[name].marks[known]
        majority = commonest(task, corpus.gold[name][corpus.within("train") & corpus.known(name)])
        scores[name] = score(task, rows, gold, marks, majority)
        rows = rows.assign(task=name, gold=to_labels(task, gold), predicted=to_labels(task, marks))
        frames.append(rows[_PREDICTION_COLUMNS])
    return scores, frames
