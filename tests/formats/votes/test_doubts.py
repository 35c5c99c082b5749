"""Tables that have two plausible readings stop, and one of the offered flags gives the right κ."""

import pandas as pd
import pytest

from tests.formats.votes.support import offered

GRID = ["YYY", "NNN", "YYN", "NNN", "YYY", "NYN", "YYY", "NNY", "NNN", "YNY", "YYY", "NNN"]
KAPPA = 5 / 9  # observed agreement is 7/9, and chance agreement 1/2
CLEAN = pd.DataFrame(
    (item, name, {"Y": "yes", "N": "no"}[vote])
    for item, votes in enumerate(GRID)
    for name, vote in zip(("Ana M.", "Ben", "Cem"), votes, strict=True)
).set_axis(["item", "annotator", "label"], axis=1)
UNANIMOUS = CLEAN.assign(label=CLEAN.groupby("item")["label"].transform("first"))
BY_ANA, BY_CEM, EVEN = (
    CLEAN["annotator"] == "Ana M.",
    CLEAN["annotator"] == "Cem",
    CLEAN["item"] % 2 == 0,
)


def changed(column, rows, value):
    return CLEAN.assign(**{column: CLEAN[column].mask(rows, value)})


def plus(rows):
    return pd.concat([CLEAN, rows])


def with_texts(table):
    return table.assign(text=[f"Note {n} is here." for n in table["item"]]).drop(columns="item")


DOUBTS = {
    "--blank NA": plus(CLEAN[BY_ANA].assign(annotator="Dee", label="NA")),
    "--ignore majority": plus(UNANIMOUS[BY_ANA].assign(annotator="majority")),
    "--same Y=yes --same N=no": changed("label", BY_CEM, CLEAN["label"].str[0].str.upper()),
    "--same oui=yes --same non=no": changed(
        "label", BY_CEM, CLEAN["label"].map({"yes": "oui", "no": "non"})
    ),
    "--same yse=yes": changed("label", CLEAN.index == 0, "yse"),
    "--same yes.=yes": changed("label", CLEAN.index == 0, "yes."),
    "--same|ana m=Ana M.": plus(CLEAN[BY_ANA & EVEN].assign(annotator="ana m")),
    "--same|note 0 is here=Note 0 is here.": with_texts(CLEAN).assign(
        text=lambda table: table["text"].mask(table.index == 2, "note 0 is here")
    ),
    "--round-order blind,discussion": pd.concat(
        [UNANIMOUS.assign(round="discussion"), CLEAN.assign(round="blind")]
    ),
    "--dates day-first": pd.concat(
        [CLEAN.assign(date="05/03/2025"), UNANIMOUS[BY_CEM & EVEN].assign(date="04/03/2025")]
    ),
    "--keep-latest": pd.concat([UNANIMOUS, CLEAN]),
    "--item item --item part": CLEAN.assign(part=CLEAN["item"] // 4, item=CLEAN["item"] % 4),
    "--item a --annotator b": CLEAN.set_axis(["a", "b", "c"], axis=1),
    "--label final_answer": CLEAN.assign(final_answer=CLEAN["label"], label="unsure"),
    "--item-columns " + ",".join(f"s{n}" for n in range(12)): pd.DataFrame(
        {f"s{n}": list(votes) for n, votes in enumerate(GRID)}
    ),
}


def kappa(outcome):
    (question,) = outcome.json["questions"].values()
    return question["coefficients"]["fleiss_kappa"]["value"]


@pytest.mark.parametrize("wanted", DOUBTS)
def test_a_doubt_stops_and_every_offered_flag_works(cli, tmp_path, wanted):
    DOUBTS[wanted].to_csv(path := tmp_path / "votes.csv", index=False)
    choices = offered(cli("agree", path, status=2).err)
    results = {tuple(sorted(flags)): cli("agree", path, *flags, "--json") for flags in choices}
    right = tuple(sorted(wanted.split("|" if "|" in wanted else " ")))
    assert kappa(results[right]) == pytest.approx(KAPPA)


def test_many_repeats_show_the_rows_as_they_were_understood(cli, tmp_path):
    DOUBTS["--keep-latest"].to_csv(path := tmp_path / "votes.csv", index=False)
    message = cli("agree", path, status=2).err
    assert "36 of 72 rows would replace" in message
    assert "votes.csv, line 10: 'Cem' on item '2' says 'yes'" in message
    assert "votes.csv, line 46: 'Cem' on item '2' says 'no'" in message


def test_two_doubts_are_settled_together(cli, tmp_path):
    gold = UNANIMOUS[BY_ANA].assign(annotator="gold")
    pd.concat([DOUBTS["--blank NA"], gold]).to_csv(path := tmp_path / "votes.csv", index=False)
    flags = offered(cli("agree", path, status=2).err)[0]
    assert flags == ["--ignore", "gold", "--blank", "NA"]
    assert kappa(cli("agree", path, *flags, "--json")) == pytest.approx(KAPPA)


@pytest.mark.parametrize(
    "labels",
    [
        *(("-1", "0", "1"), ("-1", "1", "1"), ("1", "2", "5"), ("-3", "0", "3"), ("+", "-", "-")),
        *(("A+", "A-", "A"), ("None", "some", "all"), ("native", "non-native", "near-native")),
    ],
)
def test_usual_scales_need_no_flag(cli, tmp_path, labels):
    cells = [labels[0 if vote == "yes" else 1] for vote in CLEAN["label"]]
    CLEAN.assign(label=[*cells[:-2], labels[2], labels[2]]).to_csv(tmp_path / "v.csv", index=False)
    assert cli("agree", tmp_path / "v.csv", "--json").json["votes"] == 36


def test_a_flag_that_gives_no_sensible_reading_is_not_offered(cli, tmp_path):
    rows = [f"{n},{yes},{(3, 4, 6)[n % 3] - yes}" for n, yes in enumerate([3, 0, 5, 0, 4, 1, 3, 1])]
    (path := tmp_path / "votes.csv").write_text("\n".join(["id,kind,unkind", *rows]))
    assert offered(cli("agree", path, status=2).err) == [["--counts", "kind,unkind"]]
