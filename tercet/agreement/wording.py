"""Phrases that the findings and the reports share."""

from collections.abc import Sequence

from tercet.agreement.estimates import Estimate
from tercet.core.choices import decode_choices
from tercet.core.scheme import Kind


def spelled(label: str, kind: Kind) -> str:
    """Write a label for a reader: a set of choices as ``a + b``."""
    return " + ".join(decode_choices(label)) or "(none)" if kind == "multiple" else label


def joined(parts: Sequence[str]) -> str:
    """Write ``a, b and c``."""
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def in_prose(estimate: Estimate) -> str:
    """Write ``0.61 (95% interval 0.57 to 0.65)``."""
    if estimate.value is None or estimate.ci is None:
        return "undefined"
    return f"{estimate.value:z.2f} (95% interval {estimate.ci[0]:z.2f} to {estimate.ci[1]:z.2f})"
