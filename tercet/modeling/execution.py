"""Carries out a plan: fits the method, scores it, and saves the run."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from tercet.core.errors import InputError
from tercet.formats.release.layout import SPLITS
from tercet.modeling.assessment import ask, assess, zero_shot_prefix
from tercet.modeling.corpus import Corpus
from tercet.modeling.ensemble import (
    as_fitted,
    mean_answers,
    member_folder,
    member_plans,
    with_members,
)
from tercet.modeling.interface import Job
from tercet.modeling.keys import keyed_settings
from tercet.modeling.plans import Plan
from tercet.modeling.runs import RECORD, Run, load_run, save_run, versions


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
        again = partial(
            carry_out, cache=cache, keep_model=keep_model, trust_remote_code=trust_remote_code
        )
        members = [again(one, member_folder(folder, n)) for n, one in enumerate(member_plans(plan))]
        implementation = plan.method.implementation()
        started = time.monotonic()
        if members:
            fitted, answers = as_fitted(members, job), mean_answers(plan, members)
        else:
            fitted = implementation.fit(plan.corpus.split("train", "validation"), job)
            answers = ask(fitted, plan)
        results = assess(plan, answers)
        zero_shot, sizes = {}, _sizes(plan.corpus)
        for own, task in plan.scored.items():
            if (name := zero_shot_prefix(plan) + own) != own and name in results.test:
                zero_shot[name] = replace(task, name=name)
                sizes[name] = {**sizes[own], "test": results.test[name].items}
        run = Run(
            scores=with_members(results.test, [one.scores for one in members]),
            validation=with_members(results.validation, [one.validation for one in members]),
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
            settings=keyed_settings(plan.settings),
            chosen=fitted.chosen,
            calibration=results.calibration,
            curve=fitted.curve,
            episodes=fitted.episodes,
            wanted=fitted.wanted,
            revision=fitted.revision,
            versions=versions(torch=bool(plan.method.needs)),
            seconds=round(fitted.earlier_seconds + time.monotonic() - started, 2),
            warnings=list(dict.fromkeys(plan.corpus.warnings + job.warnings)),
            predictions=results.predictions,
            answers=answers,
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
