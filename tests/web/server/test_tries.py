"""Tries, through the real server and real bots."""

import json
import os
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from referee.api import League, read_replay, submit
from referee.bots.starters import sample_path
from referee.league.entrants.entries import list_entries
from referee.league.entrants.tries import Tries
from referee.league.entrants.uploads import Inbox
from referee.league.upkeep.backup import backup
from referee.league.upkeep.erase import erase
from referee.league.upkeep.rename import rename
from referee.league.upkeep.restore import restore
from tests.bots.dependencies.conftest import index  # noqa: F401
from tests.bots.dependencies.conftest import server as packages  # noqa: F401
from tests.bots.submitting import zip_of
from tests.bots.wasm.modules import write_bot
from tests.command import referee, referee_json
from tests.league.staging import make_league
from tests.organiser import invite, revoke
from tests.processes import command_of, descendants, is_alive, table_processes, wait_until
from tests.web.serving import files_with, served


def bot(each_move="pass", before="pass", note=""):
    return f"""import json, os, sys, time
{before}
print("durak ready", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    move, game = request["move_number"], request["series"]["game_number"]
    {each_move}
    print(request["legal_moves"][0] + {note!r}, flush=True)
"""


PLAIN = bot()
TALKER = bot(
    'os.write(1, b"out %d\\n" % move); os.write(2, b"err %d\\n" % move)', 'print("hello", file=sys.stderr)'
)
STALLS_IN_GAME_2 = bot("time.sleep(25 * (game == 2))")


def patched(**values):
    lines = (f"try_service.{name} = {value}" for name, value in values.items())
    return "; ".join(["from referee.league.entrants import try_service", *lines])


ALL_DEALS = patched(SECONDS_TO_BEGIN_DEALS=600)  # however busy the machine is


@pytest.fixture
def league(tmp_path):
    return make_league(tmp_path / "league")


def enter(league, name, text, **options):
    (path := league.folder.parent / f"{name}.py").write_text(text)
    assert submit(league, path, name=name, check=False, **options).problem is None


def send(server, token, text=PLAIN, **query):
    return server.upload(token, text, purpose="try", **query)


def tried(server, token, text=PLAIN, **query):
    return server.verdict(token, send(server, token, text, **query))


def watch(server, token, upload, number=1):
    return server.ask(f"api/v1/uploads/{upload['id']}/games/{number}", token).json


def replay_of(server, token, game):
    (path := server.league.folder.parent / "game.jsonl").write_bytes(
        server.ask(f"api/v1/{game['replay']}", token).body
    )
    return read_replay(path)


def allow(server, token, allowed):
    return server.ask("api/v1/tries/allow", token, method="POST", body=json.dumps({"allowed": allowed}))


def opponents(server, token):
    return [(each["name"], each["house"]) for each in server.ask("api/v1/tries", token).json["opponents"]]


def stalled(server, token):
    """A try that has played one game, and stands still in the second."""
    upload = send(server, token, STALLS_IN_GAME_2)
    wait_until(lambda: server.news(token, upload)["games"])
    return upload


def test_a_try_plays_fresh_deals_from_both_sides_and_counts_for_nothing(league):
    token = invite(league, "ada")
    with (league.folder / "league.toml").open("a") as settings:
        settings.write("[entries]\nclose = 2001-01-01T00:00:00Z\n")
    with served(league, prelude=ALL_DEALS) as server:
        assert server.upload(token, PLAIN).status == 403
        assert opponents(server, token) == [("random", True), ("greedy", True), ("counter", True)]
        first, second = tried(server, token), tried(server, token, opponent="GREEDY")
        assert [(each["outcome"], each["opponent"]) for each in (first, second)] == [
            ("played", "random"),
            ("played", "greedy"),
        ]
        other = replay_of(server, token, first["games"][0])
        replays = [replay_of(server, token, game) for game in second["games"]]
        assert [one.header.names for one in replays] == [("ada", "greedy"), ("greedy", "ada")] * 3
        decks = [one.header.deck for one in replays]
        assert (decks[::2], len({*decks, other.header.deck})) == (decks[1::2], 4)
        assert {one.header.conditions for one in replays} == {league.settings().conditions}
        assert all(one.header.host.sandbox for one in replays)
        for number, (game, one) in enumerate(zip(second["games"], replays, strict=True), 1):
            winner = None if one.result.winner is None else one.header.names[one.result.winner]
            result = {"ada": "won", "greedy": "lost", None: "draw"}[winner]
            page = f"game.html?try/{second['id']}/{number}"
            assert (game["winner"], game["result"], game["page"]) == (winner, result, page)
        assert referee("verify", league.folder.parent / "game.jsonl").returncode == 0
        assert server.ask("api/v1/tries", token).json["tries"] == [second, first]
        assert server.ask("api/v1/me", token).json["uploads"] == []
    assert (list_entries(league), league.store.digests(), Inbox(league).all()) == ([], [], [])


def test_a_try_that_is_out_of_time_still_plays_one_deal(league):
    token = invite(league, "ada")
    with served(league, prelude=patched(SECONDS_TO_BEGIN_DEALS=0)) as server:
        assert [game["number"] for game in tried(server, token)["games"]] == [1, 2]


def test_a_bot_never_sees_a_deal_twice_in_one_life(league):
    token = invite(league, "ada")
    with served(league, prelude=ALL_DEALS) as server:
        upload = tried(server, token, TALKER)
        starts = [watch(server, token, upload, number)["output"][0] for number in range(1, 7)]
    assert starts == ["hello\n", "hello\n", "", "hello\n", "", "hello\n"]


@pytest.mark.parametrize(
    ("rules", "own_seats"),
    [
        ("", [[0], [1]] * 3),
        ("players = 3", [[0], [1], [2]] * 2),
        ("players = 4\nteams = true", [[0, 2], [1, 3]] * 3),
        ("players = 5\ntransfer = true", [[0], [1], [2], [3], [4]]),
    ],
)
def test_output_stands_beside_the_move_for_which_it_was_printed(tmp_path, rules, own_seats):
    league = make_league(tmp_path / "league", settings=f"[rules]\n{rules}\n")
    token = invite(league, "ada")
    with served(league, prelude=ALL_DEALS) as server:
        upload = tried(server, token, TALKER)
        for game, seats in zip(upload["games"], own_seats, strict=True):
            shown = watch(server, token, upload, game["number"])
            assert [seat for seat, side in enumerate(shown["game"]["sides"]) if side == seats[0]] == seats
            assert [sorted(text.splitlines()) for text in shown["output"][1:]] == [
                [f"err {move}", f"out {move}"] if step["seat"] in seats else []
                for move, step in enumerate(shown["game"]["steps"][1:], 1)
            ]
            assert server.ask(f"api/v1/{game['log']}", token).body.decode() == "".join(shown["output"])


@pytest.mark.parametrize("protocol", ["lines", "grpc"])
def test_a_plain_print_under_the_sdk_is_tied_to_its_move(league, protocol):
    token = invite(league, "ada")
    text = f"""from referee.sdk import serve
def choose(request):
    print(request.move_number)
    return request.legal_moves[0]
serve(choose, protocol={protocol!r})
"""
    with served(league) as server:
        shown = watch(server, token, tried(server, token, text))
    steps = enumerate(shown["game"]["steps"])
    assert shown["output"] == [f"{move}\n" if step.get("seat") == 0 else "" for move, step in steps]


@pytest.mark.parametrize("players", [2, 3])
def test_last_words_go_with_the_forfeit_and_name_no_path_of_the_host(tmp_path, players):
    league = make_league(tmp_path / "league", settings=f"[rules]\nplayers = {players}\n")
    token = invite(league, "ada")
    with served(league) as server:
        upload = tried(server, token, bot("json.loads(os.path.abspath(__file__))"))
        shown = watch(server, token, upload)
    (step,) = [number for number, text in enumerate(shown["output"]) if text]
    assert shown["game"]["steps"][step]["marks"] == [{"kind": "forfeit", "words": "forfeit: crash"}]
    assert ('File "bot.py", line 7' in shown["output"][step], upload["games"][0]["result"]) == (True, "lost")
    assert not re.search(r'"/(?!usr/)', shown["output"][step]), shown["output"][step]


def test_a_games_output_is_cut_at_the_leagues_limit(tmp_path):
    league = make_league(tmp_path / "league", settings='[limits]\noutput = "4KiB"\n')
    token = invite(league, "ada")
    with served(league) as server:
        output = "".join(watch(server, token, tried(server, token, bot("print('x' * 999)")))["output"])
    assert output[4096:] == "\n[... cut here: only 4 KiB of a game's output is kept ...]\n"


@pytest.mark.parametrize(
    ("filename", "text", "words"),
    [
        ("bot.py", "print('x'", 'Hint: Line 1 of "bot.py" has a syntax error'),
        ("bot.c", "int main() { return nothing; }", "nothing"),
        ("bot.zip", "", "bot.zip: "),
    ],
)
def test_a_bot_that_cannot_start_is_refused_in_plain_words(league, filename, text, words):
    token = invite(league, "ada")
    with served(league) as server:
        upload = tried(server, token, text, filename=filename)
    assert (upload["outcome"], upload["games"], words in upload["problem"]) == ("refused", [], True), upload
    assert not re.search(f"{league.folder.parent}|passing", upload["problem"])


def test_a_team_that_cannot_start_is_told_why_once(tmp_path):
    league = make_league(tmp_path / "league", settings="[rules]\nteams = true\n")
    token = invite(league, "ada")
    with served(league) as server:
        assert tried(server, token, "import nothing")["problem"].count("ModuleNotFoundError") == 1


def test_a_classmates_entry_needs_their_consent_when_the_try_is_sent_and_when_it_is_played(league):
    for name in ("ada", "bob"):
        enter(league, name, PLAIN + f"# {name}")
    enter(league, "yardstick", PLAIN, house=True)
    ada, bob = invite(league, "ada"), invite(league, "bob")
    with served(league) as server:
        assert opponents(server, ada) == [("yardstick", True), ("ada", False)]
        assert [send(server, ada, opponent=name).status for name in ("bob", "greedy", "\0/..")] == [403] * 3
        assert replay_of(server, ada, tried(server, ada, opponent="ada")["games"][0]).header.names == (
            "ada",
            "ada (2)",
        )
        assert (allow(server, bob, "yes").status, allow(server, bob, True).json["allowed"]) == (400, True)
        assert server.ask("api/v1/tries", ada).json["allowed"] is False
        assert opponents(server, ada) == [("yardstick", True), ("ada", False), ("bob", False)]
        assert tried(server, ada, opponent="bob")["outcome"] == "played"
        with league.locks.night():
            upload = send(server, ada, opponent="bob")
            allow(server, bob, False)
        refused = server.verdict(ada, upload)
    assert (refused["outcome"], refused["games"]) == ("refused", [])
    assert refused["problem"].startswith('You cannot try a bot against "bob".')


@pytest.mark.parametrize(
    "text",
    [
        bot("print('DECOY')", note=" # DECOY"),
        bot("raise ValueError('DECOY')"),
        bot("print('attack DECOY', flush=True)"),
        bot(before="raise ValueError('DECOY')"),
    ],
    ids=["talks", "crashes", "babbles", "does not start"],
)
def test_the_sender_sees_their_own_words_and_none_of_the_opponents(league, text):
    enter(league, "yardstick", text, house=True)
    token = invite(league, "ada")

    def all_that_is_shown(upload):
        paths = [f"uploads/{upload['id']}/games/{game['number']}" for game in upload["games"]]
        pages = [
            server.ask(f"api/v1/{path}{end}", token) for path in paths for end in ("", "/replay", "/log")
        ]
        return json.dumps(upload) + "".join(page.body.decode() for page in pages)

    with served(league) as server:
        against = tried(server, token)
        assert (against["outcome"], "DECOY" in all_that_is_shown(against)) == ("played", False)
        enter(league, "yardstick", PLAIN)
        assert "DECOY" in all_that_is_shown(tried(server, token, text))


def test_a_fault_of_the_host_is_told_to_the_organiser_alone(league):
    enter(league, "yardstick", PLAIN, house=True)
    (stored,) = league.store.root.glob("*/files/*.py")
    stored.chmod(0o644)
    stored.write_text("# damaged")
    token = invite(league, "ada")
    with served(league) as server:
        upload = tried(server, token)
        wait_until(lambda: "The stored copy of yardstick" in server.log())
    assert (upload["outcome"], upload["problem"]) == (
        "unchecked",
        "The league's host has failed, and not the bot. Try again later.",
    )


def test_no_try_is_played_on_a_host_whose_sandbox_fails_its_trial(league):
    token = invite(league, "ada")
    with served(league, prelude=patched(_try_sandbox="divmod")) as server:  # which raises
        assert [(each := tried(server, token))["outcome"], each["games"]] == ["unchecked", []]


def test_a_try_is_its_senders_alone(league):
    ada, bob = invite(league, "ada"), invite(league, "bob")
    with served(league) as server:
        path = f"api/v1/uploads/{tried(server, ada)['id']}"
        for end in ("", "/games/1", "/games/1/replay", "/games/1/log"):
            assert [server.ask(path + end, token).status for token in (ada, bob, None)] == [200, 404, 401]
        assert [server.ask(f"{path}/games/{n}", ada).status for n in (0, 7, "x")] == [404, 404, 400]
        assert server.ask("api/v1/tries", bob).json["tries"] == []
        assert [server.ask("api/v1/tries").status, allow(server, None, True).status] == [401, 401]


def test_tries_wait_for_a_night_and_a_newer_one_takes_the_place_of_the_older(league):
    ada, bob, cat = (invite(league, name) for name in ("ada", "bob", "cat"))
    with served(league) as server:
        with league.locks.night():
            sent = [(token, send(server, token)) for token in (ada, bob, cat, ada)]
            revoke(league, "cat")
            del sent[2]
            news = [server.news(*each) for each in sent]
        assert [(each["stage"], each["ahead"], each["night_running"]) for each in news] == [
            ("done", 0, False),
            ("waiting", 1, True),
            ("waiting", 0, True),
        ]
        assert news[0]["problem"] == "A later try of yours took its place."
        assert [server.verdict(*each)["outcome"] for each in sent] == ["unchecked", "played", "played"]
        wait_until(lambda: not Tries(league).queue())
    assert [(each.outcome, each.games) for each in Tries(league).uploads_of("cat")] == [("refused", ())]


def test_a_try_gives_way_to_a_night_leaves_no_process_and_keeps_its_games(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    token = invite(league, "ada")
    with served(league) as server:
        upload = stalled(server, token)
        before, processes = server.news(token, upload), descendants(server.process.pid)
        assert before["stage"] == "checking"
        with league.locks.night():
            wait_until(lambda: not any(map(is_alive, processes)))
            during = server.news(token, upload)
            assert (during["stage"], during["night_running"]) == ("waiting", True)
        wait_until(lambda: server.news(token, upload)["stage"] == "checking")
        referee_json("night", "--league", league.folder)
        after = server.news(token, upload)
    assert (after["outcome"], after["games"], len(before["games"])) == (None, before["games"], 1)


@pytest.mark.parametrize("is_guarded", [True, False])
def test_a_try_gives_way_to_an_entry_even_in_its_build(league, tmp_path, is_guarded):
    archive = zip_of(tmp_path / "bot.zip", {"bot.toml": 'build = ["sleep", "100"]\nrun = ["./bot"]\n'})
    ada, bob = invite(league, "ada"), invite(league, "bob")

    def builds():
        commands = {pid: command_of(pid) for pid in descendants(server.process.pid)}
        return [pid for pid, command in commands.items() if command.endswith(b"sleep\x00100\x00")]

    with served(league, prelude="" if is_guarded else patched(_LOOKS_TO_GIVE_WAY=10**6)) as server:
        upload = send(server, ada, archive.read_bytes(), filename="bot.zip")
        (first,) = wait_until(builds)
        assert server.verdict(bob, server.upload(bob, PLAIN))["outcome"] == "entered"
        assert (is_alive(first), server.news(ada, upload)["outcome"]) == (not is_guarded, None)
        wait_until(builds)


def test_a_slow_try_is_stopped_only_once_another_waits(league):
    ada, bob = invite(league, "ada"), invite(league, "bob")
    with served(league, prelude=patched(SECONDS_WHILE_OTHERS_WAIT=0)) as server:
        slow = stalled(server, ada)
        assert tried(server, bob)["outcome"] == "played"
        stopped = server.news(ada, slow)
    assert (stopped["outcome"], len(stopped["games"])) == ("played", 1)
    assert stopped["problem"].startswith("It was stopped. With its build, a try may take 600 s")


def test_a_slow_try_is_stopped_for_its_senders_next(league):
    token = invite(league, "ada")
    with served(league, prelude=patched(_SECONDS_OF_A_SLOW_TRY=0)) as server:
        slow = stalled(server, token)
        assert tried(server, token)["outcome"] == "played"
        assert server.news(token, slow)["problem"] == "A later try of yours took its place."


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_try_goes_on_after_a_restart_with_the_same_deals(tmp_path, stop):
    league = make_league(tmp_path / "league")
    token = invite(league, "ada")
    with served(league) as server:
        upload = stalled(server, token)
        first, processes = server.news(token, upload)["games"], descendants(server.process.pid)
        getattr(server.process, stop)()
        wait_until(lambda: not any(map(is_alive, processes)))
    (league.folder / "league.toml").write_text('[clock]\nmove_time = "1s"\nbank = "0s"\nstart_time = "60s"\n')
    with served(league) as server:
        games = server.verdict(token, upload)["games"]
        assert (games[:1], games[1]["number"], games[1]["reason"]) == (first, 2, "timeout")
        assert len({replay_of(server, token, game).header.deck for game in games[:2]}) == 1


def needing_cards(folder, version=1):
    files = {"bot.py": bot(before=f"import cards  # {version}"), "requirements.txt": "cards"}
    return zip_of(folder / "bot.zip", files).read_bytes()


@pytest.mark.usefixtures("packages")
def test_a_senders_latest_bot_and_its_packages_are_kept_as_long_as_the_try(league, request, monkeypatch):
    token, tries, asked = invite(league, "ada"), Tries(league), []
    request.getfixturevalue("packages").on_request = lambda each: asked.append(each.path)

    def kept():
        return [len(list(tries.store_folder.glob(each))) for each in ("*/files", "*/packages-*")]

    def fetches(version):
        asked.clear()
        upload = tried(server, token, needing_cards(league.folder.parent, version), filename="bot.zip")
        assert (upload["problem"], upload["games"][0]["reason"]) == (None, "played-out")
        wait_until(lambda: kept() == [1, 1])
        return sum(path.endswith(".whl") for path in asked)

    with served(league) as server:
        assert fetches(1) - fetches(2) == 1  # uv reads what a wheel needs each time
    later = time.time_ns() + 25 * 3600 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    tries.drop_expired()
    assert kept() == [0, 0]


@pytest.mark.usefixtures("packages")
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_an_installer_of_packages_ends_with_the_server(league, tmp_path, request, stop):
    token, asked, may_answer = invite(league, "ada"), threading.Event(), threading.Event()
    request.getfixturevalue("packages").on_request = lambda _: (asked.set(), may_answer.wait(120))
    request.addfinalizer(may_answer.set)
    with served(league) as server:
        send(server, token, needing_cards(tmp_path), filename="bot.zip")
        wait_until(asked.is_set)
        table, installer = descendants(server.process.pid)
        assert [os.getpgid(each) == table for each in (table, installer, server.process.pid)] == [1, 1, 0]
        getattr(server.process, stop)()
        wait_until(lambda: not is_alive(table) and not is_alive(installer), 20)


def test_a_restored_league_has_the_consents_and_none_of_the_tries(league, tmp_path):
    enter(league, "bob", PLAIN)
    ada, bob = invite(league, "ada"), invite(league, "bob")
    with served(league) as server:
        allow(server, bob, True)
        stalled(server, ada)
        backup(league, tmp_path / "backup.tgz")
    restore(tmp_path / "backup.tgz", tmp_path / "restored")
    with served(League(tmp_path / "restored")) as server:
        assert server.ask("api/v1/tries", ada).json["tries"] == files_with(server.league, "sleep(25") == []
        assert tried(server, ada, opponent="bob")["outcome"] == "played"


def test_a_lost_process_costs_one_try_and_says_so(league):
    token = invite(league, "ada")
    with served(league) as server:
        upload = stalled(server, token)
        os.kill(*table_processes(server.process.pid), 9)
        assert server.verdict(token, upload)["problem"].endswith("Try again later.")
        assert tried(server, token)["problem"] is None


def test_a_rename_keeps_tries_and_an_erasure_takes_them_even_while_one_runs(league):
    enter(league, "ada", PLAIN)
    ada, bob = invite(league, "ada"), invite(league, "bob")
    with served(league) as server:
        allow(server, ada, True)
        own = tried(server, ada, bot("print('DECOY')"))
        tried(server, bob, opponent="ada")
        kept = tried(server, bob)
        rename(league, "ada", "eve")
        assert server.ask("api/v1/tries", ada).json["tries"] == [own]
        assert tried(server, bob, opponent="ada")["opponent"] == "eve"
        running = send(server, ada, STALLS_IN_GAME_2 + "# DECOY")
        wait_until(lambda: server.news(ada, running)["games"])
        assert files_with(league, "DECOY")
        erase(league, "eve")
        later = tried(server, bob)
        assert [each.upload.id for each in Tries(league).all()] == [kept["id"], later["id"]]
    assert files_with(league, "DECOY") == []


@pytest.mark.parametrize("purpose", ["try", "submit", "check"])
def test_an_upload_that_is_on_its_way_during_an_erasure_is_not_kept(league, purpose):
    token = invite(league, "ada")
    with served(league) as server, server.connection() as slow:
        headers = {"Authorization": f"Bearer {token}", "Content-Length": "2"}
        slow.request("POST", f"/api/v1/uploads?purpose={purpose}", b"#", headers)
        wait_until(lambda: list(league.private_folder.rglob("bot/*")))
        erase(league, "ada")
        slow.send(b"#")
        assert slow.getresponse().status == 401
        assert list(league.private_folder.rglob("bot")) == []


def test_tries_are_limited_apart_from_entries_and_kept_only_for_a_day(league, monkeypatch):
    token, tries = invite(league, "ada"), Tries(league)
    with served(league, "--max-upload", "1KiB") as server, league.locks.night():
        assert send(server, token, "#" * 1025).status == 413
        answers = [send(server, token) for _ in range(121)]
        assert [answer.status for answer in answers] == [202] * 120 + [429]
        assert server.upload(token, PLAIN).status == 202
        server.process.terminate()
        server.process.wait()
    now = time.time_ns()
    for hours, left in ((23, 11), (25, 1)):
        monkeypatch.setattr(time, "time_ns", lambda hours=hours: now + hours * 3600 * 10**9)
        tries.drop_expired()
        assert len(tries.all()) == left
    assert tries.queue() == tries.all()


def test_thirty_who_try_at_once_each_get_a_place(league):
    tokens = [invite(league, f"student-{number}") for number in range(30)]
    text = (sample_path("greedy") / "bot.py").read_text()
    with served(league) as server, league.locks.night(), ThreadPoolExecutor(30) as threads:
        sent = list(threads.map(lambda token: send(server, token, text), tokens))
        assert sorted(each["ahead"] for each in threads.map(server.news, tokens, sent)) == list(range(30))


def test_under_fuel_only_webassembly_is_tried_or_offered(league, tmp_path):
    enter(league, "native", PLAIN, house=True)
    (league.folder / "league.toml").write_text('[clock]\nmeter = "fuel"\n')
    token, module = invite(league, "ada"), write_bot(tmp_path / "bot.wasm")
    with served(league) as server:
        assert send(server, token).json["error"].startswith("There is no bot to try yours against yet.")
        assert submit(league, module, name="yardstick", house=True, check=False).problem is None
        assert opponents(server, token) == [("yardstick", True)]
        assert send(server, token, opponent="native").status == 403
        assert "only WebAssembly bots can play" in tried(server, token)["problem"]
        upload = tried(server, token, module.read_bytes(), filename="bot.wasm")
        shutil.rmtree(league.store.root)
        assert opponents(server, token) == []
    assert (upload["problem"], upload["games"][0]["reason"]) == (None, "played-out")
