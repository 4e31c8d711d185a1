"""What the referee changes in an organiser's `league.toml`, and all that it leaves."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from referee import api
from referee.api import InputError, League
from tests.command import referee

OLD = 'notice = "1min"            # from an announcement to its night, unless a time is given'
ADDRESS = "https://me:hunter2@x.example/feed@Local/simple"
TEXT = (
    f"# Zoë's league\n[deals]\n{OLD} \n[Dependencies]\nIndexes = ['https://y.example','{ADDRESS}']  # ours\n"
)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "league.toml").write_text(TEXT)
    return tmp_path / "league.toml"


def logins_of(league):
    return (league / "private/index-logins").read_text()


@pytest.mark.parametrize(
    ("mark", "encoding", "ending"),
    [
        ("", "utf-8", "\n"),
        ("\ufeff", "utf-8", "\r\n"),
        ("\ufeff", "utf-16-le", "\r\n"),
        ("\ufeff", "utf-16-be", "\r"),
    ],
)
def test_only_the_login_and_the_old_default_change(file, tmp_path, mark, encoding, ending):
    fresh = (League.create(tmp_path / "new").folder / "league.toml").read_text().splitlines()
    expected = TEXT.replace("me:hunter2@", "").replace(OLD, next(line for line in fresh if "notice" in line))
    file.write_bytes((mark + TEXT.replace("\n", ending)).encode(encoding))
    file.chmod(0o640)
    assert League(tmp_path).settings().notice == timedelta(hours=1)
    assert file.read_bytes() == (mark + expected.replace("\n", ending)).encode(encoding)
    assert logins_of(tmp_path) == f"{ADDRESS}\n"
    modes = [
        path.stat().st_mode & 0o777
        for path in (file, tmp_path / "private", tmp_path / "private/index-logins")
    ]
    assert modes == [0o640, 0o700, 0o600]


def test_a_minute_that_the_organiser_chose_stands(tmp_path):
    file = League.create(tmp_path).folder / "league.toml"
    for text in (
        file.read_text().replace('"1h"  ', '"1min"'),
        '[deals]\nnotice = "1min"',
        f"[deals]\n{OLD}!",
    ):
        file.write_text(text)
        assert (League(tmp_path).settings().notice, file.read_text()) == (timedelta(minutes=1), text)


def test_a_new_password_replaces_only_that_of_its_own_index(file, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/index-logins").write_text(
        f"{ADDRESS.replace('2', '1')}/\n# old\nhttps://a:b@x.example"
    )
    file.write_text('[dependencies]\nindexes = "' + ADDRESS.replace("2", '\\"') + '"')
    League(tmp_path)
    assert "hunter" not in file.read_text()
    assert logins_of(tmp_path) == f"# old\nhttps://a:b@x.example\n{ADDRESS.replace('2', '%22')}\n"


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_at_either_step_loses_no_login(file, tmp_path, renames):
    prelude = f"""
import itertools, os, sys
count = itertools.count()
def on_event(event, arguments):
    if event == "os.rename" and ".draft" in str(arguments) and next(count) == {renames}:
        os._exit(9)
sys.addaudithook(on_event)
"""
    assert referee("nights", "--league", tmp_path, prelude=prelude).returncode == 9
    assert file.read_text() == TEXT
    League(tmp_path)
    assert ("hunter2" in file.read_text(), logins_of(tmp_path)) == (False, f"{ADDRESS}\n")


def test_commands_that_open_it_at_once_agree(file, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        found = set(pool.map(lambda _: League(tmp_path).settings().dependencies.indexes, range(8)))
    assert found == {("https://y.example", ADDRESS.replace("me:hunter2@", ""))}
    assert logins_of(tmp_path) == f"{ADDRESS}\n"


@pytest.mark.parametrize("why", ["read-only", "another user's", "a link"])
def test_a_file_that_is_not_ours_to_change_stays_and_means_the_same(file, tmp_path, monkeypatch, why):
    league = tmp_path
    if why == "read-only":
        file.chmod(0o444)
    elif why == "a link":
        (league := tmp_path / "league").mkdir()
        (league / "league.toml").symlink_to(file)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: file.stat().st_uid + 1)
    settings = League(league).settings()
    assert (settings.notice, settings.dependencies.indexes[1]) == (timedelta(hours=1), ADDRESS)
    assert (file.read_text(), (league / "private").exists()) == (TEXT, False)
    assert "hunter2" not in repr(settings)


def test_a_backup_has_the_logins(file, tmp_path):
    (League.create(tmp_path / "league").folder / "league.toml").write_text(TEXT)
    api.backup(League(tmp_path / "league"), tmp_path / "backup.tgz")
    api.restore(tmp_path / "backup.tgz", tmp_path / "again")
    assert logins_of(tmp_path / "again") == f"{ADDRESS}\n"


@pytest.mark.parametrize(
    "line",
    [
        f"indexes = [{ADDRESS}]",
        f'indexes = ["{ADDRESS}"',
        'indexes = ["me:hunter2@x.example"]',
        f'[deals]\nbeacon = "{ADDRESS}"',
    ],
)
def test_no_mistake_shows_a_password(file, tmp_path, line):
    file.write_text(f"[dependencies]\n{line}")
    with pytest.raises(InputError, match=r"league\.toml") as raised:
        League(tmp_path).settings()
    assert "hunter2" not in str(raised.value)


def test_an_override_takes_an_index_but_no_login(tmp_path):
    league = League.create(tmp_path / "club")
    assert league.settings(["indexes=https://x.example/feed@Local"]).dependencies.indexes
    done = referee("match", "greedy", "random", "--set", f"indexes=https://y.example {ADDRESS}", cwd=tmp_path)
    assert (done.returncode, "private/index-logins" in done.stderr, "hunter2" in done.stderr) == (
        2,
        True,
        False,
    )
