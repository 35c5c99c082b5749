import pytest

from tercet.agreement.aggregation import aggregate_votes
from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.data import as_data
from tercet.agreement.report.html import render_html
from tercet.agreement.report.paper import render_markdown
from tercet.agreement.wording import ANONYMOUS
from tercet.core.annotators import anonymous_name
from tercet.core.errors import InputError
from tests.agreement.samples import from_grid, measured, simulated

NAMED = from_grid(simulated(120, [0.8, 0.8])[0])
COUNTED = NAMED.replace({"annotator": {"a0": anonymous_name(1), "a1": anonymous_name(2)}})


def test_only_the_figures_that_need_no_names_are_given():
    expected = measured(NAMED).coefficients
    del expected["cohen_kappa"]
    agreement = measure_agreement(COUNTED)
    assert agreement.questions["q"].coefficients == expected
    data = as_data(agreement)
    question = data["questions"]["q"]
    assert (data["annotators"], question["annotators"]) == (None, None)
    assert (question["pairs"], question["by_annotator"]) == ([], [])
    assert question["left_out"] == ANONYMOUS


@pytest.mark.parametrize("render", [render_html, render_markdown])
def test_reports_give_the_reason_and_name_nobody(render):
    report = render(measure_agreement(COUNTED))
    assert ANONYMOUS in report
    assert "(anonymous" not in report
    assert "2 annotators" not in report


@pytest.mark.parametrize("method", ["dawid-skene", "mace"])
def test_only_the_majority_settles_counts(method):
    assert aggregate_votes(COUNTED).equals(aggregate_votes(NAMED))
    with pytest.raises(InputError, match="--method majority"):
        aggregate_votes(COUNTED, method=method)
