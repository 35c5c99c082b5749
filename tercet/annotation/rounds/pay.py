"""What a round costs, before and after."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from tercet.annotation.rounds.ledger import Ledger
from tercet.core.submissions import ANSWERED, CONTROL, OVERWRITTEN, SKIPPED
from tercet.study.assignments import Assignment, Plan
from tercet.study.folder import Study


def pay_per_item(study: Study) -> float:
    settings = study.settings.rounds
    if settings.pay_per_item is not None:
        return settings.pay_per_item
    return settings.pay_per_hour * settings.seconds_per_item / 3600


def estimate(study: Study, plans: Sequence[Plan | Assignment]) -> pd.DataFrame:
    """Return ``annotator``, ``items``, ``controls``, ``hours`` and ``cost`` for each person."""
    total = Counter(plan.account for plan in plans)
    controls = Counter(plan.account for plan in plans if plan.reason == CONTROL)
    seconds = study.settings.rounds.seconds_per_item
    return pd.DataFrame(
        {
            "annotator": account,
            "items": count - controls[account],
            "controls": controls[account],
            "hours": count * seconds / 3600,
            "cost": round(count * pay_per_item(study), 2),
        }
        for account, count in sorted(total.items())
    )


def pay_sheet(ledger: Ledger, rate: float, currency: str) -> pd.DataFrame:
    """Return what each person is owed.

    Skips are paid, so that the right to skip costs nothing. So is work that a colleague
    overwrote, and the work of excluded annotators, who are marked.
    """
    standing, everything = ledger.standing.records, ledger.submissions.records
    overwritten = everything[everything["status"] == OVERWRITTEN]
    done = pd.concat([standing[standing["status"].isin([ANSWERED, SKIPPED])], overwritten])
    done = done.drop_duplicates(["item", "annotator"])
    rows = [
        (
            name,
            int((own["status"] != SKIPPED).sum()),
            int((own["status"] == SKIPPED).sum()),
            round(own["seconds"].sum(min_count=1) / 3600, 2),
            round(rate, 4),
            round(len(own) * rate, 2),
            currency,
            "excluded" if name in ledger.excluded else "",
        )
        for name, own in done.groupby("annotator", observed=True)
    ]
    columns = ["annotator", "answered", "skipped", "timed_hours", "rate", "pay", "currency", "note"]
    return pd.DataFrame(rows, columns=columns)
