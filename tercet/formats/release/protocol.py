"""The part of a manifest that says how the data was made, from the study's records."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Collected(Record):
    """One collection from one source, as the study's record of it says."""

    source: str
    filters: dict[str, str]
    read: int
    dropped: dict[str, int]
    kept: int


class Crowd(Record):
    """The participants of an open call. `void` counts those whose work the platform ruled out."""

    platform: str
    consented: int
    test: int
    pass_mark: float
    failed: int
    void: int
    reward: float
    rate: float
    currency: str
    minutes: float | None


class RoundPlan(Record):
    """What one of Tercet's own labelling rounds asked for.

    Attributes:
        tie_breaks: the items on which the study holds a tie-break vote.
        differed: the items that needed one. Earlier releases did not record it.
        begun: the items of an adaptive round that had been begun, so that no vote was held back.
        asked: the questions, where it did not ask them all.
        chosen_by: the setting that chose its items, where they were no plain random sample.
        pay: the pay sheet's rate for an item, and its currency, once the round is closed.
        seconds: the median time for an item, where it was measured.
        most_items: the most that one person handed in, controls included.
        blind: annotators were kept from each other's answers.
    """

    name: str
    is_open: bool
    votes_per_item: int
    adaptive: bool
    full_share: float
    tie_breaks: int
    asked: list[str]
    chosen_by: str
    pay: tuple[float, str] | None = None
    seconds: float | None = None
    most_items: int = 0
    blind: bool = True
    crowd: Crowd | None = None
    differed: int | None = None
    begun: int = 0


class AddedLabel(Record):
    """`items` have gold from before the label was on offer, and `older` counts their labels."""

    question: str
    label: str
    items: int
    older: dict[str, int]


class Forgetting(Record):
    """One person who was erased. `agreement` has a coefficient's key, then before and after."""

    votes: int
    keeps_votes: bool
    agreement: dict[str, tuple[str, float | None, float | None]]


class Controls(Record):
    """The controls hidden in labelling rounds, the submissions on them, and those wholly right."""

    items: int
    answers: int
    right: int


class Qualification(Record):
    """Numbers of people. `voting_without` have votes in gold, and did not take or pass a test."""

    pass_marks: list[float]
    tested: int
    passed: int
    voting_without: int


class Revisits(Record):
    """Revisits of released items. Votes that are `excluded` are in none of the other numbers.

    Attributes:
        changed: the latest votes that differ from the same person's first answer.
        first_pass: the votes that count in first-pass agreement all the same.
    """

    items: int
    votes: int
    changed: int
    first_pass: int = 0
    excluded: int = 0


class Rulings(Record):
    rulings: int
    items: int
    adjudicators: int
    on_ties: int
    against_votes: int


class Protocol(Record):
    """How the data was made, from the study's records.

    Attributes:
        items_by_votes: the number of released items, by how many people's votes count on them.
        rejected, retracted: the votes that were ended in these ways.
        replaced: the votes whose place the same person's later answers took, within a round.
        counted_votes: the votes that came as counts, with no annotator.
        excluded_later: the `excluded_votes` that are no first-pass votes.
        excluded_in_part: the excluded people whose votes in other rounds count.
    """

    collections: list[Collected]
    rounds: list[RoundPlan]
    items_by_votes: dict[int, int]
    controls: Controls
    qualification: Qualification | None
    excluded_votes: int
    skipped: int
    rejected: int
    retracted: int
    replaced: int
    revisits: Revisits
    corrected_texts: int
    corrected_keeping_votes: int
    withdrawn: int
    rulings: Rulings
    added_labels: list[AddedLabel] = []
    forgettings: list[Forgetting] = []
    counted_votes: int = 0
    excluded_later: int = 0
    excluded_in_part: int = 0
