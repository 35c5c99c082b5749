"""What a curator asks of a new round."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from tercet.core.errors import InputError
from tercet.core.text import person_key

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,19}")


@dataclass(frozen=True)
class Request:
    """The arguments of `open_round`, with the study's defaults filled in."""

    team: tuple[str, ...]
    via: str
    votes_per_item: int
    seed: int
    control_share: float
    pass_mark: float
    items: int | None = None
    stratify: str | None = None
    disagreements: str | None = None
    from_file: str | None = None
    uncertain: str | None = None
    likely: str | None = None
    adaptive: bool = False
    full_share: float = 0.1
    qualification: bool = False
    name: str | None = None
    ask: tuple[str, ...] = ()
    labelled: str | None = None

    @property
    def first_votes(self) -> int:
        """The votes that every item gets. If that many agree, no others can outvote them."""
        return self.votes_per_item // 2 + 1 if self.adaptive else self.votes_per_item

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "team": sorted(map(person_key, self.team))}

    def opened(self, settings: Mapping[str, Any]) -> bool:
        """Tell whether a round with these settings was opened by this very request.

        An option that is newer than the round had its default.
        """
        defaults = {one.name: one.default for one in fields(self)}
        return all(
            _plain(settings.get(name, defaults[name])) == _plain(value)
            for name, value in self.as_json().items()
        )

    def check(self) -> None:
        ways = [self.disagreements, self.from_file, self.labelled, self.qualification]
        problems = [
            (
                self.name is not None and not _NAME.fullmatch(self.name),
                f"{self.name!r} cannot name a round.",
                "Use up to 20 letters, digits, - and _.",
            ),
            (
                self.votes_per_item < 1 or (self.items is not None and self.items < 1),
                "A round needs items and votes.",
                "Give --items and --votes a number from 1.",
            ),
            (
                not all(0 <= x <= 1 for x in (self.control_share, self.pass_mark, self.full_share)),
                "A share is out of range.",
                "Write shares from 0 to 1, such as 0.8.",
            ),
            (
                sum(map(bool, ways)) > 1,
                "--disagreements, --from, --labelled and --qualification each choose the items.",
                "Give one of them.",
            ),
            (
                bool(self.uncertain or self.likely)
                and (not self.from_file or bool(self.uncertain and self.likely)),
                "--uncertain and --likely each rank the predictions in one file.",
                "Give one of them, with --from FILE from `tercet predict`.",
            ),
            (
                not self.team,
                "The round has no team.",
                "Give --team EMAIL,EMAIL,EMAIL, or set `team` in study.toml.",
            ),
            (
                not self.qualification and 0 < len(self.team) < self.votes_per_item,
                f"Each item needs {self.votes_per_item} different annotators, and the team has "
                f"{len(self.team)}.",
                "Name more people, or ask for fewer votes with --votes.",
            ),
            (
                self.adaptive
                and (
                    self.votes_per_item < 3
                    or any([self.qualification, self.disagreements, self.labelled, self.ask])
                ),
                "--adaptive saves votes only on new items with three or more votes each.",
                "Leave it out.",
            ),
        ]
        for found, cause, mend in problems:
            if found:
                raise InputError(cause, mend)


def _plain(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value
