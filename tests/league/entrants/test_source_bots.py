"""Source through each command that takes a bot."""

import json

import pytest

from referee.api import League
from referee.bots.record import source_digest_of
from referee.bots.store import Store
from referee.league.entrants.entries import find_entry
from referee.league.entrants.tokens import invite
from referee.records.documents import Receipt, read_record
from tests.bots.submitting import file_of, folder_of
from tests.command import CHECKOUT, referee, referee_json
from tests.league.staging import assert_verifies, replays_in
from tests.web.serving import served

RELEASED = CHECKOUT / "tests/release/format-2/built"
C = r"""#include <stdio.h>
int main(void) {
  char move[20];
  puts("durak ready");
  while (!fflush(stdout) && scanf("%*[^[][\"%19[^\"]%*[^\n]", move) == 1) puts(move);
}"""
JAVA = r"""public class Bot { public static void main(String[] arguments) {
  System.out.println("durak ready");
  for (var input = new java.util.Scanner(System.in); input.hasNextLine(); )
    System.out.println(input.nextLine().split("\"")[3]);
} }"""
PERL = """#!/usr/bin/perl
$| = 1;
print "durak ready\\n";
while (<STDIN>) { /"legal_moves": ?\\["(.*?)"/; print "$1\\n" }
"""
# Its build never gives the same product twice.
SOURCE = {
    "bot.toml": 'name = "built"\nbuild = "sh build.sh"\nrun = "sh bot.sh"\n',
    "build.sh": 'cat source.txt > bot.sh\necho "# $HOME" >> bot.sh\n',
    "source.txt": 'echo durak ready\nwhile IFS=\\" read -r _ _ _ move _; do echo "$move"; done\n',
}


@pytest.fixture
def league(tmp_path):
    folder_of(tmp_path / "mine", SOURCE)
    return League.create(tmp_path / "league")


@pytest.mark.toolchains
def test_c_perl_and_java_files_play_a_night_with_the_samples(league, tmp_path):
    sources = {"bot.c": C, "camel.pl": PERL, "Duke.java": JAVA}
    files = [file_of(tmp_path / name, source) for name, source in sources.items()]
    referee_json("submit", *files, "random", "greedy", "counter", "bare", cwd=tmp_path)
    referee_json("night", "--set", "points=1", cwd=tmp_path)
    assert referee_json("verify", league.folder)["ok"]
    replays = replays_in(league.night_folder())
    assert len({frozenset(replay.header.names) for replay in replays}) == 21
    for replay in replays:
        assert replay.result.reason == "played-out"
        built = {bot.name for bot in replay.header.bots if bot.source_digest}
        assert built == {"bot", "Duke"} & set(replay.header.names)
        assert replay.header.format == (2 if built else 1)


def test_receipts_and_replays_name_the_source_and_the_same_source_is_unchanged(league, tmp_path):
    first, _ = referee_json("submit", "mine", "random", cwd=tmp_path)["submissions"]
    entrant = read_record(tmp_path / first["receipt"], Receipt).record.bot
    assert (entrant.digest, entrant.source_digest) == (first["digest"], source_digest_of(tmp_path / "mine"))
    (again,) = referee_json("submit", "mine", cwd=tmp_path)["submissions"]
    assert (again["outcome"], again["digest"]) == ("unchanged", first["digest"])

    league.database_file.unlink()
    referee_json("rebuild", cwd=tmp_path)
    assert find_entry(league, "built").entrant == entrant
    referee_json("night", "--set", "points=1", cwd=tmp_path)
    assert_verifies(league.folder)
    assert entrant in replays_in(league.night_folder())[0].header.bots

    game = min(league.night_folder().glob("*/game-1.jsonl"))
    (rerun,) = referee_json("rerun", game, "--bot", "mine", cwd=tmp_path)["reruns"]
    assert (rerun["bot"], rerun["same_version"], rerun["first_difference"]) == ("built", True, None)


def test_a_match_builds_its_bots(league, tmp_path):
    digests = referee_json("match", "mine", "mine", "--games", 2, cwd=tmp_path)["digests"]
    assert digests[0] == digests[1]


@pytest.mark.parametrize("words", [("submit",), ("check",), ("match", "random"), ("play",)])
def test_each_command_builds_within_the_leagues_limits(league, tmp_path, words):
    (league.folder / "league.toml").write_text('[build]\ntime = "50ms"\n')
    file_of(tmp_path / "mine/build.sh", "sleep 60")
    done = referee(*words, "mine", cwd=tmp_path)
    assert done.returncode == 1
    assert "took more than 50 ms, the league's [build] time" in done.stdout + done.stderr


def test_an_upload_is_built_by_the_league_and_its_errors_come_back(league, tmp_path):
    with served(league) as server:
        to = ("--to", server.url, "--token", invite(league, "ada"))
        (entered,) = referee_json("submit", "mine", *to, cwd=tmp_path)["submissions"]
        assert league.store.source_folder(entered["digest"]).name == "source"
        file_of(tmp_path / "mine/build.sh", 'echo "$PWD/bot.c:1: oops"; exit 1')
        done = referee("check", "mine", *to, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.endswith('Error: mine: It does not build: "sh build.sh" failed.\nbot.c:1: oops\n')


def test_a_built_bot_as_it_was_released_is_whole():
    store, receipt = Store(RELEASED / "bots"), read_record(RELEASED / "receipt.json", Receipt).record
    assert store.is_intact(receipt.bot.digest)
    assert store.get(receipt.bot.digest).entrant == receipt.bot
    assert source_digest_of(store.source_folder(receipt.bot.digest)) == receipt.bot.source_digest
    assert json.loads((RELEASED / "bots" / receipt.bot.digest / "bot.json").read_text())["format"] == 2
