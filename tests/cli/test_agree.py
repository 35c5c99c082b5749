"""`agree` and `aggregate` on small files, with the cases that other tools get wrong."""

import csv
import json

import pytest


@pytest.fixture
def sheet(tmp_path):
    """Write ``"YYN -NN"`` with one column per annotator."""

    def write(text):
        rows = [[cell.strip("-") for cell in row] for row in text.split()]
        lines = [["item", *(f"annotator_{n + 1}" for n in range(len(rows[0])))]]
        lines += [[f"s{n}", *row] for n, row in enumerate(rows)]
        path = tmp_path / "votes.csv"
        path.write_text("".join(",".join(line) + "\n" for line in lines))
        return path

    return write


@pytest.fixture
def long_file(tmp_path):
    def write(*rows, header="item,annotator,label"):
        path = tmp_path / "long.csv"
        path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return path

    return write


def figures(result, question="label"):
    return {k: one["value"] for k, one in result["questions"][question]["coefficients"].items()}


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ("NNN NNN NNN", {"percent_agreement": 1, "fleiss_kappa": None, "krippendorff_alpha": None}),
        ("112 121 211", {"fleiss_kappa": -1 / 2}),
        ("YYY NN- YN-", {"krippendorff_alpha": 1 / 2, "fleiss_kappa": 1 / 3}),
        ("YY- -NN YYY", {"krippendorff_alpha": 1}),
        (
            "NN " * 9 + "NY",
            {"percent_agreement": 0.9, "krippendorff_alpha": 0, "cohen_kappa": 0}
            | {"fleiss_kappa": -1 / 19, "gwet_ac1": 161 / 181},
        ),
        ("Y- N- -Y -N", dict.fromkeys(["percent_agreement", "fleiss_kappa", "cohen_kappa"])),
    ],
)
def test_small_cases(cli, sheet, votes, expected):
    result = cli("agree", sheet(votes), "--json").json
    found = figures(result)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)
    for estimate in result["questions"]["label"]["coefficients"].values():
        assert estimate["reason"] if estimate["value"] is None else len(estimate["ci"]) == 2
    assert "nan" not in cli("agree", sheet(votes)).out.lower().split()


def test_a_dominant_label_gets_a_note_on_prevalence(cli, sheet):
    warnings = cli("agree", sheet("NN " * 9 + "NY"), "--json").json["warnings"]
    assert any("prevalence of 'N' is 95%" in warning for warning in warnings)


def test_of_two_rows_by_one_annotator_the_latest_counts(cli, long_file):
    outcome = cli("agree", long_file("1,a,N", "1,b,Y", "2,a,N", "2,b,N", "1,a,Y"), "--json")
    assert outcome.json["questions"]["label"]["votes"] == 4
    assert set(figures(outcome.json).values()) == {1}
    assert sum("latest counts" in warning for warning in outcome.json["warnings"]) == 1


@pytest.mark.parametrize("rows", [("1,a,Y", "1,b,N"), ("1,b,N", "1,a,Y"), ("1,a,zz", "1,b,Aa")])
def test_an_even_split_is_a_tie(cli, long_file, tmp_path, rows):
    cli("aggregate", long_file(*rows), "--out", tmp_path / "out.csv")
    assert read_rows(tmp_path / "out.csv") == [
        ["item", "question", "label", "confidence", "status"],
        ["1", "label", "", "0.5", "tie"],
    ]


def export(path, *tasks):
    """Each task is its number, its text, and the answers of the users 1, 2 and so on."""

    def annotation(number, user, choice):
        result = {"from_name": "bias", "to_name": "text", "type": "choices"}
        result["value"] = {"choices": [choice]}
        return {"id": 10 * number + user, "completed_by": user, "result": [result]}

    content = [
        {"id": number, "data": {"text": text}}
        | {"annotations": [annotation(number, *one) for one in enumerate(answers, 1)]}
        for number, text, answers in tasks
    ]
    path.write_text(json.dumps(content))
    return path


def test_a_task_listed_twice_gives_its_votes_once(cli, tmp_path):
    task = (1, "Tea is hot.", ["yes", "no"])
    result = cli("agree", export(tmp_path / "one.json", task, task), "--json").json
    assert result["questions"]["bias"]["votes"] == 2


def test_two_servers_are_joined_on_the_item(cli, tmp_path):
    one = export(tmp_path / "one.json", (1, "Tea is hot.", ["yes"]), (2, "Ice is cold.", ["no"]))
    two = export(tmp_path / "two.json", (1, "Ice is cold.", ["no"]), (2, "Tea is hot.", ["yes"]))
    result = cli("agree", one, two, "--json").json
    assert (result["items"], result["annotators"], result["votes"]) == (2, 2, 4)
    assert figures(result, "bias")["fleiss_kappa"] == 1


def test_a_question_named_like_the_text_field_keeps_both(cli, tmp_path):
    path = export(tmp_path / "one.json", (1, "Tea is hot.", ["yes", "no"]))
    path.write_text(path.read_text().replace('"bias"', '"text"'))
    (dispute,) = cli("agree", path, "--json").json["questions"]["text"]["disputed"]
    assert (dispute["text"], set(dispute["votes"])) == ("Tea is hot.", {"yes", "no"})


def test_a_row_with_a_cell_too_many_is_named(cli, long_file):
    assert "line 2" in cli("agree", long_file("1,Well, maybe,Y"), status=2).err


def test_results_go_to_standard_output_and_the_rest_to_standard_error(cli, sheet, tmp_path):
    files = {kind: tmp_path / f"report.{kind}" for kind in ("html", "markdown", "latex")}
    options = [part for kind, path in files.items() for part in (f"--{kind}", path)]
    outcome = cli("agree", sheet("YY NN " * 4 + "YN NY"), *options)
    assert "0.600" in outcome.out
    assert "moderate" in outcome.out
    assert "one column per annotator" in outcome.err
    assert outcome.err.splitlines()[-1].startswith("Next: ")
    assert all("0.60" in path.read_text(encoding="utf-8") for path in files.values())


def test_the_gate_fails_after_the_report_is_out(cli, sheet, tmp_path):
    path = sheet("YY NN " * 4 + "YN NY")
    cli("agree", path, "--min-kappa", 0.6)
    page = tmp_path / "report.html"
    outcome = cli("agree", path, "--min-kappa", 0.7, "--json", "--html", page, status=1)
    assert figures(outcome.json)["fleiss_kappa"] == 0.6
    assert "under the minimum of 0.7" in outcome.err
    assert page.exists()
    cli("agree", sheet("NN NN"), "--min-kappa", 0, status=1)


def test_numbers_are_a_scale_only_when_asked(cli, sheet):
    path = sheet("12 22 45 55 11")
    nominal = figures(cli("agree", path, "--json").json)
    ordinal = figures(cli("agree", path, "--ordinal", "label", "--json").json)
    assert ordinal["krippendorff_alpha_nominal"] == nominal["krippendorff_alpha"]
    assert ordinal["krippendorff_alpha"] > nominal["krippendorff_alpha"] + 0.3
    assert "Did you mean 'label'" in cli("agree", path, "--ordinal", "labl", status=2).err


@pytest.mark.parametrize(("command", "option"), [("agree", "--html"), ("aggregate", "--out")])
def test_the_votes_are_never_overwritten(cli, sheet, command, option):
    path = sheet("YY NN")
    before = path.read_bytes()
    assert "would be overwritten" in cli(command, path, option, path, status=2).err
    assert path.read_bytes() == before


def test_conditions_apply_to_each_submission_and_again_to_the_labels(cli, long_file, tmp_path):
    path = long_file(
        *("1,a,no,no,race", "1,b,no,no,", "1,c,yes,no,gender"),
        *("2,a,yes,no,race", "2,b,no,no,"),
        *("3,a,yes,yes,race", "3,b,yes,no,race"),
        header="item,annotator,bias,stereotype,category",
    )
    result = cli("agree", path, "--scheme", "stereobias", "--json").json
    assert result["questions"]["category"]["votes"] == 4
    assert result["non_votes"] == {"leftover": 1}
    cli("aggregate", path, "--scheme", "stereobias", "--out", tmp_path / "out.csv")
    rows = [(row[2], row[4]) for row in read_rows(tmp_path / "out.csv") if row[1] == "category"]
    assert rows == [("", "not_applicable"), ("", "waiting"), ("race", "unanimous")]


def test_rules_derive_labels_and_details_add_soft_labels(cli, long_file, tmp_path):
    rows = ("Tea is hot.,a,yes,yes", "Tea is hot.,b,yes,yes", "Tea is hot.,c,yes,no")
    path = long_file(*rows, header="text,annotator,intentional,association")
    out = tmp_path / "out.jsonl"
    summary = cli(
        "aggregate", path, "--scheme", "fine-grained", "--details", "--out", out, "--json"
    )
    written = {row["question"]: row for row in map(json.loads, out.read_text().splitlines())}
    assert list(written) == ["intentional", "association", "class"]
    assert (written["class"]["label"], written["class"]["text"]) == ("implicit", "Tea is hot.")
    assert json.loads(written["association"]["soft_label"]) == {"no": 0.333333, "yes": 0.666667}
    assert summary.json["questions"]["class"] == {"unanimous": 0, "majority": 1}


def test_a_second_round_on_the_same_items_stays_out_of_the_headline(cli, long_file):
    first = ["1,a,Y,1", "1,b,N,1", "2,a,N,1", "2,b,N,1", "3,a,Y,1", "3,b,Y,1"]
    second = [row[:-1] + "2" for row in first]
    second[1] = "1,b,Y,2"
    path = long_file(*second, *first, header="item,annotator,label,round")
    question = cli("agree", path, "--json").json["questions"]["label"]
    assert question["coefficients"]["fleiss_kappa"]["value"] == pytest.approx(1 / 3)
    (latest,) = question["apart"]
    assert latest["coefficients"]["fleiss_kappa"]["value"] == 1
    assert question["changes"][0]["fleiss_kappa"]["value"] == pytest.approx(2 / 3)


def test_names_cannot_drive_the_terminal(cli, long_file):
    name = "\x1b[31m[red]"
    rows = [
        f"{n},{who},{name if who == name else 'YN'[n % 2]}"
        for n in range(40)
        for who in ("a", "b", "c", name)
    ]
    outcome = cli("agree", long_file(*rows))
    assert r"\x1b[31m[red]" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err
