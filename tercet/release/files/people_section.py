"""What the records say of the annotators' pay, care and consent. The curator adds the rest."""

from collections.abc import Iterator

from tercet.agreement.coefficients import COEFFICIENTS
from tercet.core.errors import counted
from tercet.formats.release.manifest import Contents
from tercet.formats.release.protocol import Protocol, RoundPlan

# By the name of the setting under [card].
PEOPLE_TITLES = {
    "annotators": "Who labelled",
    "consent": "Consent",
    "pay": "Pay",
    "ethics": "Ethical review",
    "care": "Care of annotators",
}


def people_sentences(contents: Contents) -> dict[str, str]:
    """Return them by setting. Only Tercet's own rounds leave such records."""
    plans = [one for one in contents.protocol.rounds if one.most_items] if contents.protocol else []
    if not plans or contents.is_simulated:
        return {}
    # A pay sheet says what was due, so what the curator says was paid outranks it.
    pay = "" if contents.curator.get("pay") else " ".join(_pay(plans))
    return {"consent": " ".join(_consent(plans)), "pay": pay, "care": " ".join(_care(plans))}


def _consent(plans: list[RoundPlan]) -> Iterator[str]:
    for plan in plans:
        if crowd := plan.crowd:
            yield (
                f"In round {plan.name}, {counted(crowd.consented, 'participant')} from "
                f"{crowd.platform} agreed to the curator's consent text before seeing any item."
            )


def crowd_checks(protocol: Protocol) -> Iterator[str]:
    for plan in protocol.rounds:
        if (crowd := plan.crowd) and crowd.test:
            yield (
                f"Round {plan.name} began with a test on {counted(crowd.test, 'control')}, with a "
                f"pass mark of {crowd.pass_mark:.0%}, which {crowd.failed:,} failed."
            )
        if crowd and crowd.void:
            yield (
                f"In round {plan.name}, the work of {counted(crowd.void, 'participant')} was "
                f"returned, rejected or unknown to {crowd.platform}, and gives no votes."
            )


def _pay(plans: list[RoundPlan]) -> Iterator[str]:
    for plan in plans:
        if crowd := plan.crowd:
            yield (
                f"Round {plan.name} offered {crowd.reward:.2f} {crowd.currency} for a batch, and "
                f"{round(crowd.rate, 4):g} an item to those who did not finish one."
            )
            if crowd.minutes:
                yield (
                    f"At the median of {crowd.minutes:.1f} minutes a batch, that is "
                    f"{crowd.reward * 60 / crowd.minutes:,.2f} {crowd.currency} an hour."
                )
        if plan.pay:
            rate, currency = plan.pay
            yield (
                f"The pay sheet of round {plan.name} gives {round(rate, 4):g} {currency} an item, "
                "skips included."
            )
            if plan.seconds:
                yield (
                    f"At the median of {plan.seconds:.1f} seconds an item, that is "
                    f"{rate * 3600 / plan.seconds:,.2f} {currency} an hour."
                )


def _care(plans: list[RoundPlan]) -> Iterator[str]:
    names = f"round{'s' * (len(plans) > 1)} {', '.join(plan.name for plan in plans)}"
    yield f"In {names}, annotators were given a content warning, and could skip any item."
    yield f"Nobody had more than {counted(max(p.most_items for p in plans), 'item')} in one round."


def forgettings(protocol: Protocol) -> Iterator[str]:
    if kept := sum(one.keeps_votes for one in protocol.forgettings):
        yield f"The names of {counted(kept, 'annotator')} were erased, and their votes still count."
    for one in (one for one in protocol.forgettings if not one.keeps_votes):
        yield f"An annotator was erased from the study, with {counted(one.votes, 'vote')}."
        moves = [
            f"{COEFFICIENTS[key].title} for {name} from {_figure(before)} to {_figure(after)}"
            for name, (key, before, after) in one.agreement.items()
        ]
        yield f"At the time, that took first-pass {', and '.join(moves)}." if moves else ""


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:z.3f}"
