"""The table of coefficients. To add one, write a module like `gwet` and give it a line here."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tercet.agreement.coefficients.base import Disagreement
from tercet.agreement.coefficients.brennan_prediger import brennan_prediger
from tercet.agreement.coefficients.fleiss import fleiss_kappa
from tercet.agreement.coefficients.gwet import gwet_ac1
from tercet.agreement.coefficients.krippendorff import krippendorff_alpha
from tercet.agreement.coefficients.observed import percent_agreement
from tercet.agreement.distances import LEVELS
from tercet.agreement.tally import Tally
from tercet.core.scheme import Kind


class Coefficient(NamedTuple):
    title: str
    compute: Callable[[Tally], Disagreement]
    kinds: tuple[Kind, ...] = ("single", "ordinal", "multiple")


COEFFICIENTS = {
    "fleiss_kappa": Coefficient("Fleiss’ κ", fleiss_kappa),
    "krippendorff_alpha": Coefficient("Krippendorff’s α", krippendorff_alpha),
    "krippendorff_alpha_interval": Coefficient(
        "Krippendorff’s α (interval)", partial(krippendorff_alpha, level="interval"), ("ordinal",)
    ),
    "krippendorff_alpha_nominal": Coefficient(
        "Krippendorff’s α (nominal)",
        partial(krippendorff_alpha, level="nominal"),
        ("ordinal", "multiple"),
    ),
    "gwet_ac1": Coefficient("Gwet’s AC1", gwet_ac1),
    "brennan_prediger": Coefficient("Brennan-Prediger", brennan_prediger),
    "percent_agreement": Coefficient("Observed agreement", percent_agreement),
}

# Cohen's κ needs to know who gave each vote. It joins the others where there are two annotators.
TITLES = {name: entry.title for name, entry in COEFFICIENTS.items()} | {"cohen_kappa": "Cohen’s κ"}


def title_of(name: str, kind: Kind) -> str:
    """Return a coefficient's title, with the distance that it uses on this kind of question."""
    if name == "krippendorff_alpha" and kind != "single":
        return f"{TITLES[name]} ({LEVELS[kind]})"
    weighted = name == "cohen_kappa" and kind == "ordinal"
    return TITLES[name] + (" (quadratic weights)" if weighted else "")
