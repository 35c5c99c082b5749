"""The quality gate on Fleiss' κ."""

from tercet.agreement.results import Agreement
from tercet.core.errors import counted

FEWEST_ITEMS = 10  # on fewer, people who guess often reach a high κ


def failed_gate(agreement: Agreement, min_kappa: float) -> list[str]:
    """Return one sentence for each question whose κ is too low, undefined or on too few items."""
    failures = []
    for name, question in agreement.questions.items():
        kappa = question.coefficients["fleiss_kappa"]
        if kappa.value is None:
            failures.append(f"Fleiss’ κ on {name} is undefined, because {kappa.reason}.")
        elif kappa.value < min_kappa:
            # Enough digits that the figure never looks equal to the minimum.
            digits = next(n for n in range(3, 16) if round(kappa.value, n) < min_kappa or n == 15)
            failures.append(
                f"Fleiss’ κ on {name} is {kappa.value:z.{digits}f}, under the minimum of "
                f"{min_kappa:g}."
            )
        elif question.compared < FEWEST_ITEMS:
            failures.append(
                f"Fleiss’ κ on {name} rests on {counted(question.compared, 'item')}. Have at "
                f"least {FEWEST_ITEMS} labelled by two people or more."
            )
    return failures
