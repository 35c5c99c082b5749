"""Who gets which item: equal loads, and overlap between every pair of annotators."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial


class Allocator:
    """Deals items one at a time.

    Each vote goes to the least loaded person. Among equals it goes to whoever has shared the
    fewest items with those already on this one, so that every pair can be compared.
    """

    def __init__(
        self, people: Sequence[str], rng: random.Random, loads: Mapping[str, int] | None = None
    ) -> None:
        self._people = sorted(people)
        self._rng = rng
        self._load = {person: (loads or {}).get(person, 0) for person in people}
        self._shared = {person: Counter[str]() for person in people}

    def add_load(self, person: str, items: int) -> None:
        """Count work that was given otherwise, or with a negative number work that is done."""
        self._load[person] += items

    def deal(
        self, votes: int, *, avoid: Collection[str] = (), prefer: Collection[str] = ()
    ) -> list[str]:
        """Return up to `votes` different people: fewer where too many must be avoided."""
        free = [person for person in self._people if person not in avoid]
        chosen: list[str] = []
        while free and len(chosen) < votes:
            pool = [person for person in free if person in prefer] if prefer else free
            pool = _lowest(pool or free, self._load.__getitem__)
            if chosen and len(pool) > 1:
                pool = _lowest(pool, partial(self._familiarity, chosen))
            person = self._rng.choice(pool)
            free.remove(person)
            self._load[person] += 1
            for other in chosen:
                self._shared[person][other] += 1
                self._shared[other][person] += 1
            chosen.append(person)
        return chosen

    def _familiarity(self, chosen: Sequence[str], person: str) -> int:
        # Squares, so that a pair that has never met comes before two that rarely have.
        return sum(self._shared[person][other] ** 2 for other in chosen)


def _lowest(people: list[str], score: Callable[[str], int]) -> list[str]:
    scores = list(map(score, people))
    least = min(scores)
    return [person for person, value in zip(people, scores, strict=True) if value == least]
