"""Starts the real `referee serve` on a free port of the loopback, and talks to it."""

import json
import os
import re
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from tests.command import command_line
from tests.processes import wait_until


class Answer(NamedTuple):
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    def __init__(self, league, process, log):
        self.league, self.process, self._log = league, process, log
        announced = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
        assert announced, self.log()
        self.url, self.port = announced[0], int(announced[1])
        self.greeting = "".join(process.stdout.readline() for _ in range(3))

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def connection(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=60))

    def ask(self, path, token=None, *, method="GET", body=None, headers=None):
        credentials = {"Authorization": f"Bearer {token}"} if token else {}
        with self.connection() as connection:
            connection.request(method, f"/{path}", body, {**credentials, **(headers or {})})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    @property
    def link(self):
        """The organiser's."""
        return (self.league.private_folder / "organiser-link.txt").read_text().strip()

    def organise(self, path, body=None, status=None):
        """The JSON that one of the organiser's routes answers. A body of bytes is a file."""
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
        method, token = "GET" if body is None else "POST", self.link.partition("#")[2]
        answer = self.ask(f"api/v1/organiser/{path}", token, method=method, body=sent)
        assert answer.status in ([status] if status else [200, 202]), answer.body
        return answer.json

    def task(self, task, until=("done", "failed", "stopped")):
        """The task that this answer holds, once it has come to one of these stages."""

        def news():
            time.sleep(0.1)
            found = next(one for one in self.organise("status")["tasks"] if one["id"] == task["task"]["id"])
            return found["stage"] in until and found

        return wait_until(news)

    def upload(self, token, body, *, purpose="submit", filename="bot.py", headers=None, **query):
        path = f"api/v1/uploads?{urlencode({'purpose': purpose, 'filename': filename, **query})}"
        return self.ask(path, token, method="POST", body=body, headers=headers)

    def news(self, token, upload):
        return self.ask(f"api/v1/uploads/{upload.json['id']}", token).json

    def verdict(self, token, upload):
        assert upload.status == 202, upload.body
        return wait_until(lambda: (news := self.news(token, upload))["stage"] == "done" and news)


def files_with(league, text):
    """A server's own files come and go, which would trip `rglob`."""
    found = []
    for path in (Path(folder, name) for folder, _, names in os.walk(league.folder) for name in names):
        with suppress(FileNotFoundError):
            if path.is_file() and not path.is_symlink() and text.encode() in path.read_bytes():
                found.append(path)
    return found


class _StaticHost(SimpleHTTPRequestHandler):
    def send_head(self):
        del self.headers["If-Modified-Since"]  # it counts whole seconds, and a test changes files faster
        return super().send_head()

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=86400")
        super().end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def hosted(folder):
    """The address of a static site on a host that lets browsers keep each file for a day."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_StaticHost, directory=folder)) as host:
        threading.Thread(target=host.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{host.server_port}/"
        finally:
            host.shutdown()


@contextmanager
def served(league, *flags, prelude=""):
    command = command_line("serve", "--port", 0, "--league", league.folder, *flags, prelude=prelude)
    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            server = Server(league, process, log)
            yield server
            assert "Traceback" not in server.log(), server.log()
        finally:
            process.terminate()
