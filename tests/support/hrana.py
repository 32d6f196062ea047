"""A minimal stand-in for sqld on loopback: Hrana 1 over HTTP, with embedded libSQL behind it.

As sqld does, it keeps `user_version`, starts each connection with foreign keys on, sends an infinity as null, and
refuses to send a large answer. As Turso's cloud does, it refuses a WebSocket.
"""

import base64
import json
import math
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import libsql


def _encoded(value):
    if isinstance(value, bytes):
        return {"type": "blob", "base64": base64.b64encode(value).decode()}
    if value in (math.inf, -math.inf):
        return {"type": "float", "value": None}
    kind = {type(None): "null", int: "integer", float: "float", str: "text"}[type(value)]
    return {"type": kind, "value": str(value) if kind == "integer" else value}


def _execute(connection, statement):
    cursor = connection.execute(statement["sql"])
    rows = [[_encoded(value) for value in row] for row in cursor.fetchall() or ()]
    return {
        "cols": [{"name": column[0]} for column in cursor.description or ()],
        "rows": rows,
        "affected_row_count": cursor.rowcount,
    }


def _holds(condition, results):
    return (
        not _holds(condition["cond"], results) if condition["type"] == "not" else results[condition["step"]] is not None
    )


def _batch(connection, steps):
    results, errors = [], []
    for step in steps:
        result = error = None
        try:
            if "condition" not in step or _holds(step["condition"], results):
                result = _execute(connection, step["stmt"])
        except ValueError as failure:
            error = {"message": str(failure), "code": "SQLITE_ERROR"}
        results.append(result)
        errors.append(error)
    return {"step_results": results, "step_errors": errors}


class StandInSqld(ExitStack):
    def __init__(self, path, token):
        super().__init__()
        self.largest_response = 10_000_000
        stand_in = self
        one_at_a_time = threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                with one_at_a_time:
                    # A connection for each request, so that nothing lasts from one to the next.
                    connection = libsql.connect(str(path), isolation_level=None)
                    connection.execute("PRAGMA synchronous = OFF")
                    connection.execute("PRAGMA foreign_keys = ON")
                    try:
                        if self.headers["Authorization"] != f"Bearer {token}":
                            raise ValueError("unauthorized")
                        is_batch = self.path == "/v1/batch"
                        result = (
                            _batch(connection, request["batch"]["steps"])
                            if is_batch
                            else _execute(connection, request["stmt"])
                        )
                        status, reply = 200, {"result": result}
                    except ValueError as error:
                        status, reply = 400, {"message": str(error), "code": "SQLITE_ERROR"}
                    connection.close()
                body = json.dumps(reply).encode()
                if len(body) > stand_in.largest_response:
                    refusal = {"message": "Response is too large", "code": "RESPONSE_TOO_LARGE"}
                    status, body = 400, json.dumps(refusal).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def do_GET(self):
                self.send_error(505)

            def log_message(self, *_):
                return

        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}?authToken={token}"
