"""``study.toml``: the settings that a curator edits."""

import json
import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from tercet.core.toml import StrictModel

Share = Annotated[float, Field(ge=0, le=1)]


class RoundSettings(StrictModel):
    team: tuple[str, ...] = ()
    votes_per_item: int = Field(default=3, ge=1)
    seconds_per_item: float = Field(default=20, gt=0)
    pay_per_hour: float = Field(default=15, ge=0)
    pay_per_item: float | None = Field(default=None, ge=0)
    currency: str = "USD"
    control_share: Share = 0.05
    pass_mark: Share = 0.8


class ProlificSettings(StrictModel):
    consent: str = ""
    batch: int = Field(default=30, ge=1)
    test: int = Field(default=0, ge=0)
    about: dict[str, tuple[str, ...]] = {}


class ReleaseSettings(StrictModel):
    train: Share = 0.72
    validation: Share = 0.08
    test: Share = 0.20
    frozen_test: bool = False
    min_kappa: float = Field(default=0.4, ge=-1, le=1)
    min_votes: int = Field(default=2, ge=1)
    licence: str = ""

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if not math.isclose(self.train + self.validation + self.test, 1):
            raise ValueError("train, validation and test must add up to 1")
        return self


class CardSettings(StrictModel):
    """What only the curator knows, for the marked places in a release's card."""

    annotators: str = ""
    consent: str = ""
    pay: str = ""
    ethics: str = ""
    care: str = ""
    limits: str = ""
    citation: str = ""
    creator: str = ""
    url: str = ""
    languages: tuple[str, ...] = ("en",)


class Settings(StrictModel):
    """A study's settings. Secrets never go here.

    Attributes:
        notice: a statement shown at the top of every report and card.
    """

    name: str = Field(min_length=1)
    description: str = ""
    notice: str = ""
    seed: int = Field(default=0, ge=0)
    rounds: RoundSettings = RoundSettings()
    prolific: ProlificSettings = ProlificSettings()
    release: ReleaseSettings = ReleaseSettings()
    card: CardSettings = CardSettings()


def first_settings(name: str, notice: str) -> str:
    """Return the text of a new ``study.toml``, with every default written out."""
    rounds, prolific, release = RoundSettings(), ProlificSettings(), ReleaseSettings()
    return f"""\
name = {json.dumps(name, ensure_ascii=False)}
description = ""
# Shown at the top of every report and card.
notice = {json.dumps(notice, ensure_ascii=False)}
seed = 0

[rounds]
# The e-mail addresses that `tercet round open` uses when it is given no --team.
team = []
votes_per_item = {rounds.votes_per_item}
# Pay is pay_per_hour for seconds_per_item an item, unless pay_per_item is set.
seconds_per_item = {rounds.seconds_per_item}
pay_per_hour = {rounds.pay_per_hour}
# pay_per_item = 0.08
currency = "{rounds.currency}"
# Hidden controls added to each person's load, where the study has controls.
control_share = {rounds.control_share}
# The share of a qualification round's controls that must be answered rightly.
pass_mark = {rounds.pass_mark}

[prolific]
# What participants agree to before they start, in Markdown.
consent = ""
# The items that each one labels, and the controls that they must pass first.
batch = {prolific.batch}
test = {prolific.test}
# Optional questions on themselves.
# about = {{ "First language" = ["English", "another"] }}

[release]
train = {release.train}
validation = {release.validation}
test = {release.test}
# With true, new items go only to train and validation, so scores stay comparable across versions.
frozen_test = false
# A release stops where first-pass agreement, or an item's number of votes, is lower.
min_kappa = {release.min_kappa}
min_votes = {release.min_votes}
# The licence of the release as a whole, as an SPDX id such as "CC-BY-SA-4.0".
licence = ""

[card]
# What only you know. A release's card marks each place that is left empty.
annotators = ""  # who labelled: background and recruitment, without names
consent = ""  # what they were told, and how they agreed
pay = ""
ethics = ""  # the ethical review, or why there was none
care = ""  # the support that they had
limits = ""
citation = ""  # BibTeX
creator = ""  # the lab or group that made the data set
url = ""  # its web page
languages = ["en"]  # codes such as "fr" or "pt-BR"
"""
