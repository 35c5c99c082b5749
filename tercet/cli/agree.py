"""``agree`` and ``aggregate``."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import options, output
from tercet.cli.options import Json, SchemeName, comma_list, current_study
from tercet.cli.vote_options import with_vote_options

if TYPE_CHECKING:
    from tercet.formats.votes import Columns
    from tercet.workflows.agree import AgreementReport

commands = typer.Typer()

Files = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[FILE...]", help="Files of votes. With none, the study's votes."),
]


def _print_summary(report: "AgreementReport") -> None:
    from tercet.agreement.report.terminal import tables
    from tercet.agreement.wording import totals

    for name, question in report.questions.items():
        output.say(f"{' '.join(name.split())}: {totals(question)}")
        for number, (header, rows) in enumerate(tables(question, report.sliced_by)):
            if number:
                output.say()
            output.table(header, rows)
        for part in question.apart:
            figure = part.coefficients[question.treatment.headline]
            output.say(f"Not the headline. {part.name}: {question.treatment.symbol} {figure}")
        found = [f"{one.text} {one.advice}" for one in report.findings if one.question == name]
        for words in (*found, *(model.sentence for model in question.models.values())):
            words = " ".join(words.split())
            output.say(fill(words, 100, initial_indent="- ", subsequent_indent="  "))
        output.say()


@commands.command()
@with_vote_options
def agree(
    context: typer.Context,
    columns: "Columns",
    files: Files = None,
    scheme: SchemeName = None,
    ordinal: Annotated[
        list[str] | None,
        typer.Option(metavar="QUESTION", help="A question whose labels are numbers on a scale."),
    ] = None,
    round_name: Annotated[
        str | None, typer.Option("--round", metavar="NAME", help="Measure this round alone.")
    ] = None,
    slice_by: Annotated[
        list[str] | None,
        typer.Option(
            "--slice", metavar="DETAIL", help="Give agreement by this detail of the items."
        ),
    ] = None,
    people: options.People = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ATTRIBUTE", help="Compare annotators by this attribute, such as age."
        ),
    ] = None,
    bands: options.BandCuts = None,
    epsilon: Annotated[
        float,
        typer.Option(
            metavar="E",
            help="How far a model may trail a person: 0.1 for a crowd, 0.2 for experts.",
        ),
    ] = 0.1,
    min_kappa: Annotated[
        float | None,
        typer.Option(min=-1, max=1, metavar="K", help="Exit with 1 if any Fleiss κ is lower."),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report.")] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table and methods in Markdown.")
    ] = None,
    latex: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table and methods in LaTeX.")
    ] = None,
    json: Json = False,
) -> None:
    """Measure agreement, and say what pulls it down."""
    from tercet.agreement.wording import non_votes_in_prose
    from tercet.formats import outputs
    from tercet.workflows import agree as workflow

    study = None if files else current_study(context)
    wanted = [
        (html, outputs.HTML_REPORT),
        (markdown, outputs.MARKDOWN_REPORT),
        (latex, outputs.LATEX_REPORT),
        (workflow.report_path(study) if study else None, outputs.HTML_REPORT),
    ]
    outputs.check_outputs(wanted, inputs=[*(files or ()), *(people or ())])
    report = workflow.agree(
        study or files or [],
        columns=columns,
        scheme=scheme,
        ordinal=comma_list(ordinal),
        round=round_name,
        slice_by=slice_by or (),
        people=people,
        compare=compare or (),
        bands=options.given_bands(bands),
        epsilon=epsilon,
    )
    for line in report.reading:
        output.tell(line)
    if report.non_votes:
        output.tell(f"Not counted as votes: {non_votes_in_prose(report.non_votes)}.")
    if json:
        output.print_json(report.to_dict())
    else:
        if report.notice:
            output.say(f"{report.notice}\n")
        _print_summary(report)
    output.warn(report.warnings)
    if html:
        report.write_html(html)
    if markdown:
        outputs.write_output(markdown, report.to_markdown(), outputs.MARKDOWN_REPORT)
    if latex:
        outputs.write_output(latex, report.to_latex(), outputs.LATEX_REPORT)
    if study:
        workflow.save_report(study, report)
    for path in filter(None, (path for path, _ in wanted)):
        output.tell(f"Wrote {path}")
    if min_kappa is not None:
        report.check(min_kappa=min_kappa)
    if study and any(question.open_ties for question in report.questions.values()):
        output.next_step("open the report, then tercet adjudicate, to settle the ties")
    elif study:
        output.next_step("open the report, then tercet release VERSION")
    elif html:
        output.next_step("open the report, then get labels with tercet aggregate FILE --out FILE")
    else:
        output.next_step("add --html report.html for the annotators, slices and disputed items")


@commands.command()
@with_vote_options
def aggregate(
    context: typer.Context,
    columns: "Columns",
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to write: csv, tsv, xlsx, jsonl or parquet.")
    ],
    files: Files = None,
    scheme: SchemeName = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME", help="How to settle votes: majority, dawid-skene or mace."),
    ] = "majority",
    details: Annotated[
        bool, typer.Option("--details", help="Add the votes' number, the soft label and the text.")
    ] = False,
    json: Json = False,
) -> None:
    """Turn votes into one label per item and question."""
    from tercet.formats.tables import write_table
    from tercet.workflows import aggregate as workflow

    result = workflow.aggregate(
        files or current_study(context),
        method=method,
        columns=columns,
        scheme=scheme,
        details=details,
    )
    for line in result.reading:
        output.tell(line)
    write_table(result.labels, out, inputs=files or ())
    counts = result.status_counts()
    if json:
        summary = {"out": out, "method": method, "questions": counts.to_dict("index")}
        output.print_json({**summary, "reading": result.reading, "warnings": result.warnings})
    else:
        output.table(["question", *counts], counts.itertuples())
    output.warn(result.warnings)
    output.tell(f"Wrote {out}")
    if files:
        output.next_step("to settle ties and release, tercet init DIR, then tercet import FILE")
    elif "tie" in counts:
        output.next_step("tercet adjudicate, to settle ties, then tercet release VERSION")
    else:
        output.next_step("tercet release VERSION")
