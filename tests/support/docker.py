"""A stand-in for the Docker daemon on a socket of the test's own. Its "container" is a local server."""

import json
import secrets
import socketserver
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from harness.servers import conda, local


class StandInDaemon(ExitStack):
    def __init__(self, socket_path, engine):
        super().__init__()
        self.engine, self.created, self.removed, self.port = engine, [], False, None
        self.pulled = False
        daemon = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                reply = json.dumps(daemon.reply(self.command, urlsplit(self.path).path, body)).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

            do_GET = do_POST = do_DELETE = answer

            def log_message(self, *_):
                return

        server = self.enter_context(socketserver.UnixStreamServer(str(socket_path), Handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        self.running = ExitStack()
        self.callback(self.running.close)

    def reply(self, method, path, body):
        if path.endswith("/images/json"):
            return [{"Id": "0"}] if self.pulled else []
        if path.endswith("/networks"):
            return []
        if path.endswith("/images/create"):
            self.pulled = True
        elif path.endswith("/containers/create"):
            self.created.append(json.loads(body))
        elif path.endswith("/start"):
            self.start()
        elif method == "DELETE":
            self.removed = True
            self.running.close()
        ports = [{"HostIp": "127.0.0.1", "HostPort": str(self.port)}]
        return {
            "ApiVersion": "1.45",
            "Id": "0" * 64,
            "State": {"Status": "running"},
            "Config": {"Tty": True},
            "NetworkSettings": {"Ports": {f"{self.engine.default_port}/tcp": ports}},
        }

    def start(self):
        spec = self.engine.server_spec
        password = next(entry.partition("=")[2] for entry in self.created[-1]["Env"] if "PASSWORD" in entry)
        programs = conda.install(spec.packages, spec.default_version) if spec.packages else local.find(spec, "", None)
        started = local.started(self.engine, programs, password, f"stand-in-{secrets.token_hex(4)}", keep=False)
        self.port = self.running.enter_context(started).admin.url.port
