"""Steps that forget people, and that fork the study and merge it again."""

import shutil
from copy import deepcopy

from hypothesis.stateful import precondition

import tercet
from tests.stateful import files
from tests.stateful.curator import step
from tests.stateful.model import RUDE, Ruling, Submission
from tests.stateful.voting import Voting, answer, some


class Sharing(Voting):
    @step
    def import_guest(self, dice):
        """Only guests are forgotten, so that the team stays whole."""
        guest, labels = files.mark(self.number()), self.model.labels
        rows = [
            Submission(guest, item, self.model.version(item), "imported", said)
            for item in some(dice, self.model.items(), 3)
            if (said := answer(dice, labels))[RUDE]
        ]
        if rows:
            self.import_rows(rows)

    def guests(self):
        names = {event.name for event in self.model.events if not isinstance(event, Ruling)}
        return sorted(name for name in names if name.startswith("zorv"))

    @precondition(guests)
    @step
    def forget(self, dice):
        self.forget_a_guest(dice)

    def forget_a_guest(self, dice):
        guest, keep_votes = dice.choice(self.guests()), dice.random() < 0.4
        before = set(tercet.study_annotators(self.study)["annotator"])
        self.run(tercet.forget_annotator, guest, keep_votes=keep_votes)
        (stand_in,) = set(tercet.study_annotators(self.study)["annotator"]) - before
        self.model.forget({guest: stand_in if keep_votes else None})

    def work_alone(self, dice):
        """Do a few things that a curator of either copy might."""
        for _ in range(3):
            model, choice = self.model, dice.random()
            if choice < 0.45:
                items = self.new_items(1) + some(dice, model.items(), 2)
                rows = self.rows(dice, list(dict.fromkeys(items)), f"apart{self.number()}")
                self.import_rows(rows, remember=False, replace=True)
            elif choice < 0.7:
                item, label = dice.choice(model.items()[:3]), dice.choice(model.labels[RUDE])
                ruled = {model.spelled(RUDE): model.spelled(label)}
                reason = f"{self.reason(dice)} ({self.number()})"
                self.run(tercet.add_ruling, self.text(item), ruled, by="eve", reason=reason)
                model.events.append(Ruling(item, model.version(item), RUDE, label))
            elif choice < 0.8 and len(model.items()) > 4:
                item = dice.choice(model.items())
                self.run(tercet.withdraw, self.text(item))
                model.withdrawn.add(item)
            elif self.guests():
                self.forget_a_guest(dice)

    @step
    def fork_and_merge(self, dice):
        self.receive_sheets()
        ours, base, rounds = self.study, deepcopy(self.model), self.rounds
        fork = shutil.copytree(ours.path, self.new_path(), ignore=shutil.ignore_patterns(".*"))
        self.study, self.rounds = tercet.open_study(fork), []
        self.work_alone(dice)
        theirs, their_model = self.study, self.model
        self.study, self.model, self.rounds = ours, deepcopy(base), rounds
        self.work_alone(dice)
        ours_file, theirs_file = (tercet.backup_study(s, self.new_path()) for s in (ours, theirs))
        merged = self.model.merged(base, their_model)
        if self.run(tercet.merge_study, theirs_file, stops=merged is None):
            self.model, figures = merged, self.figures()
            rows = files.snapshot(ours.path)[0]
            self.run(tercet.merge_study, theirs_file)
            assert files.snapshot(ours.path)[0] == rows, "merging twice changed the study"
            tercet.merge_study(theirs, ours_file)
            self.study = theirs
            assert self.figures() == figures, "the other order gives other votes or gold"
            self.study = ours
        shutil.rmtree(fork)
