"""A server that pages, limits and fails as Reddit's API does."""

import base64
import json
from http.server import BaseHTTPRequestHandler
from itertools import chain
from urllib.parse import parse_qsl, urlsplit

CEILING = 1000


def listing(things, after=None):
    children = [{"kind": kind, "data": data} for kind, data in things]
    return {"kind": "Listing", "data": {"after": after, "children": children}}


class FakeReddit(BaseHTTPRequestHandler):
    """Subclass it to get fresh state.

    Attributes:
        posts: r/AskHistorians' submissions, newest first.
        trees: the kinds and data of each submission's top-level comments, by its id.
        hidden: the comments that stubs stand for, by id.
        faults: by the number of a request, the status and headers to answer it with.
    """

    posts: list
    trees: dict
    hidden: dict
    faults: dict
    requests: list

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=()):
        is_page = dict(headers).get("Content-Type") == "text/html"
        content = b"<html>Blocked</html>" if is_page else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        signed = self.headers["Authorization"] == f"Basic {base64.b64encode(b'app:key').decode()}"
        if (self.path, form, signed) != (
            "/api/v1/access_token",
            "grant_type=client_credentials",
            True,
        ):
            return self.reply(401, {"message": "Unauthorized", "error": 401})
        return self.reply(200, {"access_token": "token", "expires_in": 3600, "scope": "*"})

    def do_GET(self):
        address = urlsplit(self.path)
        path, query = address.path.strip("/").split("/"), dict(parse_qsl(address.query))
        self.requests.append((path, query))
        status, headers = self.faults.get(len(self.requests), (200, {}))
        if self.headers["Authorization"] != "bearer token" or status != 200:
            return self.reply(401 if status == 200 else status, {"error": status}, headers)
        if path[0] == "comments":
            if path[1] not in self.trees:
                return self.reply(404, {"error": 404})
            post = next(post for post in self.posts if post["id"] == path[1])
            return self.reply(200, [listing([("t3", post)]), listing(self.trees[path[1]])])
        if path == ["api", "info"]:
            things = [("t3", post) for post in self.posts] + list(chain(*self.trees.values()))
            asked = query["id"].split(",")[:100]
            found = [(kind, data) for kind, data in things if f"{kind}_{data['id']}" in asked]
            return self.reply(200, listing(found))
        if path[0] == "api":
            things = listing(("t1", self.hidden[key]) for key in query["children"].split(","))
            return self.reply(200, {"json": {"data": {"things": things["data"]["children"]}}})
        if path[1] in ("private", "quarantined", "banned"):
            return self.reply(404 if path[1] == "banned" else 403, {"reason": path[1]})
        if path[1] != "askhistorians":
            return self.reply(302, {}, {"Location": "/subreddits/search.json"})
        return self.reply(200, self.page(query), headers)

    def page(self, query):
        phrase = query.get("q", "").strip('"')
        posts = [post for post in self.posts if phrase in post["title"]][:CEILING]
        names = [f"t3_{post['id']}" for post in posts]
        start = names.index(query["after"]) + 1 if "after" in query else 0
        end = start + min(int(query.get("limit", 25)), 100)
        after = names[end - 1] if end < len(posts) else None
        return listing((("t3", post) for post in posts[start:end]), after)
