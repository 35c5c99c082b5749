"""A study beside its model, and what must hold of the two after every step."""

import re
import shutil
import tempfile
from collections import Counter
from functools import wraps
from pathlib import Path

from hypothesis import note, strategies
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import tercet
from tests.stateful import files
from tests.stateful.model import RUDE, STRENGTH, Model

NAMES = ["ana", "ben", "cem", "dov"]
# One seed makes all of a step's choices. Hypothesis's own draws favour empty and equal values,
# which would seldom give two people one item.
DICE = strategies.randoms(use_true_random=True)


def rows_of(votes):
    return sorted(zip(votes["item"], votes.annotator, votes.question, votes.label, strict=True))


def step(method):
    """Make a method a rule, and count the times that it finds something to do."""

    @wraps(method)
    def counted(self, dice):
        method(self, dice)
        if self.unchecked:
            self.steps[method.__name__] += 1
            self.age += 1

    counted.counts = True
    return rule(dice=DICE)(counted)


class Curator(RuleBasedStateMachine):
    # Over all runs: the steps by rule, and the commands by how they ended.
    steps, commands = Counter(), Counter()
    note = staticmethod(note)

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(prefix="tercet-"))
        self.model = Model(
            {RUDE: ["no", "yes"], STRENGTH: ["mild", "harsh"], "tone": ["dry", "wry"]}
        )
        self.serial = self.age = 0
        self.unchecked = False
        self.last_state = self.last_figures = None
        self.splits = {}  # of every item that was ever released
        self.releases = {}  # for each version, its files' bytes and what was withdrawn before it
        self.searched = set()
        scheme = files.write_scheme(self.new_path(".toml"), self.model)
        self.study = tercet.init_study(self.new_path(), scheme=scheme)

    def teardown(self):
        shutil.rmtree(self.root)

    def number(self):
        self.serial += 1
        return self.serial

    def new_path(self, suffix=""):
        return self.root / f"file{self.number()}{suffix}"

    def text(self, item):
        return self.model.texts[item][-1]

    def reason(self, dice):
        """A reason that quotes an item, so that a withdrawal has to find it."""
        return f"See: {self.text(dice.choice(list(self.model.texts)))}"

    def run(self, command, *arguments, stops=False, **options):
        """Run a command on the study, and return whether it went through.

        `stops` is True where it must stop, and None where the manual allows either.
        """
        self.note(f"    {command.__name__} {' '.join(map(str, arguments))} {options or ''}")
        self.unchecked = True
        before = None if stops is False else files.snapshot(self.study.path)
        try:
            command(self.study, *arguments, **options)
        except tercet.TercetError as stop:
            self.note(f"    stopped: {stop}")
            if stops is False:
                raise
            assert files.snapshot(self.study.path) == before, "it stopped, and changed the study"
            self.commands[command.__name__, "stopped"] += 1
            return False
        assert not stops, "it should have stopped"
        self.commands[command.__name__, "done"] += 1
        return True

    def votes(self):
        """Return the first pass and the latest votes."""
        every = tercet.study_votes(self.study, which="every-round")
        return rows_of(every[every.first_pass]), rows_of(every[every.latest & ~every.excluded])

    def gold(self):
        frame = tercet.gold(self.study)
        rows = zip(frame["item"], frame.question, frame.label, frame.status, strict=True)
        return sorted(
            (item, question, label if isinstance(label, str) else None, status)
            for item, question, label, status in rows
            if status != "missing"
        )

    def figures(self):
        # Reading is most of a step's cost, and many steps store nothing.
        state = self.study.path, files.snapshot(self.study.path)
        if state != self.last_state:
            self.last_state, self.last_figures = state, (*self.votes(), self.gold())
        return self.last_figures

    @invariant()
    def all_is_well(self):
        if self.unchecked:
            self.votes_and_gold_match_the_model()
            self.releases_stay_as_they_were_verified()
            self.nothing_erased_is_in_a_new_file()
        self.unchecked = False

    def votes_and_gold_match_the_model(self):
        spelled = self.model.spelled
        ids = {item: tercet.item_id(self.text(item)) for item in self.model.items()}
        expected = [
            [
                (ids[item], who, spelled(q), spelled(label))
                for (item, who, q), label in votes.items()
            ]
            for votes in self.model.votes()
        ]
        gold = self.model.gold().items()
        expected.append(
            [(ids[i], spelled(q), spelled(label), how) for (i, q), (label, how) in gold]
        )
        numbers = {id_: item for item, id_ in ids.items()}
        kinds = ["first pass", "latest votes", "gold"]
        figures = list(self.figures())
        unsure = {(ids.get(item), person) for item, person in self.model.unsure()}
        for votes in (figures, expected):
            votes[0] = [vote for vote in votes[0] if vote[:2] not in unsure]
        for kind, found, right in zip(kinds, figures, expected, strict=True):
            extra, lacking = (
                [(numbers.get(id_, id_), *rest) for id_, *rest in Counter(one) - Counter(other)]
                for one, other in [(found, right), (right, found)]
            )
            assert not extra + lacking, f"{kind}: the study has {extra}, and the model {lacking}"

    def releases_stay_as_they_were_verified(self):
        for version, (verified, _) in self.releases.items():
            paths = files.files_in(self.study.releases / version)
            assert [path.read_bytes() for path in paths] == verified

    def nothing_erased_is_in_a_new_file(self):
        for path in files.files_in(self.study.path) + sorted(self.root.glob("*.db")):
            withdrawn = self.model.withdrawn
            for version, (_, withdrawn_then) in self.releases.items():
                if path.is_relative_to(self.study.releases / version):
                    withdrawn = withdrawn_then
            erased = [*map(files.mark, withdrawn), *self.model.forgotten]
            search = files.stamp(path), len(erased)
            if erased and search not in self.searched:
                found = re.search("|".join(erased).encode(), files.contents(path))
                assert not found, f"{path} holds {found[0]}"
                self.searched.add(search)
