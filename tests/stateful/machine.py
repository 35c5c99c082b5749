"""Steps that change what counts, and those that copy a study or release it.

To cover a new command, add a rule that calls `run` and then tells the model the same.
"""

import shutil
from copy import deepcopy

from hypothesis.stateful import precondition

import tercet
from tests.stateful import files
from tests.stateful.curator import NAMES, rows_of, step
from tests.stateful.model import STRENGTH, Retraction, Ruling
from tests.stateful.sharing import Sharing

GATES = ["ties", "votes", "agreement"]


class StudyMachine(Sharing):
    def __init__(self):
        super().__init__()
        self.backups = {}  # for each file, the model and the rounds at that time
        self.next_release = 5

    @step
    def edit_scheme(self, dice):
        model, word = self.model, f"word{self.number()}"
        question = dice.choice(list(model.labels))
        edit = dice.choice(["add a question", "add a label", "rename"])
        if edit == "add a question":
            model.labels[word] = ["low", "high"]
        elif edit == "add a label" and question != "rude":
            model.labels[question].append(word)
        else:
            old = dice.choice([question, *model.labels[question]])
            model.spellings.setdefault(old, [old]).append(word)
        self.note(f"    {model.labels} {model.spellings}")
        files.write_scheme(self.study.path / "scheme.toml", model)
        self.study, self.unchecked = tercet.open_study(self.study.path), True

    def known_names(self):
        return sorted({e.name for e in self.model.events if not isinstance(e, Ruling)})

    def retraction_lies_between(self, *names):
        """The manual leaves open whether a retraction reaches a name that is joined later."""
        one, other = (
            [e for e in self.model.events if self.model.person(getattr(e, "name", None)) == person]
            for person in map(self.model.person, names)
        )
        retracted = {e.item for e in one + other if isinstance(e, Retraction)}
        return retracted & {e.item for e in one} & {e.item for e in other}

    @step
    def alias(self, dice):
        model = self.model
        alias, name = dice.sample(NAMES, 2)
        if alias in model.aliases or model.person(name) == alias:
            return
        if self.retraction_lies_between(alias, name):
            return
        stops = model.excluded(alias) != model.excluded(name)
        if not {alias, name} <= set(self.known_names()):
            stops = stops or None
        if self.run(tercet.alias_annotator, alias, name, stops=stops):
            model.aliases[alias] = name

    @step
    def do_and_undo(self, dice):
        """Straight after a command, its undo gives back the very same votes and gold."""
        model = self.model
        alias, name = dice.choice(self.known_names()), dice.choice(self.known_names())
        if model.aliases or model.excluded(alias) or model.excluded(name):
            return
        before = self.figures()
        if alias == name:
            self.set_standing(name, True, dice)
            self.set_standing(name, False, dice)
        elif {alias, name} & set(model.forgotten.values()):  # it would link them again
            self.run(tercet.alias_annotator, alias, name, stops=True)
        else:
            self.run(tercet.alias_annotator, alias, name)
            self.run(tercet.alias_annotator, alias, alias)
        assert self.figures() == before

    @precondition(lambda self: self.model.aliases)
    @step
    def undo_alias(self, dice):
        alias = dice.choice(sorted(self.model.aliases))
        self.run(tercet.alias_annotator, alias, alias)
        del self.model.aliases[alias]

    @step
    def exclude_or_include(self, dice):
        known = self.known_names()
        name = dice.choice(known + [name for name in known if self.model.excluded(name)] * 3)
        self.set_standing(name, not self.model.excluded(name), dice)

    def set_standing(self, name, excluded, dice):
        command = tercet.exclude_annotator if excluded else tercet.include_annotator
        self.run(command, name, reason=self.reason(dice))
        self.model.standings.append((name, excluded))

    @step
    def retract(self, dice):
        model = self.model
        item, name = dice.choice(model.items()), dice.choice(self.known_names())
        if model.person(name) in model.submissions(item):
            self.run(tercet.retract_votes, self.text(item), name, reason=self.reason(dice))
            model.events.append(Retraction(name, item, model.version(item)))

    @step
    def correct(self, dice):
        model, item = self.model, dice.choice(self.model.items())
        old, version = self.text(item), model.version(item)
        if files.NAME in old and dice.random() < 0.4:
            new, keep, stops = old.replace(files.NAME, "[name]"), None, False
        else:
            new = old.replace(" says ", f" says word{self.number()} ")
            keep = dice.choice([None, True, False])
            voted = any(key[0] == item for key in model.gold())
            stops = False if keep is not None else voted or None
        if self.run(tercet.correct_item, old, new, keep_votes=keep, stops=stops):
            model.texts[item].append(new)
            if keep is False or stops is None:
                model.dropped.add((item, version))

    def corrected(self):
        return [item for item in self.model.items() if self.model.version(item)]

    @precondition(corrected)
    @step
    def undo_choice_of_votes(self, dice):
        item = dice.choice(self.corrected())
        correction = item, self.model.version(item) - 1
        keep = correction in self.model.dropped
        self.run(tercet.correct_item, *self.model.texts[item][-2:], keep_votes=keep)
        self.model.dropped ^= {correction}

    @step
    def rule_or_take_back(self, dice):
        model = self.model
        ruled = [key for key, (_, status) in model.gold().items() if status == "ruling"]
        if ruled and dice.random() < 0.4:
            (item, question), label = dice.choice(ruled), None
        else:
            item, question = dice.choice(model.items()), dice.choice(list(model.labels))
            label = dice.choice(model.labels[question])
        answers = {model.spelled(question): model.spelled(label)}
        asked = question != STRENGTH or model.gold().get((item, "rude"), [None])[0] == "yes"
        options = {"by": "eve", "reason": self.reason(dice), "stops": False if asked else None}
        if self.run(tercet.add_ruling, self.text(item), answers, **options):
            model.events.append(Ruling(item, model.version(item), question, label))

    @precondition(lambda self: len(self.model.items()) > 2)
    @step
    def withdraw(self, dice):
        item = dice.choice(self.model.items())
        self.run(tercet.withdraw, self.text(item))
        self.model.withdrawn.add(item)

    @step
    def back_up(self, dice):
        self.receive_sheets()
        path = dice.choice([*self.backups, self.new_path(".db")])
        self.run(tercet.backup_study, path)
        self.backups[path] = deepcopy((self.model, self.rounds))

    @precondition(lambda self: self.backups)
    @step
    def restore(self, dice):
        backup, old = dice.choice(list(self.backups)), self.study
        model, rounds = self.backups[backup]
        model.withdrawn = self.model.withdrawn
        model.forget(self.model.forgotten)
        if not model.items():
            return
        self.note(f"    restore_study {backup}")
        self.study = tercet.restore_study(backup, self.new_path())
        self.unchecked = True
        self.commands["restore_study", "done"] += 1
        if old.releases.exists():
            shutil.copytree(old.releases, self.study.releases, dirs_exist_ok=True)
        # The old study is given up, with its backups and what was done since this one.
        for path in self.backups:
            path.unlink()
        kept = (model.labels, model.spellings) == (self.model.labels, self.model.spellings)
        self.vote_files = [
            (path, saved, rows, options)
            for path, saved, rows, options in self.vote_files
            if kept and all(model.texts.get(r.item) == self.model.texts[r.item] for r in rows)
        ]
        self.model, self.rounds, self.backups = model, rounds, {}

    # A release costs as much as ten other steps.
    @precondition(lambda self: self.age >= self.next_release)
    @step
    def release(self, dice):
        version, self.next_release = f"{len(self.releases) + 1}.0.0", self.age + 15
        views = [tercet.study_votes(self.study, which=which) for which in ("first-pass", "latest")]
        assert tuple(map(rows_of, views)) == self.votes()
        if not self.run(tercet.release_study, version, allow=GATES, baselines=False, stops=None):
            return
        folder = self.study.releases / version
        verified = tercet.verify_release(folder)
        assert verified.passed, verified.checks
        items = {self.text(item): item for item in self.model.items()}
        gold, spelled = self.model.gold(), self.model.spelled
        for split, row in files.released_rows(folder):
            item = items[row["text"]]
            assert self.splits.setdefault(item, split) == split, f"item {item} has moved"
            for question in self.model.labels:
                label, _ = gold.get((item, question), (None, "missing"))
                assert row.get(spelled(question)) == spelled(label), row
        held = [path.read_bytes() for path in files.files_in(folder)]
        self.releases[version] = held, set(self.model.withdrawn)
