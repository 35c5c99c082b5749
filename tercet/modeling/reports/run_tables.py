"""A run's scores as the tables that ``tercet train`` prints."""

from collections.abc import Iterator
from typing import NamedTuple

from tercet.modeling.evaluation import Score
from tercet.modeling.runs import Run

Row = dict[str, object]


class ScoreTable(NamedTuple):
    """The title is empty for the first table. Every row has the same keys."""

    title: str
    rows: list[Row]


def _figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def _range(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}"


def _against_gold(score: Score) -> Iterator[Row]:
    yield {
        "items": score.items,
        "macro-F1": _figure(score.macro_f1),
        "95% interval": _range(score.ci),
        "accuracy": _figure(score.accuracy),
        "majority F1": _figure(score.majority_f1),
    }


def _members(score: Score) -> Iterator[Row]:
    if one := score.members:
        loss = f"{_figure(one.cross_entropy)} ± {_figure(one.cross_entropy_sd)}"
        yield {
            "members": len(one.by_seed),
            "macro-F1": f"{one.mean:.3f} ± {one.sd:.3f}",
            "cross-entropy": "–" if one.cross_entropy is None else loss,
        }


def _against_shares(score: Score) -> Iterator[Row]:
    if one := score.votes:
        yield {
            "items": one.items,
            "cross-entropy": _figure(score.cross_entropy),
            "95% interval": _range(one.ci),
            "floor": _figure(one.floor),
            "prior": _figure(one.prior_cross_entropy),
            "Manhattan": _figure(score.manhattan),
            "prior's": _figure(one.prior_manhattan),
        }


def _against_others(score: Score) -> Iterator[Row]:
    if one := score.human:
        yield {
            "items": one.items,
            "one person": _figure(one.person_f1),
            "the model": _figure(one.model_f1),
            "95% interval of the difference": _range(one.difference_ci),
        }


def _against_cohorts(score: Score) -> Iterator[Row]:
    for attribute, cohorts in (score.cohorts or {}).items():
        for value, one in cohorts.items():
            yield {
                "cohort": f"{attribute}: {value}",
                "people": one.annotators,
                "items": one.items,
                "macro-F1": _figure(one.macro_f1),
                "cross-entropy": _figure(one.cross_entropy),
                "floor": _figure(one.floor),
                "Manhattan": _figure(one.manhattan),
            }


_TABLES = {
    "": _against_gold,
    "Each member of the ensemble alone, as the mean ± standard deviation:": _members,
    "Against the shares of the votes, where lower is better:": _against_shares,
    "Macro-F1 against the majority of the other annotators:": _against_others,
    "Against each cohort's votes:": _against_cohorts,
}


def score_tables(run: Run) -> Iterator[ScoreTable]:
    """Yield the tables that apply to the run, without the columns that have no figure."""
    for title, rows_of in _TABLES.items():
        rows = [
            {"task": name, "split": split, **row}
            for split, scores in (("validation", run.validation), ("test", run.scores))
            for name, score in scores.items()
            for row in rows_of(score)
        ]
        filled = {column for row in rows for column, cell in row.items() if cell != "–"}
        if rows:
            yield ScoreTable(title, [{c: row[c] for c in row if c in filled} for row in rows])
