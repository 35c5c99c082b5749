"""A release with its baselines, and the scores that later runs add to it."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tercet.core.errors import InputError, counted
from tercet.formats.release import layout
from tercet.formats.release.layout import MANIFEST, is_release
from tercet.formats.release.manifest import Baseline, Contents
from tercet.formats.release.reading import open_release
from tercet.formats.release.tables import data_columns
from tercet.modeling.corpus import NothingToLearn
from tercet.modeling.runs import Run
from tercet.modeling.training import train
from tercet.release.contents import gates
from tercet.release.contents.draft import OWED, UNLABELLED, Draft, Options, draft_release
from tercet.release.contents.origins import check_restorable, licence_warnings
from tercet.release.contents.privacy import check_documents, check_texts
from tercet.release.contents.versions import check_version, earlier_versions, version_of
from tercet.release.contents.words import CITATION, words_by_place
from tercet.release.existing import (
    check_unchanged,
    intact_manifest,
    only_release,
    partial_folder,
    staged,
)
from tercet.release.files.card import check_languages, unfilled_places
from tercet.release.files.data_section import LEFT_OUT
from tercet.release.files.writing import LAYOUTS, check_layouts, write_release, write_splits
from tercet.release.scores import Result, baseline_of, keep_scores, tested
from tercet.study.folder import Study
from tercet.study.records.placement import Version, remember_released, remember_version

_TOO_FEW_TO_TEST = 20  # items


@dataclass(frozen=True)
class Released:
    """The outcome of `release_study`.

    Attributes:
        created: False where the version was there already, and for a dry run.
        manifest: what the release holds. A dry run's has no scores, checksums or changes.
        baselines: the scores in the release.
    """

    path: Path
    created: bool
    manifest: Contents = field(repr=False)
    baselines: list[Baseline] = field(repr=False)
    warnings: list[str]

    @property
    def unfilled(self) -> dict[str, str]:
        """What the card lacks, by the name of its setting in ``study.toml``."""
        return unfilled_places(self.manifest)


def release_study(
    study: Study,
    version: str,
    *,
    allow: Sequence[str] = (),
    leave_out: Sequence[str] = (),
    layouts: Sequence[str] = (),
    details: Sequence[str] = (),
    attributes: Sequence[str] = (),
    evaluation_only: bool = False,
    new_splits: bool = False,
    reddit_ids: bool | None = None,
    baselines: bool = True,
    dry_run: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Released:
    """Write ``releases/VERSION``, whole or not at all.

    Items with no gold are left out, and so are those whose labels owed votes could change.

    If the version exists and the study would give the same again, nothing changes. If it would
    give another, that is an error.

    Args:
        version: a semantic version, such as ``1.0.0``.
        allow: gates to override, of ``ties``, ``votes``, ``agreement``, ``leakage``,
            ``personal`` and ``attributes``. An override is written into the card.
        leave_out: gates whose items are to be left out of the release instead.
        layouts: add the CSV files of ``stereobias`` or ``fine-grained``, as they were published.
        details: the items' details to release. None is by default.
        attributes: the annotators' attributes to release beside their pseudonyms. By default the
            card gives only totals.
        evaluation_only: put every new item in test, for good, and leave out those in train.
        new_splits: set aside the splits that came with imported data. Released items keep theirs.
        reddit_ids: False releases Reddit's text and context. By default it has its ids alone.
        baselines: score the linear baseline.
        dry_run: check the gates and work out the splits, and write and remember nothing.
        progress: called with a few words as each step begins.

    Raises:
        CheckFailed: a gate stopped the release. Its ``items`` has the ids to mend, by gate.
    """
    layout.version_key(version)
    options = Options(
        allow=gates.named_gates(allow, gates.GATES, "--allow"),
        leave_out=gates.named_gates(leave_out, gates.ITEM_GATES, "--leave-out"),
        layouts=gates.named_gates(layouts, tuple(LAYOUTS), "--layout"),
        details=sorted({details} if isinstance(details, str) else set(details)),
        attributes=sorted({attributes} if isinstance(attributes, str) else set(attributes)),
        evaluation_only=evaluation_only,
        new_splits=new_splits,
        reddit_ids=reddit_ids is not False,
        baselines=baselines,
    )
    check_layouts(options.layouts, study.scheme)
    data_columns(study.scheme)
    step, folder = progress or (lambda _: None), study.releases / version
    with only_release(study):
        step("Settling gold and splits")
        if folder.exists():
            existing = intact_manifest(folder, study.releases)
            if reddit_ids is None:  # as that release has it: the default was once the text
                options = replace(options, reddit_ids=existing.settings["reddit_ids"])
            check_unchanged(study, folder, existing, options)
            warnings = licence_warnings(existing)
            return Released(folder, False, existing, existing.baselines, warnings)
        check_documents(study)
        check_languages(study.settings.card.languages)
        draft = draft_release(study, version, options)
        check_texts(study, words_by_place(draft.rows, draft.scheme).values())
        if layouts and draft.contents.context:
            raise InputError(
                "The papers' layouts have no place for the items' context.",
                "Release without --layout.",
            )
        identity = version_of(draft.rows, draft.public_rows, draft.scheme)
        check_version(study, version, identity)
        check_restorable(draft.records["origins"], draft.withheld)
        if draft.failures:
            raise gates.stop(draft.failures, draft.rows["text"], version)
        _check_test_split(draft.contents)
        warnings = _warnings(draft)
        if dry_run:
            return Released(folder, False, draft.contents, [], warnings)
        last = next(reversed(earlier_versions(study, version)), None)
        at_hand = {path.name: path for path in layout.list_releases(study.releases)}
        previous = open_release(at_hand[last]) if last in at_hand else last
        with staged(partial_folder(study), folder) as scratch:
            if baselines:
                step("Scoring the linear baseline")
            scored = _score(scratch / "baseline", draft, warnings) if baselines else []
            step("Writing the files")
            manifest = write_release(scratch, draft, scored, previous)
            # Before the folder appears. After a kill between the two, the study remembers splits
            # that a rerun gives again. In the other order a released item could move.
            _remember(study, draft, identity)
        if places := len(unfilled_places(manifest)):
            warnings.append(
                f"The card has {counted(places, 'marked place')} for what only you know. Fill in "
                "[card] in study.toml for the next version, or give `tercet publish` a --card."
            )
    return Released(folder, True, manifest, manifest.baselines, warnings)


def _check_test_split(contents: Contents) -> None:
    """Items never leave train, so a release that has nothing to test on cannot be mended."""
    if "test" in contents.splits or not contents.settings["test"]:
        return
    if contents.imported_splits:
        cause = "The imported data has none"
        mend = "Import its test file, or add --new-splits to split the items afresh."
    elif sum(contents.splits.values()) >= _TOO_FEW_TO_TEST:
        cause = (
            "Groups stay whole and released items keep their splits, which leaves no item for it"
        )
        mend = "Label items from other groups."
    else:
        return
    raise InputError(
        f"The release would have no test split, and so no score. {cause}.",
        f"{mend} To do without one, set test = 0 under [release] in study.toml, and add its "
        "share to train.",
    )


def _remember(study: Study, draft: Draft, identity: Version) -> None:
    version = draft.contents.version
    with study.store.writing():
        for earlier, rows in draft.earlier_splits.groupby("version", sort=False):
            for split, items in rows.groupby("split")["item"]:
                remember_released(study, dict.fromkeys(items, str(split)), str(earlier))
        remember_released(study, draft.rows["split"].to_dict(), version, draft.templates)
        remember_version(study, version, identity)


def _score(scratch: Path, draft: Draft, warnings: list[str]) -> list[Result]:
    if not {"train", "test"} <= set(draft.contents.splits):
        if not draft.contents.settings["evaluation_only"]:
            warnings.append("The release has no baseline, which needs a train and a test split.")
        return []
    write_splits(scratch, draft.rows, draft.scheme, draft.documents[layout.SCHEME])
    try:
        run = train(scratch, method="linear", seed=draft.contents.seed)
    except NothingToLearn as error:
        warnings.append(f"The release has no baseline. {error.cause}")
        return []
    finally:
        shutil.rmtree(scratch)
    notes = [note for note in run.warnings if str(scratch) not in note]
    baseline = baseline_of(run).model_copy(update={"notes": notes})
    return [Result(baseline, tested(run))] if run.scores else []


def _warnings(draft: Draft) -> list[str]:
    contents, reasons = draft.contents, draft.records["left_out"]
    warnings = [f"Overridden, and so in the card: {one.message}" for one in contents.overrides]
    warnings += [one.message for one in contents.flaws]
    for reason, n in contents.left_out.items():
        if reason not in (UNLABELLED, OWED):
            ids = ", ".join(reasons["item"][reasons["reason"] == reason][:5])
            warnings.append(f"{counted(n, 'item')}: {LEFT_OUT[reason]} ({ids}{', …' * (n > 5)}).")
    for name, kappa in gates.kappas_of(contents.agreement).items():
        if why := kappa.reason:
            warnings.append(f"Agreement on {name} is undefined, and was not checked: {why}.")
    if draft.masked:
        warnings.append(
            f"Names, contacts, tokens or paths were masked in {', '.join(draft.masked)}. Read the "
            "release before you share it: other people's names are not recognised."
        )
    if CITATION in draft.masked:
        warnings.append(
            "The citation names someone who labelled, or holds a contact, so it is not in the "
            "release. To show it on the Hub, give `tercet publish` a --card."
        )
    return warnings + licence_warnings(contents)


def keep_release_scores(runs: Iterable[Run]) -> list[Path]:
    """Keep the test scores of runs on a release beside it, where `publish` finds them.

    Passed over are runs on other data, and those that are no plain baseline: not tested, tested
    on a sample, shown a gold label, cross-validated, aimed at another target, cut down for a
    zero-shot set, trained on what they are scored on, read by another scheme, or a control of
    RL-MTL.

    Returns:
        The files written.
    """
    folders = [(Path(str(run.data[0]["path"])), run) for run in runs if _is_plain(run)]
    return [
        keep_scores(folder, run)
        for folder, run in folders
        if is_release(folder) and (folder / MANIFEST).is_file()
    ]


def _is_plain(run: Run) -> bool:
    settings = run.settings
    special = run.given or run.folds or settings.get("max_test") or settings.get("target")
    is_control = settings.get("select", "agent") != "agent"
    other_data = any({"overlap", "overlap_kept", "scheme"} & about.keys() for about in run.data)
    return bool(run.scores) and not (special or is_control or other_data)
