"""Starts the real `referee serve` on a free port of the loopback, and talks to it."""

import json
import re
import subprocess
import tempfile
from contextlib import closing, contextmanager
from http.client import HTTPConnection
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

    def upload(self, token, body, *, purpose="submit", filename="bot.py", headers=None):
        path = f"api/v1/uploads?{urlencode({'purpose': purpose, 'filename': filename})}"
        return self.ask(path, token, method="POST", body=body, headers=headers)

    def news(self, token, upload):
        return self.ask(f"api/v1/uploads/{upload.json['id']}", token).json

    def verdict(self, token, upload):
        assert upload.status == 202, upload.body
        return wait_until(lambda: (news := self.news(token, upload))["stage"] == "done" and news)


@contextmanager
def served(league, *flags):
    command = command_line("serve", "--port", 0, "--league", league.folder, *flags)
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
