"""A package index in a folder, with wheels that are made on the spot."""

import base64
import hashlib
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.bots.submitting import zip_of

LOGIN, TOKEN = "organiser:hunter2", "token-in-the-path"


class Guarded(SimpleHTTPRequestHandler):
    """Wants the login, and gives the server's `failures`: an answer for each ending of a path."""

    def do_GET(self):
        self.server.on_request(self)
        self.path = self.path.removeprefix(f"/{TOKEN}")
        failure = next((how for end, how in self.server.failures.items() if self.path.endswith(end)), None)
        if self.headers["Authorization"] != self.server.wanted:
            failure = 401
        if failure is None:
            return super().do_GET()
        self.send_response(failure)
        if failure == 302:
            self.send_header("Location", f"{self.server.elsewhere}{self.path}")
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", "9" if failure == 200 else "0")
        return self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(index, host="127.0.0.1", login=LOGIN):
    with ThreadingHTTPServer((host, 0), lambda *call: Guarded(*call, directory=index.folder)) as server:
        server.failures, server.on_request = {}, lambda request: None
        server.wanted = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        server.bare = f"http://{host}:{server.server_port}/{TOKEN}"
        server.url = server.bare.replace("://", f"://{login}@")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class Index:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.url = folder.as_uri()

    def publish(self, name, version, files=None, requires=(), tag="py3-none-any"):
        about = f"{name}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        content = {
            f"{name}.py": f"version = '{version}'\n",
            f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            f"{about}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{about}/RECORD": "",
        }
        wheel = zip_of(self.page(name) / f"{name}-{version}-{tag}.whl", content | (files or {}))
        self.list(name)
        return wheel

    def page(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def list(self, name):
        links = [
            f'<a href="{path.name}#sha256={hashlib.sha256(path.read_bytes()).hexdigest()}">{path.name}</a>'
            for path in self.page(name).glob(f"{name}-*")
        ]
        (self.page(name) / "index.html").write_text("\n".join(links))
