"""Adaptive rounds and second looks must save money or settle labels without flattering κ."""

import random

import numpy as np
import pytest

from tercet.annotation.gold import gold
from tercet.annotation.round_commands import close_round, open_round
from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.study.records.submissions import study_votes
from tercet.workflows.agree import agree
from tests.annotation.channels.label_studio.replay import SCHEME, hatecheck_study
from tests.annotation.kit import TEAM, add_sentences, entries, study_with_scheme, work_through

ACCURACY = 0.85
TRUE_KAPPA = (2 * ACCURACY - 1) ** 2  # two balanced labels, and independent errors
LABELS = ("non-hateful", "hateful")


def noisy(seed):
    rng = random.Random(seed)
    return lambda _, text: {"label": LABELS[(int(text.split()[5]) + (rng.random() > ACCURACY)) % 2]}


def kappa(source):
    return agree(source).questions["label"].coefficients["fleiss_kappa"].value


def simulated_study(folder, items, seed, **options):
    study = study_with_scheme(folder, SCHEME)
    add_sentences(study, items)
    open_round(study, team=TEAM, via="sheets", seed=seed, **options)
    work_through(study, "r1", noisy(seed))
    return study


@pytest.mark.slow
def test_hatecheck_gets_the_same_majority_for_a_quarter_fewer_votes(tmp_path, real_data):
    study, votes = hatecheck_study(tmp_path, real_data)
    three = votes.groupby("text")["label"].agg(lambda labels: list(labels)[:3]).to_dict()
    open_round(study, team=TEAM, via="sheets", adaptive=True)
    work_through(study, "r1", lambda who, text: {"label": three[text][TEAM.index(who)]})
    majority = {item_id(text): max(said, key=said.count) for text, said in three.items()}
    assert gold(study).set_index("item")["label"].to_dict() == majority
    saved = close_round(study).status.votes_saved
    print(f"saved {saved} of {3 * len(three)} votes")
    assert saved == 3 * len(three) - len(study_votes(study))
    assert saved / (3 * len(three)) >= 0.25
    with pytest.raises(InputError, match="No item is waiting"):
        open_round(study, team=TEAM, via="sheets")


@pytest.mark.slow
def test_adaptive_kappa_is_unbiased_where_using_every_vote_is_not(tmp_path):
    studies = [simulated_study(tmp_path / str(n), 1500, n, adaptive=True) for n in range(8)]
    headline = np.mean([kappa(study) for study in studies])
    columns = ["item", "annotator", "label"]
    naive = np.mean([kappa(study_votes(study)[columns]) for study in studies])
    print(f"true {TRUE_KAPPA:.3f}, headline {headline:.3f}, every vote {naive:.3f}")
    assert headline == pytest.approx(TRUE_KAPPA, abs=0.02)  # 2.6 standard errors
    assert naive > TRUE_KAPPA + 0.1


def test_a_second_round_on_disagreements_leaves_the_headline_unchanged(tmp_path):
    study = simulated_study(tmp_path, 300, 0)
    close_round(study)
    before, split = kappa(study), gold(study).query("status == 'majority'")["item"]
    open_round(study, team=TEAM, via="sheets", disagreements="r1")
    assert {entry.assignment.item for entry in entries(study, "r2")} == set(split)
    work_through(study, "r2", noisy(1))
    assert close_round(study).status.second_look
    latest = kappa(study_votes(study)[["item", "annotator", "label"]])
    print(f"headline {before:.3f} and {kappa(study):.3f}, latest votes {latest:.3f}")
    assert kappa(study) == before
    assert latest > before + 0.2
