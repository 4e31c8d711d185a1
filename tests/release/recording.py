"""Records what the product says about the stored leagues, to compare two versions of the code.

    python -m tests.release.recording OUT [PART...]

It writes one file for each output, and uses only the command line and HTTP. Two runs of the same code
on one machine give the same files, so `diff -r` shows what a change did, wording included.
"""

import argparse
import fnmatch
import hashlib
import io
import json
import re
import shlex
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path

from tests.preloaded import Preloaded
from tests.release import scenes
from tests.release.masking import Mask

_HEADERS = (
    "Content-Type",
    "Cache-Control",
    "Content-Security-Policy",
    "X-Content-Type-Options",
    "Referrer-Policy",
    "WWW-Authenticate",
    "Location",
    "Allow",
)
_COMMANDS = Preloaded()


class Recorder:
    """Does things in `folder`, and writes what came of each into `out`."""

    def __init__(self, folder, out):
        self.folder, self._out = folder, out
        self._mask, self._outputs = Mask(folder), {}

    def copy(self, sample, to="league"):
        self._mask.spare(sample)
        shutil.copytree(sample, self.folder / to, dirs_exist_ok=True)

    def begin_changes(self):
        """From here on bots run, so measurements and new secrets are masked too."""
        self._mask.hides_measurements = True

    def run(self, command, input=""):
        done = _COMMANDS.run(shlex.split(command), self.folder, input)
        printed = _laid_out(done.stdout)
        self.keep(command, f"status {done.returncode}\n--- stdout\n{printed}--- stderr\n{done.stderr}")
        return done

    def ask(self, server, request, who=None, token=None, body=None):
        answer = server.ask(request, token, body)
        headers = "".join(f"{name}: {answer.headers[name]}\n" for name in _HEADERS if name in answer.headers)
        self.keep(f"{request} as {who or 'anybody'}", f"{answer.status}\n{headers}\n{_readable(answer.body)}")
        return answer

    def keep_file(self, name):
        path = self.folder / name
        self.keep(f"file {name}", _readable(path.read_bytes()) if path.is_file() else "missing\n")

    def keep_folder(self, name):
        for path in sorted((self.folder / name).rglob("*")):
            if path.is_file():
                self.keep_file(path.relative_to(self.folder))

    def keep(self, title, text):
        # Numbered only when it comes again, so that one more output does not rename all that follow it.
        name = again = re.sub(r"[^\w.=-]+", "_", self._mask(title))[:110]
        count = 1
        while again in self._outputs:
            count += 1
            again = f"{name}~{count}"
        self._mask.spare_versions()
        self._outputs[again] = self._mask(f"{title}\n{text}")
        (self._out / f"{again}.txt").write_text(self._outputs[again])


def _laid_out(text):
    """JSON gets a line for each value, so that a difference is short."""
    try:
        return json.dumps(json.loads(text), indent=1, ensure_ascii=False) + "\n"
    except ValueError:
        return text


def _readable(data):
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return "".join(f"=== {name}\n{_member(name, archive.read(name))}" for name in archive.namelist())
    if data.startswith(b"PAR1"):
        from pyarrow import parquet  # it starts threads, and few parts need it

        table = parquet.read_table(io.BytesIO(data))
        return f"{table.schema}\n{table.num_rows} rows, {_digest(repr(table.to_pylist()).encode())}"
    if data.startswith(b"\x1f\x8b"):
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            return "".join(f"{name}\n" for name in sorted(archive.getnames()))
    if data.startswith(b'{"type":"game"'):
        return _digest(data)
    return _laid_out(data.decode(errors="backslashreplace"))


def _member(name, data):
    return _readable(data) if name.endswith(".txt") else _digest(data)


def _digest(data):
    return f"{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path, help="a folder; the parts that are recorded are replaced in it")
    parser.add_argument("parts", nargs="*", help="names or patterns, of:\n" + "\n".join(scenes.parts()))
    parser.add_argument("--term", type=Path, default=scenes.TERM, help="a stand-in for format-2/term")
    arguments = parser.parse_args()
    parts, patterns = scenes.parts(arguments.term.resolve()), arguments.parts or ["*"]
    if unknown := [pattern for pattern in patterns if not fnmatch.filter(parts, pattern)]:
        parser.error(f"no part is called {unknown[0]}")
    for name, scene in parts.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            out = arguments.out / name
            out.mkdir(parents=True, exist_ok=True)
            for earlier in out.glob("*.txt"):
                earlier.unlink()
            with tempfile.TemporaryDirectory() as folder:
                scene(Recorder(Path(folder).resolve(), out))
            print(name, len(list(out.iterdir())), flush=True)


if __name__ == "__main__":
    main()
