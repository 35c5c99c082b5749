"""Carries out a plan: fits the method, scores it, and saves the run."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from tercet.core.errors import InputError
from tercet.formats.release.layout import SPLITS
from tercet.modeling.corpus import Corpus, spans_column, to_labels
from tercet.modeling.evaluation import Score, commonest, score_answers
from tercet.modeling.interface import Job, Predictor
from tercet.modeling.keys import recorded_settings
from tercet.modeling.plans import Plan
from tercet.modeling.runs import RECORD, Run, load_run, save_run, versions

_PREDICTION_COLUMNS = ["split", "task", "id", "text", "group", "category", "gold", "predicted"]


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
        free = ~plan.corpus.rows["group"].isin(fitted.reserved).to_numpy()
        validation, seen = _evaluate(
            fitted.predictor, plan, plan.corpus.take(free).split("validation")
        )
        scores, tested = _evaluate(fitted.predictor, plan, plan.corpus.split("test"))
        zero_shot, sizes = {}, _sizes(plan.corpus)
        if other := plan.corpus.zero_shot:
            prefix = f"{other.about[0]['name']}:".lower()
            borrowed, more = _evaluate(fitted.predictor, plan, other, prefix)
            scores, tested = scores | borrowed, tested + more
            for name, found in borrowed.items():
                own = name.removeprefix(prefix)
                zero_shot[name] = replace(plan.scored[own], name=name)
                sizes[name] = {**sizes[own], "test": found.items}
        frames = seen + tested or [pd.DataFrame(columns=_PREDICTION_COLUMNS)]
        run = Run(
            scores=scores,
            validation=validation,
            unscored=plan.unscored,
            method=plan.method.name,
            seed=plan.seed,
            key=plan.key,
            data=plan.corpus.about,
            tasks=plan.scored,
            zero_shot=zero_shot,
            given=plan.given,
            sizes=sizes,
            context=plan.context,
            settings=recorded_settings(plan.settings),
            chosen=fitted.chosen,
            curve=fitted.curve,
            episodes=fitted.episodes,
            wanted=fitted.wanted,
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
    predictor: Predictor, plan: Plan, part: Corpus, prefix: str = ""
) -> tuple[dict[str, Score], list[pd.DataFrame]]:
    """Score the rows of one split, under each task's name with the prefix."""
    corpus, split = plan.corpus, next(iter(part.rows["split"]), "test")
    names = [
        name for name in plan.scored if name in part.tasks and not part.lone_class(name, split)
    ]
    answers = predictor.predict(part.rows) if names else {}
    scores, frames = {}, []
    for name in names:
        task, known = corpus.tasks[name], part.known(name)
        rows = part.rows.assign(task=prefix + name, predicted=answers[name].stored(task))[known]
        if task.behaviour.marks_text:
            rows["gold"] = rows[spans_column(name)]
        else:
            rows["gold"] = to_labels(task, part.gold[name][known])
        majority = commonest(task, corpus.gold[name][corpus.within("train") & corpus.known(name)])
        scores[prefix + name] = score_answers(task, rows, majority)
        frames.append(rows[[*_PREDICTION_COLUMNS, *["context"] * ("context" in rows)]])
    return scores, frames
