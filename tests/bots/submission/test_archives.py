import gzip
import os
import random
import tarfile
import zipfile

import pytest

from referee.api import RefusalError
from referee.base.limits import MIB
from referee.bots.submission.unpacking import TooLargeError, TreeWriter, unpack_archive
from tests.bots.submitting import (
    ECHO,
    TINY,
    Link,
    file_of,
    folder_of,
    printed,
    refusal,
    stored_names,
    tar_of,
    zip_of,
)

FILES = {**TINY, "данные/é.txt": "1", "lib/tool": "#!/bin/sh\n", "bin/tool": Link("../lib/tool")}
IGNORED = {
    ".git/HEAD": "ref",
    "__pycache__/bot.pyc": "x",
    "lib/.DS_Store": "x",
    "._bot.py": "x",
    "Thumbs.db": "x",
    ".venv/bin/python": Link("/usr/bin/python3"),
    "env/pyvenv.cfg": "home = /usr/bin",
    "env/bin/python": Link("/usr/bin/python3"),
}
both_formats = pytest.mark.parametrize("pack", [zip_of, tar_of])


def renamed(files, rename):
    return {rename(name): content for name, content in files.items()}


def special(kind, target=""):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, target
    return member


def zip_from_macos(path):
    """Its names are decomposed UTF-8, with no flag that says so."""
    name = "данные/e\u0301.txt".encode()
    files = renamed(FILES, lambda old: "mine/" + ("#" * len(name) if "é" in old else old))
    zip_of(path, files | {"__MACOSX/mine/._bot.py": "x", "mine/": ""})
    return file_of(path, path.read_bytes().replace(b"#" * len(name), name))


@pytest.mark.parametrize(
    "make",
    [
        lambda path: folder_of(path, FILES | IGNORED),
        lambda path: folder_of(path, FILES) / "bot.toml",
        lambda path: zip_of(path, FILES | IGNORED),
        lambda path: zip_of(path, FILES, zipfile.ZIP_STORED),
        lambda path: zip_of(path, renamed(FILES, lambda name: "mine\\" + name.replace("/", "\\"))),
        lambda path: zip_of(path, renamed(FILES, lambda name: f"a/b/{name}") | {"a/comment.html": ""}),
        zip_from_macos,
        lambda path: tar_of(path, renamed(FILES | IGNORED, lambda name: f"./{name}")),
        lambda path: tar_of(path, FILES | {"empty": special(tarfile.DIRTYPE)}, "w"),
        lambda path: tar_of(path, FILES, "w:bz2"),
        lambda path: tar_of(path, FILES, "w:xz"),
    ],
)
def test_the_same_content_has_the_same_digest_however_it_comes(store, tmp_path, make):
    plain = store.add(folder_of(tmp_path / "plain", FILES))
    assert store.add(make(tmp_path / "sent")).digest == plain.digest
    assert stored_names(plain) == ["bin/tool", "bot.py", "bot.toml", "lib/tool", "данные/é.txt"]


def test_a_binary_that_lost_its_mode_in_a_zip_runs(store, sandbox, tmp_path):
    bot = store.add(zip_of(tmp_path / "Anna K.zip", {"bot.toml": 'run = "./echo hi"', "echo": ECHO}))
    assert (bot.name, printed(sandbox, store, bot)) == ("Anna K", "hi")


@both_formats
def test_an_archive_of_one_file_is_that_file(store, tmp_path, pack):
    bot = store.add(pack(tmp_path / "sent", {"out/sharp": ECHO}))
    assert bot == store.add(file_of(tmp_path / "sharp", ECHO))


def test_an_archive_names_a_file_whose_own_name_says_nothing(store, tmp_path):
    with zipfile.ZipFile(tmp_path / "dave v2.zip", "w") as archive:
        archive.writestr("bot.py", "print()")
    assert store.add(tmp_path / "dave v2.zip").name == "dave v2"


def test_a_hard_link_becomes_a_copy(store, tmp_path):
    bot = store.add(tar_of(tmp_path / "sent", TINY | {"twin.py": special(tarfile.LNKTYPE, "./bot.py")}))
    assert (bot.folder / "twin.py").read_text() == TINY["bot.py"]


@both_formats
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../../../decoy": "changed"}, "outside"),
        ({"..\\..\\..\\decoy": "changed"}, "outside"),
        ({"{here}/decoy": "changed"}, "outside"),
        ({"C:\\decoy": "changed"}, "outside"),
        ({"data": Link("{here}/decoy")}, "outside"),
        ({"data": Link("../../../decoy")}, "outside"),
        ({"a/b/top": Link("../.."), "data": Link("a/b/top/..")}, "outside"),
        ({"door": Link("{here}"), "door/decoy": "changed"}, "twice"),
        ({"door/decoy": "changed", "door": Link("{here}")}, "twice"),
        ({"door": Link("{here}/decoy"), "./door": "changed"}, "twice"),
        ({"d/" * 50 + "file": ""}, "nested too deeply"),
        ({"n" * 300: ""}, "too long"),
    ],
)
def test_an_archive_cannot_write_or_link_outside_its_folder(store, tmp_path, pack, files, cause):
    decoy = file_of(tmp_path / "decoy", "as it was")
    aimed = {
        name.format(here=tmp_path): type(content)(content.format(here=tmp_path))
        for name, content in files.items()
    }
    assert cause in refusal(store, pack(tmp_path / "sent", TINY | aimed))
    assert decoy.read_text() == "as it was"


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        (special(tarfile.FIFOTYPE), "a device or a pipe"),
        (special(tarfile.LNKTYPE, "../../../decoy"), "outside"),
        (special(tarfile.LNKTYPE, "absent"), "which is missing"),
    ],
)
def test_a_tar_holds_only_files_folders_and_their_links(store, tmp_path, member, cause):
    assert cause in refusal(store, tar_of(tmp_path / "sent", TINY | {"odd": member}))


@both_formats
@pytest.mark.parametrize("files", [{"big": bytes(2 * MIB)}, {f"{number}": "" for number in range(11)}])
def test_unpacking_stops_at_the_limits(tmp_path, pack, files):
    archive = pack(tmp_path / "sent", files)
    unpack_archive(archive, TreeWriter(tmp_path / "roomy", max_size=3 * MIB, max_files=11))
    with pytest.raises(TooLargeError):
        unpack_archive(archive, TreeWriter(tmp_path / "tight", max_size=MIB, max_files=10))
    assert sum(path.stat().st_size for path in (tmp_path / "tight").iterdir()) <= MIB


def test_what_is_ignored_in_a_tar_counts_towards_the_limit_since_it_must_be_read(tmp_path):
    with pytest.raises(TooLargeError):
        unpack_archive(
            tar_of(tmp_path / "sent", {".git/x": bytes(2 * MIB)}), TreeWriter(tmp_path / "out", MIB)
        )


def test_a_huge_tar_header_is_not_read(store, tmp_path):
    member = special(tarfile.DIRTYPE)
    member.pax_headers = {"comment": "x" * MIB}
    assert "far larger" in refusal(store, tar_of(tmp_path / "sent", TINY | {"odd": member}))


def test_a_tar_may_have_a_global_header_as_gits_has_but_not_a_heap_of_them(store, tmp_path):
    body = tar_of(tmp_path / "plain", TINY, "w").read_bytes()
    few, many = (
        tarfile.TarInfo.create_pax_global_header({f"key{index}": "x" for index in range(count)})
        for count in (1, 100)
    )
    assert store.add(file_of(tmp_path / "few", few + body)).name == "tiny"
    assert "far larger" in refusal(store, file_of(tmp_path / "many", many + body))


def test_the_report_of_what_was_mended_fits_a_screen(store, tmp_path):
    broken = {f"link{number}": Link("nothing") for number in range(25)}
    mended = store.add(zip_of(tmp_path / "sent", TINY | broken)).mended
    assert (len(mended), mended[-1]) == (21, "And 5 more files.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"7z\xbc\xaf\x27\x1c", "7z archive"),
        (b"Rar!\x1a\x07", "RAR archive"),
        (gzip.compress(b"print()\n" * 200, mtime=0), "neither a zip nor a tar"),
        (b"PK\x05\x06" + bytes(18), "holds no bot"),
    ],
)
def test_what_only_looks_like_a_bots_archive_is_named(store, tmp_path, content, cause):
    assert cause in refusal(store, file_of(tmp_path / "bot.zip", content))


def test_a_password_is_named(store, tmp_path):
    data = bytearray(zip_of(tmp_path / "plain.zip", TINY).read_bytes())
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert "password" in refusal(store, file_of(tmp_path / "locked.zip", bytes(data)))


@pytest.mark.parametrize("pack", [zip_of, tar_of, lambda path, files: tar_of(path, files, "w")])
def test_an_archive_that_is_cut_short_is_refused(store, tmp_path, pack):
    data = pack(tmp_path / "whole", TINY | {"more": "x"}).read_bytes()
    for length in (min(len(data) // 2, 2048), min(len(data) - 4, 2100)):
        assert "cut short" in refusal(store, file_of(tmp_path / "cut", data[:length]))


@pytest.mark.parametrize("pack", [zip_of, tar_of, lambda path, files: tar_of(path, files, "w:xz")])
def test_random_damage_ends_in_a_refusal_or_nothing_worse(tmp_path, pack):
    data, chance = pack(tmp_path / "whole", FILES).read_bytes(), random.Random(1)
    refused = 0
    for attempt in range(rounds := int(os.environ.get("DAMAGE_ROUNDS", 100))):
        damaged = bytearray(data)
        damaged[chance.randrange(len(data))] = chance.randrange(256)
        try:
            writer = TreeWriter(tmp_path / str(attempt))
            unpack_archive(file_of(tmp_path / "damaged", bytes(damaged)), writer)
            writer.finish()
        except RefusalError:
            refused += 1
    assert refused > rounds // 4
