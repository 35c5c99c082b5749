"""Who gets which item: equal loads, and overlap between every pair of annotators."""

import random
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice

# Among more equals than this, only so many are compared, so that a crowd is as quick as a team.
_MOST_COMPARED = 32


class Allocator:
    """Deals items one at a time.

    Each vote goes to the least loaded person. Among equals it goes to whoever has shared the
    fewest items with those already on this one, so that every pair can be compared.
    """

    def __init__(
        self, people: Sequence[str], rng: random.Random, loads: Mapping[str, int] | None = None
    ) -> None:
        self._rng = rng
        self._load: dict[str, int] = {}
        self._with_load = defaultdict[int, list[str]](list)  # each list is sorted
        self._shared = defaultdict[str, Counter[str]](Counter)
        for person in people:
            self.add_person(person, (loads or {}).get(person, 0))

    def add_person(self, person: str, load: int = 0) -> None:
        self._load[person] = load
        insort(self._with_load[load], person)

    def add_load(self, person: str, items: int) -> None:
        """Count work that was given otherwise, or with a negative number work that is done."""
        load = self._load[person]
        equals = self._with_load[load]
        del equals[bisect_left(equals, person)]
        if not equals:
            del self._with_load[load]
        self.add_person(person, load + items)

    def deal(
        self, votes: int, *, avoid: Collection[str] = (), prefer: Collection[str] = ()
    ) -> list[str]:
        """Return up to `votes` different people: fewer where too many must be avoided."""
        taken = set(avoid)
        chosen: list[str] = []
        preferred = sorted(one for one in prefer if one in self._load)
        while len(chosen) < votes:
            if preferred := [one for one in preferred if one not in taken]:
                pool = _lowest(preferred, [self._load[one] for one in preferred])
            elif not (pool := self._least_loaded(taken)):
                break
            if chosen and len(pool) > 1:
                pool = _lowest(pool, [self._familiarity(chosen, one) for one in pool])
            person = self._rng.choice(pool)
            taken.add(person)
            self.add_load(person, 1)
            for other in chosen:
                self._shared[person][other] += 1
                self._shared[other][person] += 1
            chosen.append(person)
        return chosen

    def _least_loaded(self, taken: set[str]) -> list[str]:
        for load in sorted(self._with_load):
            equals = self._with_load[load]
            if len(equals) > _MOST_COMPARED:
                start = self._rng.randrange(len(equals))
                in_turn = (equals[n] for n in range(start - len(equals), start))
                pool = list(islice((one for one in in_turn if one not in taken), _MOST_COMPARED))
            else:
                pool = [one for one in equals if one not in taken]
            if pool:
                return pool
        return []

    def _familiarity(self, chosen: Sequence[str], person: str) -> int:
        # Squares, so that a pair that has never met comes before two that rarely have.
        return sum(self._shared[other].get(person, 0) ** 2 for other in chosen)


def _lowest(people: list[str], scores: list[int]) -> list[str]:
    least = min(scores, default=0)
    return [person for person, score in zip(people, scores, strict=True) if score == least]
