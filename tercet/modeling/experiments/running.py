"""Runs an experiment: a search on validation, then the chosen settings with every seed."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tercet.core.errors import InputError, counted
from tercet.core.files import StrPath
from tercet.core.parallel import run_jobs, usable_cores
from tercet.modeling.experiments.design import Design, Unit, expand, read_design
from tercet.modeling.experiments.results import Experiment, Outcome, summarise
from tercet.modeling.experiments.tables import check_report_folder, write_report
from tercet.modeling.experiments.work import Pace, Work, do_work
from tercet.modeling.runs import Run

_FLAGS_AS_KEYS = ("--blank", "--encoding", "--group", "--keep-overlap")


@dataclass(frozen=True)
class Progress:
    """How far an experiment has come.

    Attributes:
        seconds_left: a rough estimate, or None while a model is untimed.
        last: the run that has just ended, if any.
        at_once: the runs at a time that the estimate counts on.
    """

    runs: int
    finished: int
    seconds_left: float | None
    last: str = ""
    at_once: int = 1

    def describe(self) -> str:
        line = f"{self.finished:,} of {self.runs:,} runs are finished"
        line += f", the last {self.last}." if self.last else "."
        if not (seconds := self.seconds_left):
            return line
        units = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
        unit, size = next(one for one in units if seconds >= 2 * one[1] or one[1] == 1)
        pace = f"at {counted(self.at_once, 'run')} at a time"
        return f"{line} About {max(seconds / size, 2):,.0f} {unit} are left, {pace}."


class _Schedule:
    """The runs of an experiment. A unit's final runs are known once its search has ended."""

    def __init__(self, file: StrPath, design: Design, out: Path, trust_remote_code: bool) -> None:
        try:
            self.design, self.units = design, expand(design)
        except InputError as error:
            error.path = error.path or file
            if any(flag in error.mend for flag in _FLAGS_AS_KEYS):
                error.mend += " In an experiment, set the key of that name at the top of its file."
            raise
        self._out, self._trust = out.resolve(), trust_remote_code
        self.searches = [
            [
                Work(
                    plan, f"{unit.title}, grid point {number}", self._out, True, False, self._trust
                )
                for number, plan in enumerate(unit.searches if len(unit.points) > 1 else [], 1)
            ]
            for unit in self.units
        ]
        self.pace = Pace()
        self._results: dict[str, Run | None] = {}

    def result(self, work: Work) -> Run | None:
        if work.plan.key not in self._results:
            self._results[work.plan.key] = run = work.result()
            if run:
                self.pace.note(work.plan, run.seconds)
        return self._results[work.plan.key]

    def search_scores(self, unit: Unit, search: Sequence[Work]) -> list[float | None]:
        """Return each point's mean validation macro-F1 on the deciding tasks."""
        scores: list[float | None] = []
        for work in search:
            run, tasks = self.result(work), work.plan.settings.deciding_tasks(work.plan.corpus)
            found = (
                [run.validation[t].macro_f1 for t in tasks if t in run.validation] if run else []
            )
            scores.append(float(np.mean(found)) if found else None)
        if scores and set(scores) == {None}:
            raise InputError(
                f"No point of the grid has a validation score for {unit.title}.",
                "Lower the learning rates, or give data whose validation split has two classes.",
            )
        return scores

    def chosen(self, unit: Unit, search: Sequence[Work]) -> int:
        """Return the best point's position, or a middle one while the search goes on."""
        if not search or not all(work.is_done for work in search):
            return len(unit.points) // 2
        return int(np.argmax([-1 if s is None else s for s in self.search_scores(unit, search)]))

    def finals(self, unit: Unit, search: Sequence[Work]) -> list[Work]:
        plan, keep = unit.finals[self.chosen(unit, search)], self.design.keep_models
        return [
            Work(
                replace(plan, seed=seed),
                f"{unit.title}, seed {seed}",
                self._out,
                False,
                keep,
                self._trust,
            )
            for seed in self.design.seeds
        ]

    def every_work(self) -> list[Work]:
        """List each run once. Two entries may well share one."""
        pairs = zip(self.units, self.searches, strict=True)
        works = [work for unit, search in pairs for work in (*search, *self.finals(unit, search))]
        distinct: dict[tuple[str, bool], Work] = {}
        for work in sorted(works, key=lambda work: not work.is_search):
            distinct.setdefault((work.plan.key, work.keep_model), work)
        return list(distinct.values())

    def progress(self, at_once: int, last: str = "") -> Progress:
        works, waiting = self.every_work(), []
        for work in works:
            if work.is_done:
                self.result(work)
            else:
                waiting.append(work)
        # No final run starts before the search has ended.
        searches = [work.plan for work in waiting if work.is_search]
        stages = searches, [work.plan for work in waiting if not work.is_search]
        times = [self.pace.seconds_for(plans, at_once) for plans in stages]
        seconds = None if None in times else sum(filter(None, times))
        at_once = min(at_once, max(1, *map(len, stages)))
        return Progress(len(works), len(works) - len(waiting), seconds, last, at_once)

    def outcome(self, unit: Unit, search: Sequence[Work]) -> Outcome:
        runs = [run for work in self.finals(unit, search) if (run := self.result(work))]
        return Outcome(unit, self.search_scores(unit, search), self.chosen(unit, search), runs)


def _at_once(workers: int | None, ray: str | None) -> int:
    """Count the runs that can go at full speed together. Only Ray knows a cluster's room."""
    if workers is not None and workers < 1:
        raise InputError(f"There cannot be {workers} workers.", "Give 1 or more.")
    return (workers or 1) if ray else min(workers or 1, usable_cores())


def estimate_experiment(
    file: StrPath,
    *,
    out: StrPath = "runs",
    data: StrPath | None = None,
    data_folder: StrPath | None = None,
    workers: int | None = None,
    ray: str | None = None,
    trust_remote_code: bool = False,
) -> Progress:
    """Check an experiment, count its runs and estimate their time. No run is saved.

    Each kind of model that has no finished run in `out` is timed on a small sample, on this
    machine. The arguments are those of `run_experiment`.
    """
    at_once = _at_once(workers, ray)
    design = read_design(file, data=data, data_folder=data_folder)
    schedule = _Schedule(file, design, Path(out), trust_remote_code)
    schedule.progress(at_once)
    for work in schedule.every_work():
        if not work.is_done:
            schedule.pace.try_out(work)
    return schedule.progress(at_once)


def run_experiment(
    file: StrPath,
    *,
    out: StrPath = "runs",
    data: StrPath | None = None,
    data_folder: StrPath | None = None,
    workers: int | None = None,
    ray: str | None = None,
    gpus: float = 0,
    trust_remote_code: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
) -> Experiment:
    """Run what is unfinished of an experiment, and write its tables and learning curves.

    Args:
        out: the folder of runs. The tables go in a folder there, named after the file.
        data: a release or labelled files, in place of the file's `data`.
        data_folder: where the file's data sets are, in place of its `data_folder`.
        workers: runs at once. The default is one here, and all that fit on a cluster.
        ray: the address of a Ray cluster. Its nodes must share `out`, under the same path.
        gpus: the GPUs that Ray gives each run.
        on_progress: called at the start and after each run.
    """
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise InputError(
            "An experiment cannot run under accelerate launch.",
            "Spread its runs over GPUs with --ray ADDRESS --gpus 1.",
        )
    design = read_design(file, data=data, data_folder=data_folder)
    schedule = _Schedule(file, design, Path(out), trust_remote_code)
    folder = Path(out) / Path(file).stem
    check_report_folder(folder)
    tell = on_progress or (lambda progress: None)
    at_once = _at_once(workers, ray)
    tell(schedule.progress(at_once))
    workers = 1 if workers is None and ray is None else workers
    for searching in (True, False):
        works = [work for work in schedule.every_work() if work.is_search == searching]
        waiting = [work for work in works if not work.is_done]
        jobs = run_jobs(do_work, waiting, workers=workers, ray=ray, gpus=gpus) if waiting else ()
        for position, _ in jobs:
            if not waiting[position].is_done:
                raise InputError(
                    "A worker finished a run, and its folder is not here.",
                    "Put --out on a disk that every node has under the same path.",
                    path=waiting[position].folder,
                )
            tell(schedule.progress(at_once, waiting[position].title))
    outcomes = list(map(schedule.outcome, schedule.units, schedule.searches))
    experiment = summarise(design, outcomes, folder)
    write_report(experiment)
    return experiment
