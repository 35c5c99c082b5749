"""The agreement report that a release holds: under pseudonyms, and with no withheld text."""

from tercet.agreement.measure import measure_agreement
from tercet.agreement.report.html import render_html
from tercet.release.draft import Draft
from tercet.release.figures import VOTE_COLUMNS, voted_groups
from tercet.release.gold import settled_rows
from tercet.release.records import counting, first_pass


def render_report(draft: Draft) -> str:
    contents, votes, rows = draft.contents, draft.records["votes"], draft.public_rows
    # Items that are left out count in the figures, and show their ids alone.
    items = voted_groups(votes).join(rows[["text", "source", "source_category"]])
    items = items.rename(columns={"source_category": "category"}).fillna("")
    if "category" in rows:
        items["category"] = rows["category"].reindex(items.index).fillna("")
    order = list(dict.fromkeys(one.name for one in contents.process.rounds))
    guidelines = {one.name: one.guidelines for one in contents.process.rounds}
    rounds = votes["round"].cat.set_categories(order, ordered=True)
    votes = votes.assign(round=rounds, guidelines=rounds.map(guidelines))
    columns = [*VOTE_COLUMNS, "round", "guidelines"]
    agreement = measure_agreement(
        first_pass(votes)[columns],
        scheme=draft.scheme,
        items=items,
        latest=counting(votes)[columns],
        gold=settled_rows(rows, draft.scheme),
        excluded=list(votes["annotator"][votes["excluded"]].unique()),
    )
    return render_html(
        agreement,
        title=f"Agreement in {contents.name} {contents.version}",
        notice=contents.notice,
    )
