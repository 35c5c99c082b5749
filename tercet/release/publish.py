"""Uploads a release to the Hugging Face Hub, as one commit with a tag."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tercet.core.errors import CheckFailed, InputError, ServiceError, counted, listing
from tercet.core.files import StrPath
from tercet.core.toml import read_prose
from tercet.formats.release import layout
from tercet.formats.release.manifest import Manifest, read_manifest
from tercet.formats.release.reading import altered_files
from tercet.release.contents.erased import holds_work_of
from tercet.release.contents.origins import licence_warnings
from tercet.release.contents.privacy import held_items, prose_files, refuse_private
from tercet.release.files.card import with_later_scores
from tercet.release.scores import later_scores
from tercet.study.folder import CURATOR_MARK, SETTINGS_FILE, STORE_FILE, Study, open_study
from tercet.study.forgetting import erased_pseudonyms
from tercet.study.records.lineage import withdrawn_items
from tercet.study.records.quotations import WithdrawnTexts, withdrawn_texts

if TYPE_CHECKING:
    from huggingface_hub import HfApi

_NAME = r"[A-Za-z0-9_](?:[A-Za-z0-9_]|[.-](?![.-])){0,94}(?<![.-])"
_REPO = re.compile(f"{_NAME}/{_NAME}")
# What an earlier release may have left, and this one may not have.
_OURS = (
    "baseline/",
    "data/",
    "jsonl/",
    "records/",
    "csv/",
    "plots/",
    "guidelines/",
    layout.REPORT,
    layout.RELEASED_CARD,
)
_MENDS = {
    401: "Log in with `hf auth login`, or set HF_TOKEN to a token that may write.",
    403: "Use a token that may write, from an account that may write to OWNER's data sets.",
    404: "Check the name. A private repository also looks absent to a token that may not read it.",
    429: "Wait, then run the command again: what was uploaded is not sent twice.",
}
_BAD_CARD = "Invalid metadata in README.md."  # how the Hub's client begins that error
_AGAIN = "Run the command again: what was uploaded is not sent twice."

Upload = dict[str, Path | bytes]


@dataclass(frozen=True)
class Published:
    """The outcome of `publish_release`.

    Attributes:
        address: the repository's page; None for a dry run.
        files: the size in bytes of each file.
        later_runs: the number of later runs whose scores the card gained.
        card: the card, as the Hub gets it.
    """

    repo: str
    tag: str
    private: bool
    address: str | None
    files: dict[str, int]
    later_runs: int
    card: str
    warnings: list[str]


def publish_release(
    release: StrPath,
    repo: str,
    *,
    public: bool = False,
    card: StrPath | None = None,
    dry_run: bool = False,
    study: StrPath | None = None,
    warn: Callable[[list[str]], None] = lambda _: None,
) -> Published:
    """Upload a release, and tag it with its version. A tag is never moved.

    The token and the address are those of the Hub's own client: ``hf auth login`` or
    ``HF_TOKEN``, and ``HF_ENDPOINT``. Publishing a version again updates its card alone.

    Args:
        repo: ``OWNER/NAME``. It is created if need be.
        public: create a public repository, or accept one that is public already.
        card: an edited copy of the release's card, to show in its place.
        dry_run: say what would be uploaded, and use no network.
        study: the study's folder, where the release is not in it. A release that holds a text
            which the study has withdrawn since is refused.
        warn: called with the warnings, before anything is uploaded.
    """
    folder = Path(release)
    if not _REPO.fullmatch(repo):
        raise InputError(f"{repo!r} is not a repository's name.", "Write it as OWNER/NAME.")
    manifest = read_manifest(folder)
    if altered := altered_files(folder):
        cause = f"The release is not as it was written. {' '.join(altered[:5])}"
        raise CheckFailed(cause, "Restore it from a copy, or make a new version.", path=folder)
    upload: Upload = {n: folder / n for n in (*manifest.files, layout.MANIFEST, layout.CHECKSUMS)}
    sealed = folder / (
        layout.RELEASED_CARD if (folder / layout.RELEASED_CARD).exists() else layout.CARD
    )
    runs, warnings = later_scores(folder)
    own = sealed.read_bytes().decode()
    shown = with_later_scores(
        own if card is None else _edited_card(Path(card), own), manifest, runs
    )
    closed = [source.title for source in manifest.sources if not source.redistributable]
    if closed and not manifest.withheld and manifest.format == 1:  # which held it unasked
        raise InputError(
            f"The release holds text from {closed[0]}, which may not be passed on.",
            "Make a new version with `tercet release`, which gives ids in its place unless you "
            "add --reddit-text, and publish that.",
            path=folder,
        )
    studies = _studies(folder, study)
    _refuse_what_is_withheld(folder, studies, {} if card is None else {Path(card): shown})
    if not studies:
        warnings.append(
            "The release is not in a study, so it was not checked for texts that were withdrawn "
            "since. If the study is yours, name it: tercet --study DIR publish."
        )
    upload[layout.CARD] = shown.encode()
    if shown != own:
        upload[layout.RELEASED_CARD] = sealed
    if places := shown.count(CURATOR_MARK):
        warnings.append(
            f"The card has {counted(places, 'marked place')} still to fill. Edit a copy of "
            f"{layout.CARD}, and give it with --card."
        )
    warnings += licence_warnings(manifest)
    address, private = None, not public
    warn(list(warnings))
    if not dry_run:
        of_hub: list[str] = []
        address, private = _upload(repo, manifest, upload, public, of_hub)
        warn(of_hub)
        warnings += of_hub
    sizes = {
        n: len(f) if isinstance(f, bytes) else f.stat().st_size for n, f in sorted(upload.items())
    }
    return Published(repo, manifest.version, private, address, sizes, len(runs), shown, warnings)


def _studies(release: Path, named: StrPath | None) -> list[Study]:
    """Open the study that the release is in, and the one that was named."""
    # Both, since releases/ may be a link to another disk.
    places = [*release.absolute().parents[:2], *release.resolve().parents[:2]]
    places += [] if named is None else [Path(named)]
    found = {place.resolve() for place in places if (place / SETTINGS_FILE).is_file()}
    return [open_study(place) for place in sorted(found) if (place / STORE_FILE).is_file()]


def _refuse_what_is_withheld(release: Path, studies: list[Study], card: dict[Path, str]) -> None:
    anew = "Make a new version with `tercet release`, and publish that."
    for study in studies:
        if (gone := withdrawn_items(study)) and (held := held_items(study, release, gone)):
            cause = f"The release holds {counted(len(held), 'text')} withdrawn since: "
            raise InputError(f"{cause}{listing(sorted(held))}.", anew, path=release)
        if holds_work_of(release, erased_pseudonyms(study)):
            cause = "The release holds the votes of somebody who has been forgotten since."
            raise InputError(cause, anew, path=release)
    refuse_private(prose_files(release), WithdrawnTexts(), f"Take it out in the study. {anew}")
    for withdrawn in [withdrawn_texts(study) for study in studies] or [WithdrawnTexts()]:
        refuse_private(card, withdrawn, "Take it out, and publish again.")


def _edited_card(path: Path, own: str) -> str:
    import yaml

    text = read_prose(path)
    try:
        given, sealed = (yaml.safe_load(one.split("---\n")[1]) for one in (text, own))
        kept = text.startswith("---\n") and given["configs"] == sealed["configs"]
    except (yaml.YAMLError, LookupError, TypeError):
        kept = False
    if not kept:
        raise InputError(
            "This card lacks the release's `configs`, by which the Hub finds its tables.",
            f"Start from a copy of this release's {layout.CARD}, and keep its YAML header.",
            path=path,
        )
    return text


def _upload(
    repo: str, manifest: Manifest, upload: Upload, public: bool, warnings: list[str]
) -> tuple[str, bool]:
    from huggingface_hub import HfApi

    hub = HfApi(library_name="tercet")
    try:
        address = hub.create_repo(repo, repo_type="dataset", private=not public, exist_ok=True)
        private = bool(hub.dataset_info(repo).private)
        if not private and not public:
            raise InputError(
                f"{repo} exists and is public, so everyone would see the release.",
                "Add --public if you mean that, or name another repository.",
            )
        if private and public:
            warnings.append(f"{repo} was private already, and stays so. Open it in its settings.")
        _commit(hub, repo, manifest, upload, warnings)
    except InputError:
        raise
    except Exception as error:  # the client's HTTP library, and so its errors, vary by version
        raise _hub_error(hub.endpoint, error) from error
    return str(address), private


def _hub_error(endpoint: str, error: Exception) -> ServiceError:
    text = str(error).strip()
    if text.startswith(_BAD_CARD):
        faults = " ".join(text.removeprefix(_BAD_CARD).split())
        return ServiceError(
            f"{endpoint} refused the card's YAML header: {faults}",
            f"Nothing was uploaded. Mend a copy of {layout.CARD}, and give it with --card.",
        )
    status = getattr(getattr(error, "response", None), "status_code", None)
    said = getattr(error, "server_message", None) or text.partition("\n")[0]
    wait = re.search(r"Retry after \d+ seconds", text)
    cause = f"answered {status}" if status else "could not be reached, or refused the upload"
    return ServiceError(
        f"{endpoint} {cause}: {said.rstrip('.')}." + (f" {wait[0]}." if wait else ""),
        _MENDS.get(status or 0, _AGAIN),
    )


def _commit(
    hub: "HfApi", repo: str, manifest: Manifest, upload: Upload, warnings: list[str]
) -> None:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete

    version, ours = manifest.version, _blob_id(upload[layout.CHECKSUMS])
    tags = [tag.name for tag in hub.list_repo_refs(repo, repo_type="dataset").tags]
    if version in tags and _remote_files(hub, repo, version).get(layout.CHECKSUMS) != ours:
        raise InputError(
            f"{repo} has the tag {version}, on other files. A published version is never replaced.",
            "Release and publish a new version.",
        )
    highest = max([version, *filter(layout.is_version, tags)], key=layout.version_key)
    if highest != version:
        raise InputError(
            f"{repo} holds {highest}, and its page would go back to {version}.",
            "Publish the newest version there, or name another repository.",
        )
    remote = _remote_files(hub, repo, None)
    stale = [
        n for n in remote if layout.CHECKSUMS in remote and n.startswith(_OURS) and n not in upload
    ]
    news = {name: file for name, file in upload.items() if remote.get(name) not in _ids(file)}
    head = None
    if news or stale:
        head = hub.create_commit(
            repo,
            [
                *(CommitOperationAdd(name, file) for name, file in news.items()),
                *map(CommitOperationDelete, stale),
            ],
            commit_message=f"{'Update the card of' if version in tags else 'Release'} {version}",
            repo_type="dataset",
        ).oid
    if version not in tags:
        hub.create_tag(repo, tag=version, revision=head, repo_type="dataset")
    if tags and (gone := manifest.changes.get("withdrawn")):
        warnings.append(
            f"The repository's earlier versions may still hold {counted(gone, 'withdrawn item')}. "
            "To remove a text for good, delete those tags and squash the history on the Hub."
        )


def _remote_files(hub: "HfApi", repo: str, revision: str | None) -> dict[str, str]:
    """Map each file to its git id, or to its SHA-256 where it is stored as a large file."""
    from huggingface_hub.hf_api import RepoFile

    tree = hub.list_repo_tree(repo, recursive=True, revision=revision, repo_type="dataset")
    return {f.path: f.lfs.sha256 if f.lfs else f.blob_id for f in tree if isinstance(f, RepoFile)}


def _content(file: Path | bytes) -> bytes:
    return file if isinstance(file, bytes) else file.read_bytes()


def _blob_id(file: Path | bytes) -> str:
    content = _content(file)
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _ids(file: Path | bytes) -> tuple[str, str]:
    return _blob_id(file), hashlib.sha256(_content(file)).hexdigest()
