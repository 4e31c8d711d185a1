"""Serves a league with the real command, on the loopback, and asks it things."""

import http.client
import json
import re
import subprocess
import time
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import quote

from tests.command import command_line


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Server(NamedTuple):
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/"

    def ask(self, request, token=None, body=None):
        """`request` is a method and an address, as in "GET /api/v1/me"."""
        method, address = request.split(" ", 1)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, quote(address, safe="/?=&%"), body, headers)
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read())

    def wait_for_uploads(self, token):
        def uploads():
            return self.ask("GET /api/v1/me", token).json().get("uploads", [])

        deadline = time.monotonic() + 120
        while waiting := [upload for upload in uploads() if upload["stage"] != "done"]:
            assert time.monotonic() < deadline, waiting
            time.sleep(0.1)


@contextmanager
def serving(folder, *flags):
    """Serves `folder`/league. The server's log goes to `folder`/server.log."""
    log, command = folder / "server.log", command_line("serve", "--port", "0", *flags)
    with (
        log.open("w") as errors,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())
            assert address, log.read_text()
            yield Server(int(address[1]))
        finally:
            process.terminate()
