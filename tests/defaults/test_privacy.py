"""What is private stays so, though nobody asks: on the disk, on the wire and on a command line."""

import os
import pty
import select
import shutil
import socket
import stat
import subprocess
import termios

import pytest

from referee import api
from referee.api import list_entries
from tests.command import command_line, referee
from tests.league.staging import make_league
from tests.organiser import invite
from tests.processes import wait_until
from tests.release.surface import STORED_LEAGUE
from tests.web.leagues import printing_bot
from tests.web.serving import served

# The loopback, in a spelling that the referee takes for another machine.
ELSEWHERE = "127.1"


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def run(*arguments, cwd, **streams):
    subprocess.run(command_line(*arguments), cwd=cwd, check=True, **streams)


def open_to_others(folder):
    """The files that another user can reach and read."""
    found = set()
    for path in folder.iterdir():
        mode = path.lstat().st_mode
        if stat.S_ISDIR(mode) and mode & 0o011:
            found |= {f"{path.name}/{name}" for name in open_to_others(path)}
        elif stat.S_ISREG(mode) and mode & 0o044:
            found.add(path.name)
    return found


def test_other_users_can_read_only_the_settings_after_each_command(tmp_path):
    commands = (
        ["init"],
        ["submit", "greedy", "random", "--no-check"],
        ["night", "--set", "points=1"],
        ["backup", "backup"],
        ["restore", "backup", "restored"],
    )
    for command in commands:
        run(*command, cwd=tmp_path)
        assert open_to_others(tmp_path) <= {"league/league.toml", "restored/league.toml"}, command
    run("site", "public", cwd=tmp_path)
    published = {str(path.relative_to(tmp_path)) for path in tmp_path.glob("public/**/*") if path.is_file()}
    assert open_to_others(tmp_path) >= published > {"public/index.html"}


def test_a_league_of_an_earlier_release_is_closed_to_others_when_it_is_opened(tmp_path):
    folder = shutil.copytree(STORED_LEAGUE, tmp_path / "league", copy_function=shutil.copyfile)
    for path in folder.glob("*/"):
        path.chmod(0o755)
    assert {"league.db", "private/signing-key.pem"} < open_to_others(folder)
    assert referee("standings", cwd=tmp_path).returncode == 0
    assert open_to_others(folder) == {"league.toml"}


def test_what_a_link_in_the_league_leads_to_keeps_its_mode(tmp_path):
    league = api.League.create(tmp_path / "league")
    (tmp_path / "shared").mkdir(0o755)
    league.set_aside_folder.symlink_to(tmp_path / "shared")
    api.League(league.folder)
    assert stat.S_IMODE((tmp_path / "shared").stat().st_mode) == 0o755


@pytest.mark.parametrize(
    ("command", "is_private"),
    [("invite ann", True), ("invite --organiser --json", True), ("disputes", True), ("nights --json", False)],
)
def test_a_file_that_the_shell_makes_for_a_secret_is_closed_to_others(tmp_path, command, is_private):
    api.League.create(tmp_path / "league")
    with (tmp_path / "printed").open("w") as file:
        run(*command.split(), cwd=tmp_path, stdout=file)
    assert (tmp_path / "printed").read_text()
    assert ("printed" not in open_to_others(tmp_path)) == is_private


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with served(make_league(tmp_path_factory.mktemp("league"))) as server:
        yield server


@pytest.mark.parametrize("command", ["submit", "check"])
def test_a_token_goes_to_another_machine_without_tls_only_if_that_is_asked_for(server, tmp_path, command):
    words = (command, printing_bot(tmp_path), "--to", f"http://{ELSEWHERE}:{server.port}")
    token = invite(server.league, command)
    options = {"cwd": tmp_path, "env": {"REFEREE_TOKEN": token, "no_proxy": "*"}}
    refused = referee(*words, **options)
    assert (refused.returncode, "is not encrypted" in refused.stderr) == (2, True)
    assert server.ask("api/v1/me", token).json["uploads"] == []
    assert referee(*words, "--unencrypted", **options).returncode == 0


@pytest.mark.parametrize("command", ["night", "match greedy random", "serve --port 0", "announce"])
def test_no_command_reaches_a_cluster_on_another_machine_without_tls(tmp_path, command):
    make_league(tmp_path / "league", "greedy", "random")
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        scheduler = f"tcp://{ELSEWHERE}:{decoy.getsockname()[1]}"
        done = referee(*command.split(), "--scheduler", scheduler, cwd=tmp_path)
        assert select.select([decoy], [], [], 0)[0] == []
    assert (done.returncode, "use tls://, or add --unencrypted" in done.stderr) == (2, True)


@pytest.mark.parametrize("address", ["tcp://head:8786", "head:8786", "ws://head", "tcp://[2001:db8::1]:8786"])
def test_an_unencrypted_scheduler_must_be_asked_for_by_name(address):
    with pytest.raises(api.InputError, match="not encrypted"):
        api.Venue(scheduler=address)
    assert api.Venue(scheduler=address, unencrypted=True).scheduler == address


@pytest.mark.parametrize("address", ["tls://head:8786", "tcp://127.0.0.1:1", "localhost:1", "tcp://[::1]:1"])
def test_tls_and_the_loopback_need_no_flag(address):
    assert api.Venue(scheduler=address).scheduler == address


def test_a_terminal_is_asked_for_the_token_and_does_not_show_it(server, tmp_path):
    token = invite(server.league, "typed")
    ours, theirs = pty.openpty()
    words = command_line("submit", printing_bot(tmp_path), "--to", server.url)
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(words, cwd=tmp_path, start_new_session=True, **streams) as process:
        wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO)
        os.write(ours, f"{token}\n".encode())
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, "Your token" in shown, token in shown) == (0, True, False)
    assert "typed" in [entry.entrant.name for entry in list_entries(server.league)]
