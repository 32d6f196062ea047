"""A stand-in for GitHub on loopback, written from its REST documentation: issue comments, a pull request, and the user."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "ghs_made-up-for-a-test"
HEAD = "a1" * 20
BOT = {"login": "github-actions[bot]", "type": "Bot"}
REPOSITORY, NUMBER = "shop/app", 7

_REFUSED = 403, {"message": "Resource not accessible by integration"}


def person(login):
    return {"login": login, "type": "User"}


class GitHub(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.comments, self.requests = [], []
        self.user, self.head, self.can_write = BOT, HEAD, True
        self.always = None  # a status, a body and headers, in place of every answer
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.summary, self.event = folder / "summary.md", folder / "event.json"
        self.event.write_text(json.dumps({"pull_request": {"number": NUMBER, "head": {"sha": HEAD}}}))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def variables(self):
        """Those that a runner gives every step."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": "42",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(self.event),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "no_proxy": "127.0.0.1",
        }

    def add(self, body, user):
        self.comments.append({"id": 1000 + len(self.comments), "body": body, "user": user})
        return self.comments[-1]

    def answer(self, method, address, headers, data):
        self.requests.append((method, address, headers.get("Authorization")))
        if self.always:
            return self.always
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if method != "GET" and not self.can_write:
            return _REFUSED
        if method != "GET" and len(data["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}
        url = urlsplit(address)
        route = f"{method} {url.path.replace(f'/repos/{REPOSITORY}/', '', 1)}"
        if route == "GET /user":
            return _REFUSED if self.user == BOT else (200, self.user)
        if route == f"GET pulls/{NUMBER}":
            return 200, {"number": NUMBER, "head": {"sha": self.head}}
        if route == f"GET issues/{NUMBER}/comments":
            query = dict(parse_qsl(url.query))
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            return 200, self.comments[size * (page - 1) : size * page]
        if route == f"POST issues/{NUMBER}/comments":
            return 201, self.add(data["body"], self.user)
        for comment in self.comments:  # who may write may edit anyone's
            if route == f"PATCH issues/comments/{comment['id']}":
                comment["body"] = data["body"]
                return 200, comment
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, *headers = self.server.answer(self.command, self.path, self.headers, sent and json.loads(sent))
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        """Tests read `requests`."""
