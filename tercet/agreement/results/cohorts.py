"""What a comparison of cohorts returns."""

from dataclasses import dataclass, field

LEVEL = 0.05


@dataclass(frozen=True)
class Cohort:
    """The people who share one value of an attribute, against those who state another.

    Attributes:
        shared_items: the items on which both sides voted.
        shares: the share of its votes that each label has, averaged over those items.
        others_shares: the same for the other side.
        within: Krippendorff's α among its members.
        between: its cross-replication reliability with the other side, on the shared items.
        p: for the gap between `within` and `between`, corrected for all tests in the report.
        shares_p: the same for the gap between `shares` and `others_shares`.
        reason: why a figure is missing, if one is.
    """

    annotators: int
    votes: int
    shared_items: int
    shares: dict[str, float]
    others_shares: dict[str, float]
    within: float | None
    between: float | None
    p: float | None = None
    shares_p: float | None = None
    p_uncorrected: float | None = None
    shares_p_uncorrected: float | None = None
    permutations: int = 0
    reason: str | None = None

    @property
    def is_tested(self) -> bool:
        return self.p is not None or self.shares_p is not None

    @property
    def differs(self) -> bool:
        return any(p is not None and p <= LEVEL for p in (self.p, self.shares_p))

    @property
    def favours(self) -> str | None:
        """The label that it chooses most in excess of the others, or most short of them."""
        gaps = {label: share - self.others_shares[label] for label, share in self.shares.items()}
        # Of two labels, each gap mirrors the other. The rarer label is the one of interest.
        return max(
            gaps,
            key=lambda label: (
                round(abs(gaps[label]), 5),
                -self.shares[label] - self.others_shares[label],
            ),
            default=None,
        )


@dataclass(frozen=True)
class DividingItem:
    """An item on which cohorts differ. `votes` counts each cohort's votes by label."""

    item: str
    text: str | None
    votes: dict[str, dict[str, int]]
    context: dict[str, str] = field(default_factory=dict)
