"""Sites on loopback, and the installed programs in a folder of their own."""

import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

IDENTITY = "identity.token = 'ExampleBot'\nidentity.url = 'https://example.org/bot'\n"
UNPACED = {"pace.gap": "0s", "pace.slow_factor": 0}
HTML = ("Content-Type", "text/html")
PROGRAMS = str(Path(sys.executable).parent)


def page(title, body="", head="", headers=()):
    return 200, [HTML, *headers], f"<title>{title}</title>{head}<p>All about {title}. {body}"


def links(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


def redirect(target, *headers):
    return 302, [("Location", target), *headers], ""


@dataclass
class Seen:
    path: str
    headers: dict
    start: float
    end: float = 0
    source: str = ""


class Site:
    """A route is a (status, headers, body), a function that returns one, or None to hang up."""

    def __init__(self, address, routes):
        self.routes, self.seen = routes, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                seen = Seen(
                    self.path, dict(self.headers), time.monotonic(), 0, self.client_address[0]
                )
                site.seen.append(seen)
                reply = site.routes.get(self.path, (404, [], ""))
                reply = reply() if callable(reply) else reply
                seen.end = time.monotonic()
                if reply is None:
                    return
                status, headers, body = reply
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                for name, value in [*headers, ("Content-Length", len(body))]:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def do_CONNECT(self):
                """As a proxy, it plays the site at the other end too."""
                site.seen.append(Seen(f"CONNECT {self.path}", dict(self.headers), 0))
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                self.close_connection = False

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer((address, 0), Handler)
        self.origin = f"http://{address}:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        return [seen.path for seen in self.seen]

    @property
    def pages(self):
        control = ("/robots.txt", "/.well-known/", "CONNECT")
        return [path for path in self.paths if not path.startswith(control)]


@pytest.fixture
def serve():
    """Each site has an address, and so a hostname, of its own."""
    sites = []

    def start(routes, robots=None):
        if robots is not None:
            routes = {**routes, "/robots.txt": (200, [("Content-Type", "text/plain")], robots)}
        sites.append(Site(f"127.0.0.{len(sites) + 1}", routes))
        return sites[-1]

    yield start
    for site in sites:
        site.server.shutdown()
        site.server.server_close()


class Work:
    """The current folder, with `bot.toml`."""

    def profile(self, preset="search-index", **changes):
        settings = UNPACED | {key.replace("__", "."): value for key, value in changes.items()}
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        Path("bot.toml").write_text(f"extends = '{preset}'\n{IDENTITY}{lines}")

    def run(self, *words, status=0, **options):
        ran = subprocess.run(words, capture_output=True, text=True, timeout=300, **options)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return ran

    def lines(self, *words):
        return [json.loads(line) for line in self.run(*words).stdout.splitlines()]

    def verify(self, *state):
        """Has the audit check the exported log, and returns that."""
        log = self.run("knigge", "export", "log", *state).stdout
        Path("log.jsonl").write_text(log)
        self.run("knigge-audit", "verify", "log.jsonl")
        return log


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", PROGRAMS, prepend=os.pathsep)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    work = Work()
    work.profile()
    return work
