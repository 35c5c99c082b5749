import pytest

from tercet.annotation.adjudication import add_ruling
from tercet.annotation.importing.files import import_files
from tercet.core.errors import InputError
from tercet.core.text import item_id
from tercet.study.folder import init_study, open_study
from tercet.study.records.placement import remember_splits
from tercet.workflows.status import study_items, study_status

TEA = "The tea is hot."


def save(folder, name, *rows):
    (folder / name).write_text("\n".join(rows) + "\n", encoding="utf-8")
    return folder / name


def reached(study, question="bias"):
    row = study_items(study).fillna("").iloc[0]
    return row[question], row[f"{question}_status"]


def test_published_stereobias_loads_with_its_splits_and_flaws(study, real_data):
    done = import_files(study, sorted((real_data / "stereobias").glob("*.csv")))
    assert done.splits == {"train": 3608, "validation": 401, "test": 1003}
    flaws = {"not_asked": 374, "unanswered": 12, "leaks": 3, "conflicts": 4, "repeats": 8}
    assert done.flaws == flaws | {"conditional_conflicts": 1}
    status = study_status(study)
    assert status.splits == {"train": 3600, "validation": 401, "test": 1003}
    assert status.ties == 4


def test_the_published_fine_grained_file_gives_three_classes(tmp_path, real_data, cli):
    study = init_study(tmp_path / "study", scheme="fine-grained")
    cli("--study", study.path, "import", real_data / "fine-grained" / "annotated_data.csv")
    classes = cli("--study", study.path, "status", "--json").json["labels"]["class"]
    assert classes == {"explicit": 742, "implicit": 282, "non-stereotype": 1197}


def test_the_order_of_precedence(study, tmp_path):
    def votes(*who):
        rows = (f"{TEA},{name},no,no" for name in who)
        import_files(study, save(tmp_path, "votes.csv", "text,annotator,bias,stereotype", *rows))

    import_files(study, save(tmp_path, "weak.csv", "text,bias", f"{TEA},1"), kind="weak")
    assert reached(study) == ("yes", "weak")
    import_files(study, save(tmp_path, "gold.csv", "text,bias", f"{TEA},1"))
    votes("a")
    assert reached(study) == ("yes", "imported")
    votes("a", "b")
    assert reached(study) == ("no", "unanimous")
    add_ruling(study, TEA, {"bias": "yes"}, by="senior", reason="Context")
    assert reached(study) == ("yes", "ruling")
    add_ruling(study, TEA, {"bias": None}, by="senior", reason="I misread it")
    assert reached(study) == ("no", "unanimous")


def test_revised_gold_replaces_the_earlier(study, tmp_path):
    header = "text,bias,stereotype,category"
    import_files(study, save(tmp_path, "train.csv", header, f"{TEA},1,0,race"))
    import_files(study, save(tmp_path, "mended.csv", header, f"{TEA},0,1,"), kind="gold")
    assert (reached(study), reached(study, "category")) == (("no", "imported"), ("", "missing"))
    assert study_items(study)["split"][0] == "train"


def test_a_label_outside_the_scheme_is_kept_for_a_later_alias(study, tmp_path):
    rows = ("text,bias,category", f"{TEA},1,Nationality", "Rain is wet.,1,race")
    assert import_files(study, save(tmp_path, "gold.csv", *rows)).flaws == {"outside_scheme": 1}
    path = study.path / "scheme.toml"
    path.write_text(path.read_text().replace('["other"]', '["nationality"]'))
    assert set(study_items(open_study(study.path))["category"]) == {"others", "race"}


def test_an_import_cannot_move_a_released_item(study, tmp_path):
    import_files(study, save(tmp_path, "gold.csv", "text,bias", f"{TEA},1"))
    remember_splits(study, {item_id(TEA): "train"}, "1.0.0")
    with pytest.raises(InputError, match=r"test.csv:2"):
        import_files(study, save(tmp_path, "test.csv", "text,bias", f"{TEA},1"))


def test_controls_stay_out_of_the_items_and_need_one_answer(study, tmp_path):
    clash = save(tmp_path, "clash.csv", "text,bias", f"{TEA},1", f"{TEA},0")
    with pytest.raises(InputError, match="one right answer"):
        import_files(study, clash, kind="controls")
    import_files(study, save(tmp_path, "known.csv", "text,bias", f"{TEA},0"), kind="controls")
    assert (study_status(study).controls, len(study_items(study))) == (1, 0)


def test_one_vote_does_not_overturn_an_imported_class(tmp_path):
    study = init_study(tmp_path / "study", scheme="fine-grained")
    import_files(study, save(tmp_path, "gold.csv", "text,class", f"{TEA},explicit"))
    header = "text,annotator,intentional,association,made_up"
    import_files(study, save(tmp_path, "a.csv", header, f"{TEA},a,no,no,no"))
    assert reached(study, "class") == ("explicit", "imported")
    import_files(study, save(tmp_path, "b.csv", header, f"{TEA},b,no,no,no"))
    assert reached(study, "class") == ("non-stereotype", "unanimous")
