import json
from dataclasses import replace

import pytest

from tercet.formats.release.layout import list_releases, version_key
from tercet.formats.release.reading import open_release
from tercet.modeling.training import train
from tercet.release.diff import Side, compare, diff_releases
from tercet.release.scores import keep_scores, later_scores
from tercet.study.records.revisions import correct_item, erase_items
from tercet.study.records.rulings import Ruling, add_rulings
from tercet.workflows.release import release_study
from tests.release.explained import judge_all, new_study, reply
from tests.release.studies import edit, key, label, quick_release, sentence

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.mark.slow
def test_added_withdrawn_corrected_and_relabelled_items(cli, study):
    first = release_study(label(study, range(50)), "1.9.0").path
    label(study, [50, 51, 52])
    erase_items(study, [key(4)])
    mended = correct_item(study, key(5), "The fifth text, mended.", keep_votes=True)
    add_rulings(study, [Ruling(key(7), "bias", "no", "Lee", "")])
    second = release_study(study, "1.10.0").path
    assert list_releases(study.releases) == [first, second]
    found = cli("diff", first, second, "--json").json
    assert found["counts"] == {
        "added": 3,
        "withdrawn": 1,
        "left_out": 0,
        "corrected": 1,
        "relabelled": 1,
        "moved": 0,
    }
    assert {one["id"] for one in found["added"]} == {key(50), key(51), key(52)}
    assert [one["id"] for one in found["withdrawn"]] == [key(4)]
    assert [(one["id"], one["replaces"]) for one in found["corrected"]] == [(mended, key(5))]
    assert list(found["relabelled"][0].values())[:5] == [key(7), "bias", "yes", "no", "ruling"]
    assert found["agreement"][0]["before"] > found["agreement"][0]["after"]
    assert (found["scores"][0]["name"], found["scores"][0]["measure"]) == ("bias", "linear")
    assert "3 added, 1 withdrawn" in cli("diff", first, second).out
    changes = (second / "CHANGES.md").read_text()
    assert "Since 1.9.0: 3 added, 1 withdrawn" in changes
    assert key(4) in changes
    assert sentence(4) not in changes


@pytest.mark.slow
def test_a_renamed_label_relabels_nothing(study):
    first = quick_release(label(study, range(20))).path
    study = edit(study, "scheme.toml", '"profession", "others"]', '"job", "others"]')
    study = edit(study, "scheme.toml", 'others = ["other"]', 'job = ["profession"]')
    found = diff_releases(first, quick_release(study, "2.0.0").path)
    assert found.relabelled.empty
    assert "The label profession of category is now called job." in found.scheme


@pytest.mark.slow
def test_later_scores_are_compared(copy, whole_release):
    run = train(copy, method="linear", seed=3)
    keep_scores(copy, run)
    change = diff_releases(whole_release, copy).scores[0]
    assert change.after == pytest.approx((change.before + run.scores["bias"].macro_f1) / 2)
    keep_scores(copy, train(copy, method="linear", settings={"max_train": 20}))
    runs = {one.measure for one in diff_releases(whole_release, copy).scores}
    assert runs == {"linear, max_train=20", "linear, max_train=50000"}


@pytest.mark.slow
def test_a_new_option_does_not_list_the_releases_own_baseline_again(copy):
    kept = keep_scores(copy, train(copy, method="linear"))
    run = json.loads(kept.read_text())
    run["settings"]["new_option"] = False
    kept.write_text(json.dumps(run))
    assert later_scores(copy) == ([], [])
    run["settings"]["max_train"] += 1
    kept.write_text(json.dumps(run))
    assert len(later_scores(copy)[0]) == 1


def test_versions_sort_as_semantic_versions():
    ordered = ["0.9.0", "1.0.0-2", "1.0.0-10", "1.0.0-rc", "1.0.0-rc.1", "1.0.0", "1.0.10"]
    assert sorted(set(ordered), key=version_key) == ordered


@pytest.mark.slow
def test_an_item_that_awaits_votes_is_not_withdrawn(study):
    first = quick_release(label(study, range(20))).path
    correct_item(study, key(3), "A text that must be labelled anew.", keep_votes=False)
    found = diff_releases(first, quick_release(study, "1.1.0").path)
    assert found.withdrawn.empty
    assert found.left_out[["id", "reason"]].to_numpy().tolist() == [[key(3), "unlabelled"]]


@pytest.mark.slow
def test_a_span_label_that_is_renamed_twice_is_followed_through_its_alias(tmp_path):
    study = judge_all(new_study(tmp_path), [*map(reply, range(60))])
    first = release_study(study, "1.0.0").path
    study = edit(study, "scheme.toml", '["claim"]', '["cue"]\naliases.cue = ["claim"]')
    second = release_study(study, "2.0.0").path
    study = edit(study, "scheme.toml", '["cue"]\naliases.cue', '["sign"]\naliases.sign')
    third = release_study(study, "3.0.0").path
    for old, new, names in ((first, second, "claim cue"), (second, third, "cue sign")):
        found = diff_releases(old, new)
        assert found.scheme == ["The label {} of words is now called {}.".format(*names.split())]
        assert found.relabelled.empty
        (change,) = (one for one in found.score_changes if one.task == "words")
        assert (change.shared_before, change.from_labels, change.from_model) == (1, 0, 0)

    unrelated = edit(study, "scheme.toml", 'aliases.sign = ["claim"]', "").scheme
    old, new = (Side.of(open_release(one)) for one in (second, third))
    found = compare(old, replace(new, scheme=unrelated))
    assert [one.task for one in found.score_changes] == ["biased"]
    assert "is not compared on the shared test items for words" in found.warnings[0]
    assert "The label cue of words was removed." in found.scheme
