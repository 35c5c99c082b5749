"""One run of an experiment, as a job for this process, a pool or a Ray worker."""

from dataclasses import dataclass, replace
from pathlib import Path

from tercet.core.files import write_text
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
