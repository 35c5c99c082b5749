import itertools
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.annotation.round_commands import close_round, open_round
from tercet.annotation.rounds.allocation import Allocator
from tercet.core.errors import InputError
from tercet.study.folder import init_study
from tercet.study.records.items import read_items
from tercet.study.records.rounds import read_rounds
from tests.annotation.kit import NO, TEAM, add_sentences, entries, sentence, work_through
from tests.snapshots import dump


def opened(study, **options):
    return open_round(study, **{"team": TEAM, "via": "sheets", **options})


def items_of(study, name="r1"):
    return {entry.assignment.item for entry in entries(study, name)}


@given(st.integers(3, 14), st.integers(2, 3), st.integers(0, 99))
def test_loads_are_equal_and_every_pair_overlaps(size, votes, seed):
    people = [f"p{n}" for n in range(size)]
    allocator = Allocator(people, random.Random(seed))
    hands = [allocator.deal(votes) for _ in range(3 * size * size)]
    assert {len(set(hand)) for hand in hands} == {votes}
    loads = Counter(itertools.chain(*hands)).values()
    assert max(loads) - min(loads) <= 1
    pairs = Counter(pair for hand in hands for pair in itertools.combinations(sorted(hand), 2))
    assert len(pairs) == size * (size - 1) // 2
    assert max(pairs.values()) <= 2.5 * min(pairs.values())


def test_a_dry_run_shows_the_cost_and_changes_nothing(study, cli):
    add_sentences(study, 240)
    before = dump(study)
    words = ("round", "open", "--team", "a@x.org,b@x.org,c@x.org,d@x.org", "--dry-run")
    shown = cli("--study", study.path, *words)
    assert shown.out.count("180         0   1.00  15.00") == 4
    assert "4.0 hours, 60.00 USD" in shown.out
    assert dump(study) == before


def test_the_same_request_opens_one_round_and_a_name_opens_the_next(study):
    add_sentences(study, 10)
    first = opened(study, items=6)
    before = dump(study)
    assert (opened(study, items=6).resumed, dump(study)) == (True, before)
    second = opened(study, items=6, name="more")
    assert (first.items, second.items) == (6, 4)
    assert not items_of(study) & items_of(study, "more")
    assert read_rounds(study)[0].guidelines == study.guidelines_version


def test_the_sample_is_seeded_and_stratified(tmp_path):
    def sample(folder, seed):
        study = init_study(tmp_path / folder)
        add_sentences(study, 80, source="large")
        add_sentences(study, 20, start=80, source="small")
        opened(study, items=10, stratify="source", seed=seed)
        chosen = read_items(study).set_index("id").loc[sorted(items_of(study))]
        assert chosen["source"].value_counts().to_dict() == {"large": 8, "small": 2}
        return [(entry.assignment.item, entry.annotator) for entry in entries(study)]

    assert sample("one", 1) == sample("two", 1) != sample("three", 2)


def test_a_later_round_first_completes_what_an_earlier_one_left(study):
    add_sentences(study, 8)
    opened(study, items=3)
    work_through(study, "r1", lambda who, _: None if who == TEAM[2] else NO)
    close_round(study, force=True)
    opened(study, items=4)
    loads = Counter(entry.annotator for entry in entries(study, "r2"))
    assert loads == {TEAM[0]: 1, TEAM[1]: 1, TEAM[2]: 4}
    assert {entry.assignment.reason for entry in entries(study, "r2")} == {"planned"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, {0, 1}), ({"uncertain": "bias"}, {1, 3}), ({"likely": "bias"}, {2, 3}),
     ({"likely": "bias=no"}, {0, 1})],
)  # fmt: skip
def test_a_file_chooses_and_ranks_the_items(study, tmp_path, options, expected):
    ids = add_sentences(study, 5)
    rows = [f"{ids[n]},{sentence(n)},{1 - p},{p}" for n, p in enumerate([0.1, 0.45, 0.99, 0.6])]
    (tmp_path / "p.csv").write_text("\n".join(["id,text,p_bias_no,p_bias_yes", *rows]))
    opened(study, items=2, from_file=tmp_path / "p.csv", **options)
    assert items_of(study) == {ids[n] for n in expected}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"team": TEAM[:2]}, "needs 3 different annotators"),
        ({"team": ["a", "A ", "b"]}, "the team has 2"),
        ({"team": []}, "no team"),
        ({"name": "../outside"}, "cannot name a round"),
        ({"disagreements": "r9"}, "no round 'r9'"),
        ({"qualification": True}, "--as controls"),
        ({"via": "mturk"}, "MTurk closed"),
        ({"stratify": "category"}, "gives a category"),
    ],
)
def test_a_bad_request_records_nothing(study, options, words):
    add_sentences(study, 2)
    with pytest.raises(InputError, match=words):
        opened(study, **options)
    assert read_rounds(study) == []
