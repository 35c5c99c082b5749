"""Steps that bring votes in: files of votes, and rounds on sheets."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from hypothesis.stateful import initialize, precondition

import tercet
from tests.stateful import files
from tests.stateful.curator import DICE, NAMES, Curator, step
from tests.stateful.model import RUDE, STRENGTH, Submission


@dataclass
class Round:
    name: str
    labels: dict  # of the questions on its sheets
    spellings: dict
    adaptive: bool
    revisited: set  # the items that were listed for it, and had votes
    open: bool = True
    sheets: dict = field(default_factory=dict)  # for each file's name, its rows by uid
    planned: Counter = field(default_factory=Counter)  # each item's rows on the first sheets


def answer(dice, labels):
    """Mostly whole answers, with some blanks, and some that the condition rules out."""
    answers = {q: dice.choice(labels[q]) if dice.random() < 0.88 else None for q in labels}
    if STRENGTH in answers and answers.get(RUDE) != "yes" and dice.random() < 0.9:
        answers[STRENGTH] = None
    return answers


def some(dice, things, most):
    return dice.sample(list(things), dice.randint(1, min(most, len(things))))


class Voting(Curator):
    def __init__(self):
        super().__init__()
        self.vote_files = []  # each one's path, bytes, rows and flags
        self.rounds = []

    def new_items(self, count):
        items = [self.number() for _ in range(count)]
        self.model.texts |= {item: [files.first_text(item)] for item in items}
        return items

    def some_questions(self, dice):
        """All of them, or a few. A question comes with the one that depends on it."""
        chosen = set(self.model.labels)
        if dice.random() < 0.3:
            chosen = set(some(dice, sorted(chosen - {STRENGTH}), 2))
        chosen |= {STRENGTH} if RUDE in chosen else set()
        return {q: list(labels) for q, labels in self.model.labels.items() if q in chosen}

    def hand_in(self, path, rows, **options):
        """Import a file, and give the model the rows that it has not had before."""
        self.note("".join(f"      {row}\n" for row in rows).rstrip())
        rows = [replace(row, file=path.name) for row in rows]
        model, after = self.model, deepcopy(self.model)
        after.take(rows, options.get("revisit") and ("round" if "round" in options else "look"))
        stops = False
        if not (options.get("replace") or options.get("revisit")):
            if any(model.person(row.name) in model.submissions(row.item) for row in rows):
                stops = None
            if model.votes()[0].items() - after.votes()[0].items():
                stops = None
            if self.changes_answers(after, rows):
                stops = True
        if self.run(tercet.import_files, path, stops=stops, **options):
            self.model = after
            return True
        return False

    def changes_answers(self, after, rows):
        """Whether somebody's vote would give way to their own new answer in the same round."""
        changed = {key[:2] for key, _ in self.model.votes()[1].items() - after.votes()[1].items()}
        for row in rows:
            person = self.model.person(row.name)
            own = self.model.submissions(row.item).get(person, [])
            alike = {(e.name, e.round) for e in own} == {(row.name, row.round)}
            if alike and (row.item, person) in changed:
                return True
        return False

    def import_rows(self, rows, path=None, remember=True, **options):
        spelled, questions = self.model.spelled, list(rows[0].answers)
        table = [
            [self.model.texts[row.item][row.version], row.name, *map(spelled, row.answers.values())]
            for row in rows
        ]
        header = ["text", "annotator", *map(spelled, questions)]
        path = files.write_table(path or self.new_path(".csv"), header, table)
        if rows[0].round != "imported":
            options["round"] = rows[0].round
        if self.hand_in(path, rows, **options) and remember:
            self.vote_files.append((path, path.read_bytes(), rows, options))

    def rows(self, dice, items, round):
        labels, rows = self.some_questions(dice), []
        for item in items:
            for name in some(dice, NAMES, 4):
                while not any(
                    (answers := answer(dice, labels)).get(q) for q in labels if q != STRENGTH
                ):
                    pass
                rows.append(Submission(name, item, self.model.version(item), round, answers))
        return rows

    @initialize(dice=DICE)
    def start(self, dice):
        self.import_rows(self.rows(dice, self.new_items(3), "imported"))

    @step
    def import_new_file(self, dice):
        round = dice.choice(["imported", "imported", "pilot", "main"])
        if dice.random() < 0.4:
            self.import_rows(self.rows(dice, self.new_items(2), round))
        else:
            voted = (
                sorted({e.item for e in self.model.events} - self.model.withdrawn)
                or self.model.items()
            )
            rows = self.rows(dice, some(dice, voted, 2), round)
            self.import_rows(rows, **dice.choice([{}, {"replace": True}]))

    @precondition(lambda self: self.vote_files)
    @step
    def import_edited_file(self, dice):
        path, _, rows, _ = dice.choice(self.vote_files)
        rows = list(rows)
        if rows[0].round.startswith("talk"):
            return
        for index in some(dice, range(len(rows)), 3):
            labels = {question: self.model.labels[question] for question in rows[index].answers}
            rows[index] = replace(rows[index], answers=answer(dice, labels))
        if all(self.model.had(row) or not any(row.answers.values()) for row in rows):
            return
        flags = [{}, {"replace": True}] + [{"revisit": True}] * (rows[0].round == "imported")
        self.import_rows(rows, dice.choice([path, None]), **dice.choice(flags))

    @step
    def import_revisit(self, dice):
        rows = self.rows(dice, some(dice, self.model.items(), 2), f"talk{self.number()}")
        self.import_rows(rows, revisit=True)

    @precondition(lambda self: self.vote_files)
    @step
    def import_old_file(self, dice):
        path, saved, rows, options = dice.choice(self.vote_files)
        if options.get("revisit") or dice.random() < 0.6:
            path.write_bytes(saved)
            self.hand_in(path, rows, **options)
        else:  # sorted otherwise, and saved under another name
            self.import_rows(rows[::-1], remember=False)

    def open_rounds(self):
        return [round for round in self.rounds if round.open]

    @precondition(lambda self: len(self.open_rounds()) < 2)
    @step
    def open_round(self, dice):
        items = self.new_items(2)
        texts = files.write_table(self.new_path(".csv"), ["text"], [[self.text(i)] for i in items])
        self.run(tercet.collect_file, texts)
        name, labels = f"r{self.number()}", self.some_questions(dice)
        options = dice.choice([{}, {"adaptive": True, "full_share": 0}])
        if dice.random() < 0.3:
            listed = [[self.text(item)] for item in some(dice, self.model.items(), 3)]
            options = {"from_file": files.write_table(self.new_path(".csv"), ["text"], listed)}
        if labels != self.model.labels:
            options.pop("adaptive", None)
            options["ask"] = [self.model.spelled(question) for question in labels]
        team = sorted({self.model.person(n) for n in NAMES if not self.model.excluded(n)})
        if not team:
            return
        options |= {"team": team, "votes_per_item": min(3, len(team)), "name": name}
        stops = None if len(team) < 3 or "from_file" in options else False
        if self.run(tercet.open_round, via="sheets", items=4, stops=stops, **options):
            self.model.rounds.append(name)
            spellings = deepcopy(self.model.spellings)
            voted = {item for votes in self.model.votes() for item, _, q in votes if q in labels}
            revisited = voted if "from_file" in options else set()
            self.rounds.append(Round(name, labels, spellings, "adaptive" in options, revisited))
            self.receive_sheets()

    def receive_sheets(self):
        """Look at new sheets as soon as they are written, while it is plain why a row is there."""
        shown = {t: (i, v) for i, ts in self.model.texts.items() for v, t in enumerate(ts)}
        for round in self.rounds:
            # What a round deals out as it opens is asked whatever the earlier votes say.
            is_later = bool(round.sheets)
            for path in sorted((self.study.path / "rounds" / round.name).glob("*.xlsx")):
                if path.name in round.sheets:
                    continue
                round.sheets[path.name] = rows = {}
                for row in files.read_sheet(path):
                    item, version = shown[row["text"]]
                    if any(map(self.model.excluded, self.model.submissions(item))):
                        self.model.stand_ins.add((item, path.name.split(".")[0]))
                    tie_break = is_later and round.adaptive and self.has_planned_votes(round, item)
                    if not is_later:
                        round.planned[item] += 1
                    rows[row["uid"]] = Submission(
                        path.name.split(".")[0], item, version, round.name,
                        dict.fromkeys(round.labels), revisit=item in round.revisited or tie_break,
                    )  # fmt: skip

    def has_planned_votes(self, round, item):
        """Whether all that the round first asked for is in, so that no row is a replacement."""
        answered = 0
        for submissions in self.model.submissions(item).values():
            own = [e for e in submissions if e.round == round.name and not e.revisit]
            answered += bool(own) and not own[-1].skip
        return answered >= round.planned[item]

    def run(self, command, *arguments, **options):
        self.receive_sheets()
        return super().run(command, *arguments, **options)

    @precondition(open_rounds)
    @step
    def fill_in_sheets(self, dice):
        self.receive_sheets()
        round = dice.choice(self.open_rounds())
        for sheet in some(dice, round.sheets, 4):
            rows, options = dict(round.sheets[sheet]), {}
            for uid, row in rows.items():
                if row.skip or any(row.answers.values()):
                    if dice.random() < 0.15:
                        rows[uid] = replace(row, answers=answer(dice, round.labels), skip=False)
                        options = options or dice.choice([{}, {"replace": True}, {"revisit": True}])
                elif dice.random() < 0.1:
                    rows[uid] = replace(row, skip=True)
                elif dice.random() < 0.85:
                    rows[uid] = replace(row, answers=answer(dice, round.labels))
            filled = [row for row in rows.values() if row.skip or any(row.answers.values())]
            if filled and self.hand_in(self.save_sheet(round, rows), filled, **options):
                round.sheets[sheet] = rows

    def save_sheet(self, round, rows):
        def spelled(word):
            return round.spellings.get(word, [word])[-1]

        table = [
            [
                uid,
                self.model.texts[row.item][row.version],
                *map(spelled, row.answers.values()),
                "yes" * row.skip,
            ]
            for uid, row in rows.items()
        ]
        header = ["uid", "text", *map(spelled, round.labels), "skip"]
        return files.write_table(self.new_path(".csv"), header, table)

    @precondition(lambda self: self.rounds)
    @step
    def close_or_reopen_round(self, dice):
        round = dice.choice(self.rounds)
        if not round.open:
            self.run(tercet.reopen_round, round.name)
        else:
            try:
                self.run(tercet.close_round, round.name)
            except tercet.CheckFailed:  # no stop: it has pulled, and may have moved work
                self.run(tercet.close_round, round.name, force=True)
        round.open = not round.open
