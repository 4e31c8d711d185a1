"""Makes submissions, stores them, and runs the result."""

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from referee.api import Isolation, RefusalError
from referee.base.limits import Limits
from referee.bots.policy import BuildError
from referee.bots.record import stored_files
from referee.bots.store import Store
from referee.sandbox.sandbox import Sandbox

MANIFEST = 'name = "tiny"\nrun = ["python3", "bot.py"]\n'
TINY = {"bot.toml": MANIFEST, "bot.py": "print('hello')\n"}

# A real binary that needs only the C library. It prints its arguments.
ECHO = Path(shutil.which("echo", path="/usr/bin:/bin")).read_bytes()


class Link(str):
    """Stands for a symbolic link among a submission's files."""


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def folder_of(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        else:
            path.write_bytes(as_bytes(content))
    return folder


def file_of(path, content):
    return folder_of(path.parent, {path.name: content}) / path.name


def zip_of(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o120777 if isinstance(content, Link) else 0o100644) << 16
            archive.writestr(member, as_bytes(content), method)
    return path


def tar_of(path, files, mode="w:gz"):
    """A TarInfo in place of content is added as it is."""
    with tarfile.open(path, mode) as archive:
        for name, content in files.items():
            member = content if isinstance(content, tarfile.TarInfo) else tarfile.TarInfo()
            member.name = name
            if isinstance(content, Link):
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
            if member.isreg():
                member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)) if member.isreg() else None)
    return path


def stored_names(bot):
    return [name for name, _ in stored_files(bot.folder)]


def refusal(store, submission, policy=None, builder=None):
    """The cause for which the store refuses a submission. It must keep nothing of it."""
    before = set(store.root.glob("*"))
    with pytest.raises(RefusalError) as raised:
        store.add(submission, policy, builder)
    assert set(store.root.glob("*")) - {store.root / "cache"} <= before
    message = str(raised.value)
    assert message.replace("\n", "").replace("\t", "").isprintable()
    assert isinstance(raised.value, BuildError) or message.isprintable()
    assert message.startswith(f"{submission}: ")
    return message.removeprefix(f"{submission}: ")


def run(sandbox, program):
    """Let a program run to its end. Returns the ending and the output."""
    with sandbox.start(program, Limits()) as tree:
        return tree.ending(wait=120), tree.take_output()


def printed(sandbox, store, bot):
    ending, output = run(sandbox, store.program(bot.digest))
    assert ending.exit_status == 0, output.decode()
    return output.decode().strip()


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "league" / "bots")


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(Isolation()) as sandbox:
        yield sandbox
