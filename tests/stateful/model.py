"""What a study should hold, worked out from the manual as plainly as possible.

It shares no code with Tercet. It keeps lists of what was done, and reads them afresh each time.
An item is a number, and `Model.texts` has its texts: the first one, then each correction.
"""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

# The scheme's one condition: STRENGTH is asked where RUDE is yes.
RUDE, STRENGTH = "rude", "strength"


@dataclass(frozen=True)
class Submission:
    name: str
    item: int
    version: int  # which of the item's texts was shown
    round: str
    answers: dict  # a label for each column of the file, or None for a blank
    skip: bool = False
    second_look: bool = False
    revisit: bool = False  # asked for because of earlier votes
    file: str = ""

    def says(self):
        answers = {question: label for question, label in self.answers.items() if label}
        return self.item, self.version, self.round, self.skip, answers


@dataclass(frozen=True)
class Retraction:
    name: str
    item: int
    version: int


@dataclass(frozen=True)
class Ruling:
    item: int
    version: int
    question: str
    label: str | None


@dataclass
class Model:
    labels: dict  # of each question, under their first names
    spellings: dict = field(default_factory=dict)  # later names of a question or a label
    texts: dict = field(default_factory=dict)
    dropped: set = field(default_factory=set)  # (item, version) whose correction drops votes
    withdrawn: set = field(default_factory=set)
    rounds: list = field(default_factory=list)  # in the order in which they were made
    events: list = field(default_factory=list)
    aliases: dict = field(default_factory=dict)
    # (item, name) of work that may stand in for an excluded person's. The manual leaves open
    # which of an item's new votes does, so the first pass is not compared there.
    stand_ins: set = field(default_factory=set)
    standings: list = field(default_factory=list)  # (name, whether excluded)
    forgotten: dict = field(default_factory=dict)  # each name's stand-in, where votes were kept

    def spelled(self, word):
        return self.spellings.get(word, [word])[-1]

    def items(self):
        return [item for item in self.texts if item not in self.withdrawn]

    def version(self, item):
        return len(self.texts[item]) - 1

    def person(self, name):
        return self.person(self.aliases[name]) if name in self.aliases else name

    def excluded(self, name):
        said = [out for other, out in self.standings if self.person(other) == self.person(name)]
        return bool(said) and said[-1]

    def about(self, item):
        """The events that bear on an item's present text."""
        start = max((v + 1 for i, v in self.dropped if i == item), default=0)
        return [event for event in self.events if event.item == item and event.version >= start]

    def submissions(self, item):
        """Each person's submissions that were not retracted."""
        people = {}
        for event in self.about(item):
            if isinstance(event, Submission):
                people.setdefault(self.person(event.name), []).append(event)
            elif isinstance(event, Retraction):
                people.pop(self.person(event.name), None)
        return people

    def turn(self, submission):
        return self.rounds.index(submission.round), submission.second_look

    def turns(self, submissions):
        """One person's answers at each turn, where the later submission replaces the earlier."""
        turns = {}
        for new in sorted(submissions, key=self.turn):
            _, earlier = turns.get(self.turn(new), (None, {}))
            turns[self.turn(new)] = new, {} if new.skip else earlier | new.answers
        turns = [(last, {q: a for q, a in said.items() if a}) for last, said in turns.values()]
        # A revisit always comes after the first pass.
        planned = [place for place, (last, _) in enumerate(turns) if not last.revisit]
        if planned:
            turns.insert(0, turns.pop(planned[0]))
        return turns

    def answered(self, item):
        return [e for e in self.about(item) if isinstance(e, Submission) and not e.skip]

    def first_round(self, item):
        """All that was handed in, on any item, in the first round that this item was in."""
        first = min(self.answered(item), key=self.turn).round
        return [e for e in self.events if isinstance(e, Submission) and e.round == first]

    def is_new_question(self, submission, question):
        """Whether this is the item's first round with a question that its own first one lacked."""
        if any(question in e.answers for e in self.first_round(submission.item)):
            return False
        answered = [e for e in self.answered(submission.item) if e.answers.get(question)]
        return bool(answered) and min(answered, key=self.turn).round == submission.round

    def unsure(self):
        """The (item, person) pairs whose first pass the manual leaves open."""
        pairs = set(self.stand_ins)
        for item in self.items():
            for revisit in (e for e in self.answered(item) if e.revisit):
                first = self.first_round(item)
                kept = [e for e in first if e.item in self.items() and e in self.about(e.item)]
                # Was a question asked, if it had a column and no answer?
                answered = {q for e in kept for q, label in e.answers.items() if label}
                if any(e.answers.keys() - answered for e in first):
                    pairs.add((item, revisit.name))
        return {(item, self.person(name)) for item, name in pairs}

    def votes(self):
        """Return the first pass and the latest votes, as {(item, person, question): label}."""
        first, latest = {}, {}
        for item in self.items():
            for person, submissions in self.submissions(item).items():
                standing, first_pass = {}, {}
                for last, answers in self.turns(submissions):
                    standing |= answers
                    # Somebody who answers nothing else says nothing against the question.
                    if standing.get(RUDE) != "yes" and standing.keys() != {STRENGTH}:
                        standing.pop(STRENGTH, None)
                    for question, label in answers.items():
                        if last.second_look or question not in standing:
                            continue
                        if not last.revisit or self.is_new_question(last, question):
                            first_pass.setdefault(question, label)
                if first_pass.get(RUDE) == "no":
                    first_pass.pop(STRENGTH, None)
                first |= {(item, person, q): label for q, label in first_pass.items()}
                if not self.excluded(person):
                    latest |= {(item, person, q): label for q, label in standing.items()}
        return first, latest

    def take(self, rows, revisit):
        """Add a file's rows. A row with no answer says nothing, and nor does a repeat."""
        rows = [row for row in rows if row.skip or any(row.answers.values())]
        rows = [row for row in rows if row.name not in self.forgotten]
        self.rounds += sorted({row.round for row in rows} - set(self.rounds))
        files = {e.file for e in self.events if isinstance(e, Submission)}
        if all(self.had(row) and row.file in files for row in rows):
            return  # an old file cannot undo what has corrected it since
        for row in rows:
            person = self.submissions(row.item).get(self.person(row.name), [])
            own = [e for e in person if (e.round, e.name) == (row.round, row.name)]
            on_this_text = [e.says() for e in own if e.version == row.version]
            if self.had(row) and on_this_text[-1:] in ([], [row.says()]):
                continue
            ever = [e for e in self.about(row.item) if isinstance(e, Submission)]
            under_any_text = [(e.name, replace(e, version=row.version).says()) for e in ever]
            if (row.name, row.says()) in under_any_text and all(
                e.round != row.round for e in person
            ):
                continue  # it was retracted
            place = row.round, row.name, row.file
            in_file = [e.says() for e in ever if (e.round, e.name, e.file) == place]
            if in_file[-1:] == [row.says()]:
                continue  # nor can the old rows of a file that was saved again
            if revisit == "round":
                row = replace(row, revisit=True)
            elif revisit or any(e.second_look for e in own):
                row = replace(row, revisit=True, second_look=True)
            self.events.append(row)

    def forget(self, people):
        """Where one copy kept a person's votes and another did not, they go."""
        now = {}
        for name, stand_in in list(people.items()):
            earlier = self.forgotten.get(name, stand_in)
            self.forgotten[name] = earlier and stand_in
            now |= dict.fromkeys(filter(None, (name, earlier, stand_in)), self.forgotten[name])
        self.standings = [(now.get(name, name), out) for name, out in self.standings]
        self.events = [
            e if isinstance(e, Ruling) else replace(e, name=now.get(e.name, e.name))
            for e in self.events
            if isinstance(e, Ruling) or now.get(e.name, e.name)
        ]

    def merged(self, base, earlier):
        """Return the union with a copy whose work came first, or None if their rulings differ."""
        copies = [deepcopy(one) for one in (base, earlier, self)]
        for one in copies:
            one.forget(earlier.forgotten)
            one.forget(self.forgotten)
        base, theirs, ours = copies
        news = [one.events[len(base.events) :] for one in (theirs, ours)]
        ours.withdrawn |= theirs.withdrawn
        ruled = [{e.item: e.label for e in own if isinstance(e, Ruling)} for own in news]
        if any(
            ruled[1].get(i, said) != said for i, said in ruled[0].items() if i not in ours.withdrawn
        ):
            return None
        ours.events = base.events + news[0] + news[1]
        ours.rounds = theirs.rounds + ours.rounds[len(base.rounds) :]
        ours.texts |= theirs.texts
        return ours

    def had(self, row):
        return any(
            isinstance(e, Submission) and (e.name, e.says()) == (row.name, row.says())
            for e in self.events
        )

    def gold(self):
        """Return {(item, question): (label, status)}, without the answers that are missing."""
        gold, latest = {}, self.votes()[1]
        for item in self.items():
            ruled = {e.question: e.label for e in self.about(item) if isinstance(e, Ruling)}
            for question in self.labels:
                votes = [v for (i, _, q), v in latest.items() if (i, q) == (item, question)]
                if ruled.get(question):
                    gold[item, question] = ruled[question], "ruling"
                elif votes:
                    gold[item, question] = majority(votes)
            rude, status = gold.get((item, RUDE), (None, "missing"))
            if rude == "no":
                gold[item, STRENGTH] = None, "not_applicable"
            elif status == "tie":
                gold[item, STRENGTH] = None, "waiting"
        return gold


def majority(votes):
    (label, most), *others = Counter(votes).most_common()
    if not others:
        return label, "unanimous"
    return (None, "tie") if others[0][1] == most else (label, "majority")
