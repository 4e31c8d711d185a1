"""replay, verify, rerun and export, as the real commands."""

import json
import re
import shlex
import shutil
import zipfile

import pytest
from google.protobuf import json_format

from referee.api import play_night, read_replay
from referee.protocol import bot_pb2 as pb
from referee.protocol.lines import request_line
from referee.protocol.messages import decode_request
from referee.table.game import requests_in
from tests.command import CHECKOUT, referee, referee_json
from tests.faults.staging import write_unruly_bot
from tests.league.staging import make_league
from tests.records.staging import enter, league_of, play

GAMES = CHECKOUT / "tests/records/samples/games"
ILLEGAL = GAMES / "illegal-move.jsonl"
SERIES = "round-robin-1-1"


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    """After one real game, in which `quitter` exits at its second turn."""
    folder = tmp_path_factory.mktemp("disputes")
    quitter = write_unruly_bot(folder / "quitter", "play-2 exit_with 3", name="quitter")
    league = make_league(folder / "league", "greedy", quitter, points=1)
    play_night(league)
    return league


@pytest.fixture(scope="module")
def game(league):
    return league.night_folder() / SERIES / "game-1.jsonl"


def test_an_entrant_verifies_an_export_on_a_machine_without_the_league(league, tmp_path):
    receipt = shutil.copy(min(league.receipts.folder.iterdir()), tmp_path)
    wrote, advice = referee(
        "export", "--bot", "quitter", "--league", league.folder, cwd=tmp_path
    ).stdout.splitlines()
    night, key = league.night_folder().name, league.vault.fingerprint()
    assert wrote == f"Wrote {night}-for-quitter.zip: night {night}, with 1 replay and 1 log of quitter."
    done = referee(*advice.partition(": referee ")[2].split(), "--receipt", receipt, cwd=tmp_path)
    about, *rest = done.stdout.splitlines()
    assert about.startswith(f"Night {night}: finished; all of its 1 series; committed deals; last record ")
    assert (done.returncode, rest[0], rest[-1]) == (
        0,
        f"Signed by {key}.",
        "Verified 1 replay, 1 night's record, 1 receipt.",
    )
    proved, on_trust = done.stdout.split("Taken on trust:")
    assert "fixed when your receipt was written" in proved
    assert "did not steer the deals" in on_trust


def test_an_export_of_a_series_is_loudly_partial(game, tmp_path):
    export = referee_json("export", game.parent, "--out", tmp_path / "one.zip")
    assert (export["series"], export["logs"], zipfile.is_zipfile(export["path"])) == (SERIES, 0, True)
    said = referee("verify", export["path"]).stdout
    assert f"PARTIAL: only {SERIES}" in said
    assert said.endswith("but NOT a whole night.\n")


def test_verify_gives_a_line_for_each_finding_and_status_1(tmp_path):
    (tmp_path / "cut.jsonl").write_bytes(ILLEGAL.read_bytes()[:1500])
    (tmp_path / "edited.jsonl").write_bytes(ILLEGAL.read_bytes().replace(b'"winner":0', b'"winner":1'))
    done = referee("verify", ".", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "cut.jsonl:3: cut-off: it ends before its seal is complete.",
        "edited.jsonl:6: edited: the content is not what was sealed, and "
        "the game is given to seat 1, but seat 0 has won.",
        "FAILED: 2 findings, after checking 2 replays.",
    ]
    report = referee_json("verify", "cut.jsonl", cwd=tmp_path, status=1)
    finding = {
        "path": "cut.jsonl",
        "kind": "cut-off",
        "line": 3,
        "sentence": "it ends before its seal is complete",
    }
    assert (report["ok"], report["findings"]) == (False, [finding])


def test_verify_says_who_signed_and_what_it_could_not_check():
    said = referee("verify", ILLEGAL, GAMES / "draw.jsonl").stdout
    for words in (
        "Signed by 5620-3302-",
        "Pin the league's key",
        "1 replay unsigned",
        "A replay alone shows",
    ):
        assert words in said


def test_replay_prints_the_request_that_was_forfeited():
    message = json_format.Parse(referee("replay", ILLEGAL, "--request").stdout, pb.PlayRequest())
    seat, request = requests_in(read_replay(ILLEGAL))[4]
    assert decode_request(message.SerializeToString()) == request
    earlier = referee_json("replay", ILLEGAL, "--request", "--move", 2)
    assert (earlier["move"], earlier["seat"], earlier["request"]["moveNumber"]) == (2, 1 - seat, 2)


def test_replay_prints_the_request_as_a_lines_bot_reads_it():
    _, request = requests_in(read_replay(ILLEGAL))[4]
    assert (
        referee("replay", ILLEGAL, "--request", "--protocol", "lines").stdout
        == request_line(request).decode()
    )


def test_replay_shows_one_position_or_one_seat():
    assert "bluffer  holds 7C TH JH QS\n" in referee("replay", ILLEGAL, "--move", 5).stdout
    assert "bluffer  holds 4 cards\n" in referee("replay", ILLEGAL, "--move", 5, "--seat", "GREEDY").stdout
    assert referee_json("replay", ILLEGAL, "--move", 5)["position"]["hands"][1] == ["7C", "TH", "JH", "QS"]
    seen = referee_json("replay", ILLEGAL, "--seat", 0)
    assert len(seen["views"]) == 5
    assert "QS" not in json.dumps(seen)


def test_replay_writes_the_viewer_and_links_to_the_move(tmp_path):
    done = referee_json("replay", ILLEGAL, "--html", "game.html", "--move", 5, "--seat", 1, cwd=tmp_path)
    assert done["link"] == f"{(tmp_path / 'game.html').as_uri()}#move=5&seat=1"
    assert "bluffer" in (tmp_path / "game.html").read_text(encoding="utf-8")


def test_a_viewer_replaces_an_earlier_viewer_and_nothing_else(tmp_path):
    shutil.copy(ILLEGAL, tmp_path / "replay")
    (tmp_path / "key.pem").write_text("the only copy")
    (tmp_path / "index.html").write_text('<meta name="generator" content="durak-referee 1">')
    (tmp_path / "link.html").symlink_to("key.pem")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        done = referee("replay", "replay", "--html", path.name, cwd=tmp_path)
        assert (done.returncode, ". Name " in done.stderr) == (2, True), done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert content_of_viewer(tmp_path, ILLEGAL)[1] != content_of_viewer(tmp_path, GAMES / "draw.jsonl")[1]


def content_of_viewer(folder, *arguments):
    link = referee_json("replay", *arguments, "--html", folder / "game.html")["link"]
    html = (folder / "game.html").read_text(encoding="utf-8")
    return link, html, json.loads(html.partition('id="storyboard">')[2].partition("</script>")[0])


def test_the_viewer_opens_at_the_terminals_position_and_holds_only_the_seats_cards(tmp_path):
    link, _, content = content_of_viewer(tmp_path, ILLEGAL, "--move", 3, "--seat", "greedy")
    (view,) = referee_json("replay", ILLEGAL, "--move", 3, "--seat", "greedy")["views"]
    hands, _, attacks, defences, *_ = content["game"]["steps"][content["step"]]["position"]
    assert link.endswith(f"#move={content['step']}&seat=0")
    assert (attacks, defences) == ("".join(view["attacks"]), "".join(view["defences"]))
    assert hands[1] == "??" * view["opponent_hand_size"]
    assert [card for card in ("7C", "TH", "JH", "QS", "tries to") if card in json.dumps(content)] == []


def test_a_viewer_of_an_edited_replay_says_so_before_all_else(tmp_path):
    (path := tmp_path / "game.jsonl").write_bytes(ILLEGAL.read_bytes().replace(b"greedy", b"greeby"))
    firsts = [
        content_of_viewer(tmp_path, file)[1].split("<body>\n")[1].splitlines()[0] for file in (path, ILLEGAL)
    ]
    assert ["it proves nothing" in first for first in firsts] == [True, False]
    assert ("game.jsonl" in firsts[0], tmp_path.name in firsts[0]) == (True, False)


def test_replay_warns_of_a_broken_seal_and_refuses_a_wrong_game(tmp_path):
    path = tmp_path / "game.jsonl"
    path.write_bytes(ILLEGAL.read_bytes().replace(b"greedy", b"greeby"))
    done = referee("replay", path)
    assert (done.returncode, "greeby wins the game" in done.stdout) == (0, True)
    assert "edited: the content is not what was sealed. So it proves nothing." in done.stderr
    path.write_bytes(ILLEGAL.read_bytes().replace(b'"winner":0', b'"winner":1'))
    done = referee("replay", path)
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["replay", ILLEGAL, "--move", 6], "This game has 4 moves, so there is no move 6."),
        (["replay", ILLEGAL, "--seat", 2], '--seat is 0 or "greedy", or 1 or "bluffer", and not "2".'),
        (["replay", ILLEGAL, "--html", ILLEGAL], "Name a file such as game.html"),
        (["replay", GAMES / "draw.jsonl", "--request"], "say which request to print with --move N"),
        (["replay", ILLEGAL, "--request", "--protocol", "line"], 'Did you mean "lines"?'),
        (["replay", GAMES], "it is a folder"),
        (["rerun", ILLEGAL], "Give your bot with --bot PATH"),
        (["rerun", ILLEGAL, "--bot", "random"], 'Say whose place this bot takes: --seat 0 for "greedy"'),
    ],
)
def test_a_wrong_call_gets_one_message(tmp_path, arguments, message):
    done = referee(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_the_organiser_reruns_the_stored_bot_that_forfeited_and_nothing_changes(league, game):
    def files():
        return {path: path.read_bytes() for path in league.nights_folder.rglob("*.*")}

    before = files()
    done = referee("rerun", game, "--league", league.folder)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("quitter, seat 1: the version that played.\n")
    assert "Nothing differs, and it ends in crash again." in done.stdout
    assert files() == before
    assert "does not hold the version" in referee("rerun", ILLEGAL, "--league", league.folder).stderr


def test_an_entrant_reruns_a_mended_bot_without_the_league(game, tmp_path):
    mended = write_unruly_bot(tmp_path / "mended", name="quitter")
    [rerun] = referee_json("rerun", game, "--bot", mended, cwd=tmp_path, status=1)["reruns"]
    difference = rerun["first_difference"]
    assert (rerun["bot"], rerun["same_version"]) == ("quitter", False)
    assert difference["number"] == len(read_replay(game).moves) + 1
    assert (difference["old"]["fault"], difference["new"]["fault"]) == ("crash", None)
    assert difference["new"]["charged_us"] > 0


def test_verify_and_replay_need_nothing_that_windows_lacks(tmp_path):
    absent = ["fcntl", "resource", "pwd", "termios", "grpc", "referee.sandbox", "referee.league"]
    prelude = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    for arguments in (
        ["verify", GAMES.parent],
        ["replay", ILLEGAL, "--request"],
        ["replay", ILLEGAL, "--seat", "greedy", "--html", tmp_path / "game.html"],
    ):
        done = referee(*arguments, prelude=prelude)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_commands_of_the_disputes_page_run_as_they_stand(tmp_path):
    league = league_of(tmp_path, ["greedy", "other"])
    play(league)
    shutil.copy(enter(league, "greedy", version=2), tmp_path / "receipt.json")
    play(league)
    for name in ("illegal-move.jsonl", "timeout.jsonl"):
        shutil.copy(GAMES / name, tmp_path)
    write_unruly_bot(tmp_path / "mybot")
    page = (CHECKOUT / "docs/guides/check-a-result.md").read_text(encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    assert len(lines) == 8
    for line in lines:
        _, command, *words = shlex.split(
            line.replace("$FINGERPRINT", league.vault.fingerprint()), comments=True
        )
        done = referee(command, *words, cwd=tmp_path)
        notes = [True] if command == "replay" else []
        assert ["does not show rulings" in said for said in done.stderr.splitlines()] == notes, done.stderr
        # This bot does not sleep, so its rerun differs.
        assert done.returncode == int(command == "rerun"), line
