import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tercet.formats.release.manifest import read_manifest
from tercet.formats.release.reading import seal
from tercet.release.verify import verify_release
from tests.release.studies import contents_of


def reseal(folder, **changes):
    """Make the checksums fit, as someone who edits a release on purpose would."""
    manifest = read_manifest(folder).model_copy(update=changes)
    for name in ("manifest.json", "SHA256SUMS"):
        (folder / name).unlink()
    seal(folder, manifest)


def change_column(path, name, change):
    table = pq.read_table(path)
    values = pa.array(change(table[name].to_pylist()), table[name].type)
    pq.write_table(table.set_column(table.schema.get_field_index(name), name, values), path)


def failed(folder):
    return [check for check, problems in verify_release(folder).checks.items() if problems]


def test_a_whole_release_passes(cli, copy):
    (copy / ".DS_Store").write_text("left by a file manager")
    checks = {"checksums": [], "items": [], "gold": [], "agreement": []}
    assert cli("verify", copy, "--json").json == {"passed": True, "checks": checks, "warnings": []}


@pytest.mark.slow
def test_one_changed_byte_in_any_file_fails(cli, copy):
    draw = random.Random(0)
    for name, content in contents_of(copy).items():
        for place in (0, draw.randrange(len(content)), len(content) - 1):
            changed = bytearray(content)
            changed[place] ^= 1
            (copy / name).write_bytes(changed)
            assert name in cli("verify", copy, status=1).out
        (copy / name).write_bytes(content)


@pytest.mark.parametrize("name", ["manifest.json", "SHA256SUMS", "data/test.parquet"])
def test_a_missing_file_fails(cli, copy, name):
    (copy / name).unlink()
    assert f"{name} is missing" in cli("verify", copy, status=1).out


def test_an_added_file_fails(cli, copy):
    (copy / "data" / "more.parquet").write_text("x")
    assert "data/more.parquet is not part" in cli("verify", copy, status=1).out


@pytest.mark.parametrize(
    ("file", "column", "change", "checks"),
    [
        ("data/test", "bias", lambda cells: [1 - cells[0], *cells[1:]], ["items", "gold"]),
        ("data/test", "text", lambda cells: ["Another text.", *cells[1:]], ["items"]),
        ("records/rulings", "label", lambda cells: ["yes"], ["gold"]),
        ("records/votes", "excluded", lambda cells: [False] * len(cells), ["gold", "agreement"]),
        ("records/votes", "first_pass", lambda cells: [False, *cells[1:]], ["agreement"]),
    ],
)
def test_an_edit_under_new_checksums_fails(copy, file, column, change, checks):
    change_column(copy / f"{file}.parquet", column, change)
    reseal(copy)
    assert failed(copy) == checks


def test_an_overstated_kappa_fails(copy):
    document = json.loads((copy / "manifest.json").read_text())
    document["agreement"]["bias"]["coefficients"]["fleiss_kappa"]["value"] += 0.001
    (copy / "manifest.json").write_text(json.dumps(document))
    reseal(copy)
    (problem,) = verify_release(copy).checks["agreement"]
    assert "First-pass fleiss_kappa on bias is stated as" in problem


def test_what_is_no_release_is_bad_input(cli, copy, tmp_path):
    assert "no such release" in cli("verify", tmp_path / "absent", status=2).err
    assert "not a release" in cli("verify", copy / "data", status=2).err
    reseal(copy, format=99)
    assert "Upgrade Tercet" in cli("verify", copy, status=2).err
