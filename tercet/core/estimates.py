"""A figure with its interval, as reports show it and releases store it."""

from dataclasses import dataclass, replace

_LANDIS_KOCH = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


def landis_koch(kappa: float) -> str:
    """Name the band of Landis and Koch (1977) in which a κ lies."""
    if kappa < 0:
        return "poor"
    return next((band for top, band in _LANDIS_KOCH if kappa <= top), "almost perfect")


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval.

    Attributes:
        value: None where the figure is undefined.
        reason: why it is undefined.
        band: for a κ, its Landis-Koch band, such as ``"substantial"``.
    """

    value: float | None
    ci: tuple[float, float] | None = None
    reason: str | None = None
    band: str | None = None

    def __str__(self) -> str:
        if self.value is None or self.ci is None:
            return "undefined"
        return f"{self.value:z.3f} [{self.ci[0]:z.3f}, {self.ci[1]:z.3f}]"

    def banded(self) -> "Estimate":
        return self if self.value is None else replace(self, band=landis_koch(self.value))
