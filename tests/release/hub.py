"""A loopback server that answers the calls which the Hub's client makes to upload a data set."""

import base64
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "made-up-token"


class Hub(ThreadingHTTPServer):
    """Holds one repository. Parquet and PNG files go the way of large files, as on the Hub."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.private = None
        self.commits = [{}]
        self.tags = {}
        self.large = {}
        self.requests = []
        self.failing = None
        self.refusal = 400, {"error": "Not now"}, {}

    def files(self, revision="main"):
        return self.commits[-1 if revision == "main" else self.tags[revision]]

    def answer(self, action, rest, body):
        if action == "create":
            exists = self.private is not None
            if not exists:
                asked = json.loads(body)
                self.private = asked.get("private") or asked.get("visibility") == "private"
            return 409 if exists else 200, {"url": f"{self.address}/datasets/lab/set"}
        if action == "validate-yaml" and b"viewer: maybe" in body:
            return 400, {"errors": [{"message": '"viewer" must be a boolean'}]}
        if action == "refs":
            tags = [
                {"name": t, "ref": t, "targetCommit": f"{n:040x}"} for t, n in self.tags.items()
            ]
            return 200, {"branches": [], "converts": [], "tags": tags}
        if action == "tree":
            return 200, [self._entry(*file) for file in self.files(rest).items()]
        if action == "preupload":
            modes = {
                f["path"]: f["path"].endswith((".parquet", ".png"))
                for f in json.loads(body)["files"]
            }
            return 200, {
                "files": [
                    {
                        "path": path,
                        "uploadMode": "lfs" if large else "regular",
                        "shouldIgnore": False,
                    }
                    for path, large in modes.items()
                ]
            }
        if action == "batch":
            return 200, {
                "objects": [
                    {**one, "actions": {"upload": {"href": f"{self.address}/large/{one['oid']}"}}}
                    for one in json.loads(body)["objects"]
                ]
            }
        if action == "large":
            self.large[hashlib.sha256(body).hexdigest()] = body
        elif action == "commit":
            return 200, self._commit(map(json.loads, body.splitlines()))
        elif action == "tag":
            self.tags[json.loads(body)["tag"]] = (
                len(self.commits) - 1 if rest == "main" else int(rest, 16)
            )
        return 200, {"id": "lab/set", "private": self.private}

    def _entry(self, path, content):
        blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        entry = {"type": "file", "path": path, "size": len(content), "oid": blob}
        if (oid := hashlib.sha256(content).hexdigest()) in self.large:
            entry |= {"oid": "0" * 40, "lfs": {"oid": oid, "size": len(content), "pointerSize": 1}}
        return entry

    def _commit(self, lines):
        files = dict(self.files())
        for line in lines:
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.large[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        self.commits.append(files)
        oid = f"{len(self.commits) - 1:040x}"
        return {"commitOid": oid, "commitUrl": f"{self.address}/datasets/lab/set/commit/{oid}"}


class _Handler(BaseHTTPRequestHandler):
    ACTIONS = ("create", "refs", "tree", "preupload", "batch", "large", "commit", "tag")
    ACTIONS += ("validate-yaml",)

    def _serve(self):
        parts = unquote(urlsplit(self.path).path).split("/")
        action = next((part for part in parts if part in self.ACTIONS), "other")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(action)
        headers = {}
        if action != "large" and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            status, answer = 401, {"error": "Invalid credentials"}
        elif action == self.server.failing:
            status, answer, headers = self.server.refusal
        else:
            status, answer = self.server.answer(action, parts[-1], body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = _serve

    def log_message(self, *_):
        pass
