"""One run of an experiment as a job, and how long such jobs will take."""

import heapq
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from tercet.core.files import write_text
from tercet.modeling.corpus import NothingToLearn
from tercet.modeling.execution import carry_out, is_finished
from tercet.modeling.interface import Diverged
from tercet.modeling.plans import Plan
from tercet.modeling.runs import Run, load_run

_DIVERGED = "diverged"


@dataclass(frozen=True)
class Work:
    """A planned run in the folder of runs `out`. A run of the search may diverge."""

    plan: Plan
    title: str
    out: Path
    is_search: bool
    keep_model: bool = False
    trust_remote_code: bool = False

    @property
    def folder(self) -> Path:
        return self.out / self.plan.name

    @property
    def diverged(self) -> bool:
        return self.is_search and (self.folder / _DIVERGED).exists()

    @property
    def is_done(self) -> bool:
        return self.diverged or is_finished(self.folder, with_model=self.keep_model)

    def result(self) -> Run | None:
        return (
            None if self.diverged else replace(load_run(self.folder), data=self.plan.corpus.about)
        )


def do_work(work: Work) -> None:
    try:
        carry_out(
            work.plan,
            work.folder,
            cache=work.out / "cache",
            keep_model=work.keep_model,
            trust_remote_code=work.trust_remote_code,
        )
    except Diverged as error:
        if not work.is_search:
            raise
        write_text(work.folder / _DIVERGED, f"{error}\n")


_TRIAL_ROWS = (32, 160)
_BEARING_ON_SPEED = ("model", "use_layers", "train_layers", "adapter", "shots", "select")


def _kind(plan: Plan) -> tuple[object, ...]:
    return tuple(getattr(plan.settings, name, None) for name in _BEARING_ON_SPEED)


def _effort(plan: Plan) -> float:
    """Count the characters that pass through the model. Predicting costs a third of training."""
    train, validation, test = plan.corpus.characters.values()
    learning = plan.settings.passes * (train * plan.settings.learns + validation / 3)
    return plan.settings.ensemble * (learning + test / 3)


class Pace:
    """Seconds per unit of effort, for each kind of model."""

    def __init__(self) -> None:
        self._seconds: dict[tuple[object, ...], float] = defaultdict(float)
        self._efforts: dict[tuple[object, ...], float] = defaultdict(float)
        self._start_up: dict[tuple[object, ...], float] = defaultdict(float)

    def note(self, plan: Plan, seconds: float) -> None:
        self._seconds[_kind(plan)] += seconds
        self._efforts[_kind(plan)] += _effort(plan)

    def try_out(self, work: Work) -> None:
        """Time a kind that has no finished run, on two small samples and without the test split.

        The difference between the two is the work itself, and the rest is loading the model.
        """
        plan = work.plan
        if _kind(plan) in self._efforts:
            return
        once = dict.fromkeys({"epochs", "ensemble"} & type(plan.settings).model_fields.keys(), 1)
        corpus = plan.corpus.split("train", "validation")
        small, large = (
            replace(
                plan,
                corpus=corpus.sample("train", rows, 0).sample("validation", rows // 4, 0),
                settings=plan.settings.model_copy(update=once),
            )
            for rows in _TRIAL_ROWS
        )
        with tempfile.TemporaryDirectory() as cache, suppress(NothingToLearn, Diverged):
            trusted = work.trust_remote_code
            _, long, short = (  # the first pays for imports and fills the cache
                carry_out(one, None, cache=Path(cache), trust_remote_code=trusted).seconds
                for one in (replace(large, seed=plan.seed + 1), large, small)
            )
            extra = _effort(large) - _effort(small)
            if long > short and extra > 0:
                self._start_up[_kind(plan)] = max(0, long - _effort(large) * (long - short) / extra)
            self.note(large, long - self._start_up[_kind(plan)])

    def seconds_for(self, plans: Sequence[Plan], workers: int) -> float | None:
        """Return the time when each run goes to the first free worker. None if one is untimed."""
        ends = [0.0] * min(workers, len(plans))
        for plan in plans:
            if (rate := self._rate(_kind(plan))) is None:
                return None
            heapq.heapreplace(ends, ends[0] + self._start_up[_kind(plan)] + _effort(plan) * rate)
        return max(ends, default=0)

    def _rate(self, kind: tuple[object, ...]) -> float | None:
        """An untimed kind is taken to be as fast as the others of its model."""
        alike = [kind] if kind in self._efforts else [k for k in self._efforts if k[0] == kind[0]]
        effort = sum(self._efforts[one] for one in alike)
        return sum(self._seconds[one] for one in alike) / effort if effort else None
