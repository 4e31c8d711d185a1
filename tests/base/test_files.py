import errno
import os

import pytest

from referee.api import InputError
from referee.base.files import read_bytes, read_text, write_atomically, writing_atomically


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_from_any_editor(tmp_path, encoding, ending):
    (tmp_path / "file").write_bytes(f"é{ending}b{ending}".encode(encoding))
    assert read_text(tmp_path / "file", 100) == "é\nb\n"


def test_another_encoding_is_named_with_its_line(tmp_path):
    (tmp_path / "file").write_bytes("a\né".encode("cp1252"))
    with pytest.raises(InputError, match="line 2: this is not UTF-8"):
        read_text(tmp_path / "file", 100)


def test_a_file_is_read_up_to_its_limit_and_refused_past_it(tmp_path):
    (tmp_path / "file").write_bytes(b"12345")
    assert read_bytes(tmp_path / "file", 5) == b"12345"
    with pytest.raises(InputError, match="larger than 4 B"):
        read_bytes(tmp_path / "file", 4)


def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a pipe or a device"):
        read_bytes(tmp_path / "pipe", 100)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "file", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("file", b"old")]


def test_two_writers_of_one_file_each_publish_only_their_own_whole_bytes(tmp_path):
    with writing_atomically(tmp_path / "file") as slow:
        slow.write(b"the first half, ")
        slow.flush()
        write_atomically(tmp_path / "file", b"quick")
        assert (tmp_path / "file").read_bytes() == b"quick"
        slow.write(b"and the second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"the first half, and the second"]


def test_a_file_may_have_the_longest_name_that_the_disk_allows(tmp_path):
    write_atomically(path := tmp_path / ("n" * 255), b"whole")
    assert path.read_bytes() == b"whole"


def test_a_disk_that_cannot_sync_a_folder_still_takes_a_file(tmp_path, monkeypatch):
    def only_files(descriptor):
        if os.path.isdir(descriptor):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", only_files)
    write_atomically(tmp_path / "file", b"whole")
    assert (tmp_path / "file").read_bytes() == b"whole"
