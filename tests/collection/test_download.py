import hashlib
import socket
from http.server import BaseHTTPRequestHandler

import pytest

from tercet.collection import downloads as download
from tercet.collection import published
from tercet.collection.downloads import pinned_original
from tercet.core.errors import ServiceError
from tercet.formats.sources.registry import public_sources
from tests.collection.sources import crows_pairs_csv, serving, texts

CONTENT = crows_pairs_csv().encode()
DIGEST = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture
def publisher():
    class Publisher(BaseHTTPRequestHandler):
        content, requests = CONTENT, []

        def do_GET(self):
            self.requests.append(self.path)
            self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
            self.send_header("Location", "/pairs.csv")
            self.send_header("Content-Length", len(self.content))
            self.end_headers()
            self.wfile.write(self.content[: 50 if self.path == "/cut" else None])

        def log_message(self, *_):
            pass

    with serving(Publisher) as Publisher.address:
        yield Publisher


def pinned_at(address, digest=DIGEST):
    return public_sources()["crows-pairs"].model_copy(update={"address": address, "digest": digest})


def test_with_no_file_the_original_is_downloaded_once(cli, study, publisher, monkeypatch):
    registry = {"crows-pairs": pinned_at(f"{publisher.address}/moved")}
    monkeypatch.setattr(published, "public_sources", lambda: registry)
    for _ in range(2):
        cli("--study", study.path, "collect", "crows-pairs")
    assert len(texts(study)) == 2
    assert publisher.requests == ["/moved", "/pairs.csv"]


def test_a_damaged_cache_is_replaced(publisher):
    source = pinned_at(f"{publisher.address}/pairs.csv")
    pinned_original(source).write_text("damaged")
    assert pinned_original(source).read_bytes() == CONTENT


def test_a_git_blob_digest(publisher):
    publisher.content = b"hello\n"
    digest = "git-blob-sha1:ce013625030ba8dba906f756967f9e9ca394464a"  # from git hash-object
    assert pinned_original(pinned_at(f"{publisher.address}/a", digest)).read_text() == "hello\n"


@pytest.mark.parametrize(
    ("path", "message"),
    [("/other", "did not give the pinned"), ("/gone", "status 404"), ("/cut", "could not be")],
)
def test_a_failed_download_keeps_nothing(publisher, path, message):
    publisher.content = CONTENT.replace(b"Old", b"New")
    with pytest.raises(ServiceError, match=message):
        pinned_original(pinned_at(publisher.address + path))
    assert not download.cache_folder().exists()


def test_an_endless_reply_is_refused(publisher, monkeypatch):
    monkeypatch.setattr(download, "MOST_BYTES", 100)
    with pytest.raises(ServiceError, match="far more"):
        pinned_original(pinned_at(f"{publisher.address}/pairs.csv"))


def test_a_server_that_refuses_the_connection():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ServiceError, match="name it on the command line"):
            pinned_original(pinned_at(f"http://127.0.0.1:{unused.getsockname()[1]}/pairs.csv"))


@pytest.mark.slow
def test_the_real_file_matches_its_pin(study, publisher, real_data):
    publisher.content = (real_data / "crows-pairs/crows_pairs_anonymized.csv").read_bytes()
    assert published.collect_crows_pairs(study, address=f"{publisher.address}/mirror").new == 1507


def test_the_registry_has_the_published_pins(real_data):
    rows = [line.split("\t") for line in (real_data / "pins.tsv").read_text().splitlines()]
    pins = {
        (f"{repository}/{commit}/{path}", digest) for _, repository, commit, path, digest in rows
    }
    for name in ("stereoset", "crows-pairs"):
        source = public_sources()[name]
        assert (source.address.split("/", 3)[3], source.digest) in pins
