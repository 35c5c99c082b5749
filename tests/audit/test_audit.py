import pandas as pd
import pytest

from tercet.formats.tables import read_table
from tercet.study.records.rounds import read_assignments
from tercet.workflows.audit import audit_data
from tests.release.studies import key, sentence


def rows_of(numbers):
    return [(sentence(n), n % 2, n % 2, "Race" if n % 2 else "") for n in numbers]


def write(folder, columns=("Sentence", "Bias", "Stereotype", "Category"), **splits):
    for name, rows in splits.items():
        pd.DataFrame(rows, columns=list(columns)).to_csv(folder / f"{name}.csv", index=False)
    return folder


def counts(folder, **options):
    findings = audit_data(folder, label_errors=False, **options).findings
    return {one.check: one.count for one in findings if one.count}


def test_leaks_and_repeats(cli, tmp_path):
    near = "The old baker on our street rises before dawn every single day"
    write(
        tmp_path,
        train=[
            *rows_of(range(10)),
            (sentence(0), 0, 0, ""),
            (sentence(1), 1, 1, "Gender"),
            (near, 0, 0, ""),
        ],
        val=[*rows_of([20, 21]), (sentence(2).upper(), 1, 0, "Race")],
        test=[*rows_of([21, 22, 4]), (near + ", yes", 0, 0, "")],
    )
    assert counts(tmp_path) == {
        "split_leak": 2,
        "near_duplicate_leak": 1,
        "validation_leak": 1,
        "repeated_text": 5,
        "exact_duplicate": 4,
        "conflicting_labels": 1,
        "conditional_conflict": 1,
        "near_duplicate": 2,
        "label_balance": 1,
    }
    leak = cli("audit", tmp_path, "--json").json["findings"][0]
    example = leak["examples"][0]
    assert (leak["check"], example["file"], example["row"]) == ("split_leak", "val.csv", 4)
    assert (example["others"][0]["file"], example["others"][0]["row"]) == ("train.csv", 4)


def test_breaches_of_the_scheme_and_personal_details(tmp_path):
    odd = [
        (sentence(90), 0, 0, "Race"),
        (sentence(91), 1, 0, ""),
        (sentence(92), "maybe", 0, "Race"),
        (sentence(93), "", 0, ""),
        ("", 0, 0, ""),
        ("Ask u/some_baker about it.", 0, 0, ""),
    ]
    write(tmp_path, train=rows_of(range(10)) + odd)
    checks = ("answer_not_asked", "answer_missing", "outside_scheme", "missing_label", "empty_text")
    assert counts(tmp_path, scheme="stereobias") == dict.fromkeys([*checks, "personal_details"], 1)


def test_a_derived_label_that_does_not_follow(tmp_path):
    rows = [(sentence(0), "yes", "no", "explicit"), (sentence(1), "yes", "yes", "explicit")]
    write(tmp_path, ("text", "intentional", "association", "class"), train=rows)
    found = audit_data(tmp_path, scheme="fine-grained").finding("rule_mismatch")
    assert (found.count, found.examples[0]["id"]) == (1, key(1))


@pytest.mark.parametrize(
    ("expected", "text", "source"),
    [
        ({}, "...", "one"),
        ({"source_shortcut": 1}, "...", "another"),
        ({"word_shortcut": 1}, " so", "one"),
        ({"length_shortcut": 1}, "." * 60, "one"),
    ],
)
def test_shortcuts(tmp_path, expected, text, source):
    # Even numbers alone, so that no word of the sentences follows the label.
    rows = [
        (sentence(2 * n) + (text if n % 2 else "..."), n % 2, source if n % 2 else "one")
        for n in range(400)
    ]
    assert counts(write(tmp_path, ("text", "label", "source"), train=rows)) == expected


def test_balance_and_groups_across_splits(tmp_path):
    train = [(sentence(2 * n), n % 2, f"g{n}") for n in range(200)]
    test = [(sentence(2 * n), int(n % 10 == 0), f"g{n - 3}") for n in range(200, 300)]
    write(tmp_path, ("text", "label", "group"), train=train, test=test)
    assert counts(tmp_path) == {"label_balance": 2, "group_leak": 3}


@pytest.mark.slow
def test_wrong_labels_come_first_and_a_round_takes_them(cli, tmp_path, study):
    flipped = {7, 50, 121}
    rows = [(sentence(n), (n + (n in flipped)) % 2) for n in range(200)]
    data, out = write(tmp_path, ("text", "bias"), train=rows) / "train.csv", tmp_path / "wrong.csv"
    cli("audit", data, "--out", out)
    assert set(read_table(out).frame["id"][:3]) == set(map(key, flipped))
    cli("--study", study.path, "import", data)
    team = ("--team", "a@example.org,b@example.org,c@example.org", "--via", "sheets")
    cli("--study", study.path, "round", "open", "--from", out, "--items", 3, *team)
    assert {one.item for one in read_assignments(study)} == set(map(key, flipped))


@pytest.mark.slow
def test_a_release_is_clean(cli, whole_release):
    found = cli("audit", whole_release, "--json").json
    assert found["questions"] == ["bias", "stereotype", "category"]
    assert {f["check"] for f in found["findings"] if f["count"]} - {"label_error"} == {
        "word_shortcut"
    }
    assert found["suspects"][0]["id"] == key(1)  # the ruling that went against the text
    assert (
        "inside a release"
        in cli("audit", whole_release, "--out", whole_release / "a.csv", status=2).err
    )


def test_text_stays_text_and_what_was_not_checked_is_said(cli, tmp_path):
    write(tmp_path, ("text", "label"), train=[("\x1b[31m[red] {x} A text here", "{y}")] * 2)
    done = cli("audit", tmp_path)
    assert "\\x1b[31m[red] {x} A text here [label {y}]" in done.out
    for unchecked in ("scheme", "Leaks", "source"):
        assert unchecked in done.err
    assert "Did you mean 'label'?" in cli("audit", tmp_path, "--task", "labl", status=2).err


@pytest.mark.slow
def test_the_published_stereobias(cli, real_data):
    found = cli("audit", real_data / "stereobias", "--scheme", "stereobias", "--json").json
    checks = (
        "split_leak",
        "repeated_text",
        "conflicting_labels",
        "answer_not_asked",
        "answer_missing",
    )
    count = {one["check"]: one["count"] for one in found["findings"]}
    assert [count[check] for check in checks] == [3, 12, 4, 374, 12]
    stereotype = next(one for one in found["estimates"] if one["question"] == "stereotype")
    assert 0 < stereotype["real"] < stereotype["suspects"] / 5


@pytest.mark.slow
def test_the_coarse_set_shows_the_source_shortcut(cli, real_data, tmp_path, monkeypatch):
    cli("init", tmp_path / "coarse", "--scheme", "coarse-grained")
    monkeypatch.chdir(tmp_path / "coarse")
    cli("collect", "stereoset", real_data / "stereoset/dev.json", "--weak-labels")
    cli("collect", "crows-pairs", *(real_data / "crows-pairs").glob("*.csv"), "--weak-labels")
    posts = (real_data / "reddit").glob("*[aA]sk[hH]istorians*.csv")
    cli("collect", "reddit", *posts, "--terms", "none", "--weak-label", "stereotype=no")
    cli("release", "1.0.0", "--no-baselines", "--reddit-text")
    assert "**weakly labelled**" in (tmp_path / "coarse/releases/1.0.0/README.md").read_text()
    (figures,) = (
        audit_data("releases/1.0.0", label_errors=False).finding("source_shortcut").examples
    )
    assert figures["shortcut"]
    assert figures["balanced_accuracy"] > 0.99


def test_checks_that_need_more_rows_are_not_reported_clean(tmp_path):
    rows = [(sentence(n), n % 2) for n in range(30)]
    found = audit_data(write(tmp_path, ("text", "label"), train=rows[:20], test=rows[20:]))
    assert not {"label_error", "word_shortcut"} & {f.check for f in found.findings}
    for unchecked in ("Label errors were not", "Shortcuts were not"):
        assert unchecked in " ".join(found.warnings)


def test_a_minimal_pair_across_splits_is_a_leak_as_it_is_in_a_release(tmp_path):
    poets, chefs, cooks = (f"All {who} are never late" for who in ("poets", "chefs", "fishmongers"))
    rows = [(poets, 0, "test"), (chefs, 0, "test"), (cooks, 0, "train"), (cooks, 0, "test")]
    rows += [("No one sang at noon", 1, "test"), ("No one swam at noon", 1, "test")]
    write(tmp_path, ("text", "label", "split"), data=rows)
    leak = audit_data(tmp_path / "data.csv", label_errors=False).finding("minimal_pair_leak")
    assert [(one["text"], one["others"][0]["text"]) for one in leak.examples] == [
        (poets, cooks), (chefs, cooks)
    ]  # fmt: skip
