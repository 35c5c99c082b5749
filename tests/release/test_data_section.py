"""Each sentence on how the data was made must match the release's own records."""

import pytest

import tercet
from tercet.study.records.annotators import set_excluded
from tests.annotation import kit
from tests.release.studies import NO, TEAM, YES, collect, key, label, sentence, vote

pytestmark = pytest.mark.usefixtures("no_plots")
THREE = ["ana", "ben", "cem"]
DISPUTED = set(map(sentence, range(6)))


def section(study):
    made = tercet.release_study(
        study, "1.0.0", baselines=False, allow=["ties", "votes", "agreement"]
    )
    return (made.path / "paper/data.md").read_text().replace("\\", "")


def first_votes(study):
    """Run an adaptive round of 12 items up to its tie-breaks, of which it needs 6."""
    collect(study, range(12))
    tercet.open_round(study, team=THREE, via="sheets", adaptive=True, full_share=0)
    seen = set()

    def decide(_, text):
        is_second = text in seen
        seen.add(text)
        return kit.YES if is_second and text in DISPUTED else kit.NO

    kit.work_through(study, "r1", decide, once=True)


def test_a_round_that_closed_early_says_which_tie_breaks_it_lacks(study):
    first_votes(study)
    kit.work_through(study, "r1", lambda _, text: kit.NO if text == sentence(0) else None)
    tercet.close_round(study, force=True)
    assert "happened for 6 items. The study has a tie-break vote for 1 of those." in section(study)


def test_a_forgetting_does_not_change_how_many_first_votes_differed(study):
    first_votes(study)
    others = sum(e.state == "owed" and e.annotator != "cem" for e in kit.entries(study))
    kit.work_through(study, "r1", lambda *_: kit.NO)
    tercet.close_round(study)
    tercet.forget_annotator(study, "cem")
    assert others < 6
    assert f"for 6 items. The study has a tie-break vote for {others} of" in section(study)


def test_items_that_were_begun_are_not_said_to_be_adaptive(study):
    collect(study, range(12))
    vote(study, [(key(n), "dora", NO) for n in range(4)])
    tercet.open_round(study, team=THREE, via="sheets", adaptive=True)
    kit.work_through(study, "r1", lambda *_: kit.NO)
    text = section(study)
    assert "each new item went to 2 annotators" in text
    assert "No vote was held back on 4 items begun in earlier rounds." in text


def test_the_heaviest_load_includes_controls(study):
    collect(study, range(10))
    kit.add_controls(study, 2)
    tercet.open_round(study, team=THREE, via="sheets", control_share=0.2)
    kit.work_through(study, "r1", lambda *_: kit.NO)
    assert "Nobody had more than 12 items in one round." in section(study)


def test_an_excluded_revisit_is_in_no_figure(study):
    label(study, range(20))
    vote(study, [(key(2), TEAM[0], YES)], round="talk", reason="revisit")
    tercet.exclude_annotator(study, TEAM[0], reason="Tired.", round="talk")
    text = section(study)
    assert "with 3 votes. Those votes are not in gold or soft labels, and first-pass " in text
    assert "agreement counts 0 of them" in text
    assert "For 1 annotator, the exclusion covers only some rounds." in text
    assert "**Changed answers.** 3 votes were given on a revisit, and excluded." in text


def test_an_excluded_annotators_revisits_are_counted_apart(study):
    label(study, range(20))
    vote(study, [(key(2), "hasty", NO)])
    again = [(key(2), "hasty", YES), (key(10), TEAM[2], NO)]
    vote(study, again, round="talk", reason="revisit")
    set_excluded(study, "hasty", True, "Too fast.")
    text = section(study)
    assert "1 annotator was excluded, with 5 votes." in text
    assert "first-pass agreement counts 2 of them" in text
    assert "only some rounds" not in text
    assert "1 released item was revisited, with 2 votes, of which 2 changed" in text
    assert "counts none of those votes. 3 further votes were given on a revisit" in text


def test_first_answers_to_a_new_question_are_said_to_be_first_pass(study):
    collect(study, range(12))
    vote(study, [(key(n), name, ("no", None, None)) for n in range(12) for name in TEAM])
    again = [(key(n), name, NO) for n in range(12) for name in TEAM]
    vote(study, again, round="more", reason="revisit")
    assert "First-pass agreement counts 36 of those votes" in section(study)
