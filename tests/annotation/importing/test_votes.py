import json

import pandas as pd
import pytest

from tercet.annotation.gold import gold
from tercet.annotation.importing.files import import_files
from tercet.annotation.round_commands import exclude_annotator
from tercet.core.errors import InputError, StudyError
from tercet.core.text import item_id
from tercet.formats.tables import write_table
from tercet.formats.votes import Columns
from tercet.study.folder import open_study
from tercet.study.records.annotators import alias_annotator
from tercet.study.records.items import read_items
from tercet.study.records.revisions import correct_item
from tercet.study.records.submissions import retract_votes, study_votes
from tercet.workflows.agree import agree
from tests.annotation.channels.label_studio.replay import SCHEME as HATECHECK
from tests.annotation.kit import add_sentences, study_with_scheme
from tests.snapshots import dump

HEADER = "text,annotator,bias,stereotype,category"
TEA, RAIN = "The tea is hot.", "It rained all day."
VOTES = [f"{TEA},a,no,no,", f"{TEA},b,no,no,", f"{TEA},c,yes,no,race", f"{RAIN},a,no,yes,gender"]


@pytest.fixture
def saved(tmp_path):
    def save(*rows, name="votes.csv", header=HEADER):
        (tmp_path / name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return tmp_path / name

    return save


def bias(study, text=TEA, which="latest"):
    votes = study_votes(study, which=which)
    votes = votes[(votes["item"] == item_id(text)) & (votes["question"] == "bias")]
    return dict(zip(votes["annotator"], votes["label"], strict=True))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_each_format_and_a_repeat(study, saved, tmp_path, suffix):
    path = tmp_path / f"copy.{suffix}"
    write_table(pd.read_csv(saved(*VOTES)), path)
    done = import_files(study, path)
    assert (done.kind, done.items, done.submissions) == ("votes", 2, 4)
    assert bias(study) == {"a": "no", "b": "no", "c": "yes"}
    before = dump(study)
    assert import_files(study, path).repeated
    assert import_files(study, path, again=True).submissions == 0
    assert dump(study) == before


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        (None, (), "no such file"),
        ("", (), "empty"),
        ("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", (), "bad.csv"),
        (f"{HEADER}\n{RAIN},b,no,no,", ("--label", "bais"), "Did you mean 'bias'"),
        (f"{HEADER}\nNew text here.,b,no,no,\n{RAIN},b,maybe,no,", (), "line 3: 'maybe'"),
        ("id,annotator,bias,stereotype\nx1,a,no,no\nx1,b,no,no", (), "--text"),
    ],
)
def test_bad_input_leaves_the_study_untouched(study, saved, tmp_path, cli, content, flags, words):
    import_files(study, saved(*VOTES))
    before = dump(study)
    if content is not None:
        (tmp_path / "bad.csv").write_bytes(content.encode("latin-1"))
    error = cli("--study", study.path, "import", tmp_path / "bad.csv", *flags, status=2).err
    assert words in error
    assert dump(study) == before


def test_an_old_file_does_not_undo_a_correction_unless_asked(study, saved):
    first = saved(*VOTES)
    import_files(study, first)
    import_files(study, saved(f"{TEA},c,no,no,", name="fix.csv"), replace=True)
    import_files(study, first)
    assert bias(study)["c"] == "no"
    import_files(study, first, again=True)
    assert bias(study)["c"] == "yes"


def test_a_revisit_changes_gold_and_not_the_first_pass(study, saved):
    import_files(study, saved(*VOTES))
    import_files(study, saved(f"{TEA},c,no,no,", name="after.csv"), round="talk", revisit=True)
    assert (bias(study)["c"], bias(study, which="first-pass")["c"]) == ("no", "yes")


def test_a_file_on_one_question_may_not_erase_the_others(study, saved):
    one = saved(f"{TEA},a,no", f"{TEA},b,no", name="bias.csv", header="text,annotator,bias")
    two = saved(f"{TEA},a,no", f"{TEA},b,yes", name="st.csv", header="text,annotator,stereotype")
    import_files(study, one)
    import_files(study, two)
    assert len(study_votes(study)) == len(study_votes(study, which="first-pass")) == 4
    import_files(study, [one, two])
    assert import_files(study, one).warnings == []
    assert len(study_votes(study)) == 4


def test_votes_by_id_leave_an_items_origins_alone(study, saved):
    (key,) = add_sentences(study, 1)
    text = read_items(study)["text"][0]
    import_files(study, saved(f"{key},a,no,no,", f"{key},b,no,no,", header="id" + HEADER[4:]))
    import_files(study, saved(f"{text},c,no,no,", name="more.csv"))
    assert (len(bias(study, text)), read_items(study)["source"].tolist()) == (3, ["made"])


def test_user_numbers_of_another_server_are_refused(study, tmp_path):
    def export(name, annotation, label):
        choice = {"from_name": "bias", "type": "choices", "value": {"choices": [label]}}
        made = {"id": annotation, "completed_by": 1, "result": [choice]}
        (tmp_path / name).write_text(
            json.dumps([{"id": 1, "data": {"text": TEA}, "annotations": [made]}])
        )
        return tmp_path / name

    import_files(study, export("one.json", 7, "no"))
    with pytest.raises(InputError, match=r"users.json"):
        import_files(study, export("two.json", 8, "yes"))
    assert bias(study) == {"user 1": "no"}


def test_aliases_join_one_person_and_can_be_undone(study, saved):
    import_files(study, saved(*VOTES))
    alias_annotator(study, "c", "a")
    assert bias(study) == {"a": "yes", "b": "no"}
    with pytest.raises(InputError, match="already an alias"):
        alias_annotator(study, "a", "c")
    alias_annotator(study, "c", "c")
    assert len(bias(study)) == 3


def test_a_retraction_is_an_event_that_reaches_the_first_pass(study, saved):
    import_files(study, saved(*VOTES))
    retract_votes(study, TEA, "C", reason="Entered under the wrong name")
    before = dump(study)
    retract_votes(study, TEA, "C", reason="Entered under the wrong name")
    assert dump(study) == before
    assert bias(study) == bias(study, which="first-pass") == {"a": "no", "b": "no"}


@pytest.mark.parametrize("keep", [True, False])
def test_a_correction_keeps_votes_only_if_told_to(study, saved, keep):
    import_files(study, saved(*VOTES))
    new = correct_item(study, TEA, "The tea was hot.", keep_votes=keep)
    assert set(gold(study)["item"]) == {item_id(RAIN), *([new] if keep else [])}


def test_a_changed_scheme_needs_a_mapping_for_old_votes(study, saved):
    import_files(study, saved(*VOTES))
    path = study.path / "scheme.toml"
    renamed = (
        path.read_text().replace('"race"', '"ethnicity", "age"').replace("race =", "ethnicity =")
    )
    path.write_text(renamed + '[[questions]]\nname = "sure"\nlabels = ["no", "yes"]\n')
    with pytest.raises(StudyError, match=r"answer 'race'.*aliases"):
        study_votes(open_study(study.path))
    path.write_text(path.read_text().replace('others = ["other"]', 'ethnicity = ["race"]'))
    assert "ethnicity" in set(study_votes(open_study(study.path))["label"])


def test_one_persons_file_is_not_taken_for_revised_gold(study, saved):
    header = "text,bias,stereotype"
    import_files(study, saved(f"{TEA},no,no", name="first.csv", header=header))
    second = saved(f"{TEA},yes,no", name="second.csv", header=header)
    with pytest.raises(InputError, match="--by NAME"):
        import_files(study, second)
    import_files(study, second, columns=Columns(by="b"))
    assert bias(study) == {"b": "yes"}


def test_hatecheck_through_a_study(tmp_path, real_data):
    study = study_with_scheme(tmp_path, HATECHECK)
    done = import_files(study, real_data / "votes" / "hatecheck_all_annotations.csv")
    assert (done.items, done.submissions) == (3901, 19505)
    kappa = agree(study).questions["label"].coefficients["fleiss_kappa"]
    assert kappa.value == pytest.approx(0.928512, abs=5e-7)
    assert kappa.band == "almost perfect"


def test_a_growing_set_of_files_undoes_no_correction_or_retraction(study, saved):
    first = saved(*VOTES)
    import_files(study, first)
    import_files(study, saved(f"{TEA},c,no,no,", name="fix.csv"), replace=True)
    retract_votes(study, TEA, "a", reason="The wrong row")
    done = import_files(study, [first, saved(f"{TEA},d,no,no,", f"{RAIN},d,no,no,", name="d.csv")])
    assert bias(study) == {"b": "no", "c": "no", "d": "no"}
    assert "2 submissions" in done.warnings[-1]


def test_an_answer_can_be_changed_back_under_any_alias(study, saved):
    import_files(study, saved(f"{TEA},a,no,no,", f"{TEA},b,no,no,"))
    alias_annotator(study, "a@example.org", "a")
    import_files(study, saved(f"{TEA},a@example.org,yes,no,race", name="second.csv"))
    third = saved(f"{TEA},a,no,no,", name="third.csv")
    assert "--again" in import_files(study, third).warnings[0]
    import_files(study, third, again=True)
    assert bias(study) == {"a": "no", "b": "no"}


def test_undoing_an_alias_leaves_the_exclusion_with_the_name_that_was_given(study, saved):
    import_files(study, saved(*VOTES))
    alias_annotator(study, "c", "a")
    exclude_annotator(study, "c", reason="Constant answers")
    alias_annotator(study, "c", "c")
    assert set(bias(study)) == {"a", "b"}


def test_a_forgotten_revisit_flag_can_be_mended(study, saved):
    path = saved(f"{TEA},d,no,no,", f"{TEA},e,no,no,", name="late.csv")
    import_files(study, path, round="late")
    with pytest.raises(InputError, match="pass --again"):
        import_files(study, path, round="late", revisit=True)
    import_files(study, path, round="late", revisit=True, again=True)
    import_files(study, path, round="late")
    assert (len(bias(study)), bias(study, which="first-pass")) == (2, {})


def test_votes_on_a_conditional_question_are_neither_dropped_nor_erased(study, saved):
    alone = saved(
        f"{RAIN},x,race", f"{RAIN},y,race", name="c.csv", header="text,annotator,category"
    )
    import_files(study, alone)
    assert len(study_votes(study)) == 2
    import_files(study, saved(*VOTES))
    without = saved(f"{TEA},c,yes,no", name="b.csv", header="text,annotator,bias,stereotype")
    import_files(study, without)
    assert "race" in study_votes(study).query("annotator == 'c'")["label"].tolist()


def test_one_annotation_is_not_counted_under_two_names(study, tmp_path):
    def export(name, author):
        choice = {"from_name": "bias", "type": "choices", "value": {"choices": ["no"]}}
        made = {"id": 7, "completed_by": author, "result": [choice]}
        made["updated_at"] = "2026-01-02T03:04:05.678901Z"
        task = {"id": 1, "data": {"text": TEA}, "annotations": [made]}
        (tmp_path / name).write_text(json.dumps([task]))
        return tmp_path / name

    import_files(study, export("plain.json", 3))
    expanded = export("expanded.json", {"id": 3, "email": "a@example.org"})
    with pytest.raises(InputError, match="count twice"):
        import_files(study, expanded)
    alias_annotator(study, "user 3", "a@example.org")
    import_files(study, expanded)
    assert bias(study) == {"a@example.org": "no"}


def test_voted_items_do_not_become_controls_by_accident(study, saved):
    import_files(study, saved(*VOTES))
    with pytest.raises(InputError, match="--replace"):
        import_files(study, saved(f"{TEA},no", name="k.csv", header="text,bias"), kind="controls")
