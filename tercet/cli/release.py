"""Commands that make, check, compare and publish releases."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tercet.cli import audit, output
from tercet.cli.options import Json, comma_list, current_study
from tercet.cli.output import quoted
from tercet.core.errors import CheckFailed, counted

if TYPE_CHECKING:
    from tercet.release.diff import Difference
    from tercet.workflows.release import Released

commands = typer.Typer()

ReleaseFolder = Annotated[Path, typer.Argument(help="A release's folder, such as releases/1.0.0.")]

_WITHOUT_DRY_RUN = "the same command without --dry-run"


@commands.command()
def release(
    context: typer.Context,
    version: Annotated[str, typer.Argument(help="A semantic version, such as 1.0.0.")],
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GATE,...",
            help="Pass a failed check, which the card then states: ties, "
            "votes, agreement, leakage, personal or attributes.",
        ),
    ] = None,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(metavar="GATE,...", help="Leave out the items that fail these checks."),
    ] = None,
    layout: Annotated[
        list[str] | None,
        typer.Option(metavar="PAPER", help="Add a paper's CSV files: stereobias or fine-grained."),
    ] = None,
    detail: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Release this detail of the items. Repeatable."),
    ] = None,
    attribute: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Release this attribute beside pseudonyms. Repeatable."),
    ] = None,
    evaluation_only: Annotated[
        bool,
        typer.Option("--evaluation-only", help="No train split. New items go to test, for good."),
    ] = False,
    new_splits: Annotated[
        bool, typer.Option("--new-splits", help="Set aside the splits of imported data.")
    ] = False,
    reddit_ids: Annotated[
        bool | None,
        typer.Option(
            "--reddit-ids/--reddit-text",
            help="Release Reddit's post ids, which is the default, or its text.",
            show_default=False,
        ),
    ] = None,
    baselines: Annotated[bool, typer.Option(help="Score the linear baseline.")] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the gates and the splits, and write nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write an immutable, checksummed release of the study, with its card and baseline."""
    from tercet.workflows.release import release_study

    made = release_study(
        current_study(context),
        version,
        allow=comma_list(allow),
        leave_out=comma_list(leave_out),
        layouts=comma_list(layout),
        details=detail or [],
        attributes=attribute or [],
        evaluation_only=evaluation_only,
        new_splits=new_splits,
        reddit_ids=reddit_ids,
        baselines=baselines,
        dry_run=dry_run,
        progress=lambda step: output.tell(f"{step}..."),
    )
    shown = made.path.relative_to(Path.cwd()) if Path.cwd() in made.path.parents else made.path
    if as_json:
        told = {"path": made.path, "created": made.created, "warnings": made.warnings}
        told["unfilled"] = made.unfilled
        output.print_json(told | made.manifest.model_dump(mode="json"))
    else:
        _print_release(made, shown)
        if dry_run and made.unfilled:
            output.say("\nThe card still lacks these settings of study.toml:")
            output.table(
                ["setting", "what to write"],
                [
                    [f"[{'release' if key == 'licence' else 'card'}] {key}", words]
                    for key, words in made.unfilled.items()
                ],
            )
    output.warn(made.warnings)
    publishing = f"read {shown / 'README.md'}, then tercet publish {quoted(shown)} OWNER/NAME"
    output.next_step(publishing if made.path.exists() else _WITHOUT_DRY_RUN)


def _print_release(made: "Released", shown: Path) -> None:
    contents = made.manifest
    sizes = ", ".join(f"{n:,} {split}" for split, n in contents.splits.items())
    held = f"{counted(sum(contents.splits.values()), 'item')} ({sizes})"
    if made.created:
        output.say(f"Released {held} to {shown}.")
    elif made.path.exists():
        output.say(f"{shown} already holds this release, {held}. Nothing was changed.")
    else:
        output.say(f"The gates pass. {shown} would hold {held}.")
    if waiting := contents.left_out.get("unlabelled"):
        output.say(f"Left out: {counted(waiting, 'item')} with no gold label yet.")
    if owed := contents.left_out.get("owed"):
        output.say(f"Left out: {counted(owed, 'item')} whose labels owed votes could change.")
    if contents.withheld:
        output.say(f"Withheld: the text of {counted(contents.withheld, 'item')} from Reddit.")
    kappas = {}
    for name, agreed in contents.agreement.items():
        figures = agreed.coefficients
        figure = figures.get("fleiss_kappa") or f"α over words {figures['krippendorff_alpha']}"
        kappas[name] = f"{figure} on {counted(agreed.items, 'item')}"
    scores = {
        task: f"{one.macro_f1:.3f} [{one.ci[0]:.3f}, {one.ci[1]:.3f}]"
        for run in made.baselines
        for task, one in run.scores.items()
    }
    if kappas or scores:
        output.say()
        output.table(
            ["question", "first-pass Fleiss’ κ", "linear macro-F1"],
            [[name, kappas.get(name), scores.get(name)] for name in contents.labels],
        )


@commands.command()
def verify(release: ReleaseFolder, as_json: Json = False) -> None:
    """Check a release's checksums, and recompute its gold and agreement from its own votes."""
    from tercet.release.verify import verify_release

    verified = verify_release(release)
    if as_json:
        output.print_json(verified)
    else:
        for check, problems in verified.checks.items():
            output.say(f"{check}: {'FAILED' if problems else 'ok'}")
            for problem in problems:
                output.say(f"  {problem}")
    output.warn(verified.warnings)
    if not verified.passed:
        raise CheckFailed(
            "The release does not verify.",
            "Restore it from a copy, or fetch it again.",
            path=release,
        )
    output.next_step(f"tercet audit {quoted(release)}, or tercet train {quoted(release)}")


@commands.command()
def diff(
    before: ReleaseFolder,
    after: ReleaseFolder,
    rows: Annotated[int, typer.Option(min=0, help="Rows to show of each list.")] = 20,
    as_json: Json = False,
) -> None:
    """List the items added, withdrawn and relabelled, and the change in agreement and scores."""
    from tercet.release.diff import diff_releases

    found = diff_releases(before, after)
    if as_json:
        output.print_json(found)
    else:
        counts = ", ".join(f"{n:,} {name}" for name, n in found.counts.items()).replace("_", " ")
        output.say("\n".join([f"From {found.before} to {found.after}: {counts}.", *found.scheme]))
        for name in found.counts:
            if len(frame := getattr(found, name)) and rows:
                output.say(f"\n{name.capitalize().replace('_', ' ')}")
                output.table(list(frame), frame.head(rows).itertuples(index=False))
                if len(frame) > rows:
                    output.say(f"and {len(frame) - rows:,} more; --json lists them all")
        for title, figures in (("agreement", found.agreement), ("macro-F1", found.scores)):
            if figures:
                output.say()
                output.table(
                    ["question", title, found.before, found.after],
                    [[f.name, f.measure, _figure(f.before), _figure(f.after)] for f in figures],
                )
        _print_score_changes(found)
    output.warn(found.warnings)
    output.next_step(f"tercet publish {quoted(after)} OWNER/NAME")


def _print_score_changes(found: "Difference") -> None:
    if not found.score_changes:
        return
    output.say(f"\nOn the test items that both have, by the labels of {found.after}")
    output.table(
        ["question", "run", "items", found.before, found.after],
        [
            [one.task, one.run, one.shared, _figure(one.shared_before), _figure(one.shared_after)]
            for one in found.score_changes
        ],
    )
    output.say("\nWhat the change in macro-F1 came from")
    rows = []
    for one in found.score_changes:
        parts = (one.after - one.before, one.from_items, one.from_labels, one.from_model)
        interval = " to ".join(f"{end:+z.3f}" for end in one.model_ci)
        rows.append([one.task, one.run, *(f"{part:+z.3f}" for part in parts), interval])
    output.table(
        ["question", "run", "change", "items", "labels", "model", "its 95% interval"], rows
    )


@commands.command()
def publish(
    context: typer.Context,
    release: ReleaseFolder,
    repo: Annotated[str, typer.Argument(help="The data set on the Hub, as OWNER/NAME.")],
    public: Annotated[bool, typer.Option("--public", help="Let everyone see it.")] = False,
    card: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An edited copy of the card, to show instead."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be uploaded, and use no network.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Upload a release to the Hugging Face Hub, privately, and tag it with its version."""
    from tercet.release.publish import publish_release

    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    done = publish_release(
        release,
        repo,
        public=public,
        card=card,
        dry_run=dry_run,
        study=context.obj,
        warn=output.warn,
    )
    if as_json:
        output.print_json(done)
    else:
        output.table(["file", "bytes"], done.files.items())
        place = f"{done.address or repo} ({'private' if done.private else 'public'})"
        output.say(
            f"\n{'Would publish' if dry_run else 'Published'} to {place}, tagged {done.tag}."
        )
        if done.later_runs:
            output.say(f"The card gains the scores of {counted(done.later_runs, 'later run')}.")
    opening = f'open it with datasets.load_dataset("{repo}", revision="{done.tag}")'
    output.next_step(_WITHOUT_DRY_RUN if dry_run else opening)


@commands.command("restore-text")
def restore_text(
    release: ReleaseFolder,
    dumps: Annotated[list[Path], typer.Argument(help="Reddit dumps, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the splits.")],
    subreddit: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Search only these, which is faster.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Dumps to search at once.")] = None,
    as_json: Json = False,
) -> None:
    """Restore the text of a release that holds Reddit ids, from dumps."""
    from tercet.workflows.release_text import restore_text as restore

    done = restore(release, dumps, out, subreddits=comma_list(subreddit), workers=workers)
    if as_json:
        output.print_json(done)
    else:
        output.say(f"Restored {counted(done.restored, 'text')}, and wrote the splits to {out}.")
    output.warn(done.warnings)
    output.next_step(f"tercet train {quoted(out)} --method linear")


def _figure(value: float | None) -> str | None:
    return None if value is None else f"{value:z.3f}"


commands.add_typer(audit.commands)
