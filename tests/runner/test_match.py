import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from socket import create_server
from tempfile import TemporaryDirectory

import pytest

from referee.api import (
    InputError,
    League,
    Sprt,
    entered_bots,
    play_match,
    read_replay,
)
from referee.durak import STOP, Rules
from referee.learn.analysis import games_beneath
from referee.records.lines import Conditions, Fault
from referee.records.replay import save_game
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from tests.command import CHECKOUT, command_line, referee, referee_json
from tests.faults.staging import write_unruly_bot
from tests.league.staging import assert_verifies, make_league
from tests.processes import descendants, is_alive, wait_until
from tests.records.staging import InProcess, Scripted

AMPLE = ("--set", "move_time=30s", "--set", "start_time=60s")

TELLS_ITS_PROCESS = """
import secrets
from referee.sdk import serve

PROCESS = secrets.token_hex(8)

def choose(request):
    print(PROCESS, flush=True)
    return request.legal_moves[0]

serve(choose)
"""


@pytest.fixture(autouse=True)
def _outside_any_league(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_lines_bot(path, on_request="pass"):
    path.write_text(
        'import json, sys\nprint("durak ready", flush=True)\nfor line in sys.stdin:\n'
        f'    {on_request}\n    print(json.loads(line)["legal_moves"][0], flush=True)\n'
    )
    return path


def replays_of(match, folder):
    return [folder / game["replay"] for game in match["games"]]


def test_each_deal_is_played_from_both_seats_by_separate_processes(tmp_path):
    (tmp_path / "teller.py").write_text(TELLS_ITS_PROCESS)
    match = referee_json("match", "teller.py", "greedy", "--games", 5, "--jobs", 1, "--out", "out", *AMPLE)
    paths = replays_of(match, tmp_path)
    headers = [read_replay(path).header for path in paths]

    assert [header.names.index("teller") for header in headers] == [0, 1, 0, 1, 0]
    assert headers[0].deck == headers[1].deck != headers[2].deck == headers[3].deck
    assert (headers[0].dealer, headers[0].opener) == (headers[1].dealer, headers[1].opener)
    processes = [
        path.with_suffix(f".seat-{index % 2}.log").read_text().split()[0] for index, path in enumerate(paths)
    ]
    assert processes[0] == processes[2] != processes[1] == processes[3]
    assert (sum(match["score"]), sum(match["pairs"])) == (5, 2)
    assert headers[0].host.sandbox
    assert '"signed":false' in paths[0].read_text().splitlines()[-1]
    assert_verifies(*paths)
    assert "another match" in referee("match", "greedy", "random", "--out", "out").stderr


def test_a_bot_against_itself_splits_every_pair_on_any_number_of_tables():
    words = (
        "match",
        "random",
        CHECKOUT / "sample_bots/random",
        "--games",
        8,
        "--seed",
        "tw\udcffins",
        *AMPLE,
    )
    match = referee_json(*words, "--jobs", 1)
    assert match["bots"] == ["random", "random (2)"]
    assert (match["pairs"], match["winner"]) == ([0, 0, 4, 0, 0], None)
    assert referee_json(*words, "--jobs", 2) == match


def test_three_bots_play_a_deal_from_every_seat_and_a_forfeit_costs_only_the_forfeiter(tmp_path):
    first, quitter = (
        write_lines_bot(tmp_path / "first.py"),
        write_lines_bot(tmp_path / "quitter.py", "exit(3)"),
    )
    words = ("match", first, first, quitter, "--games", 3, "--out", "out", "--set", "transfer=true", *AMPLE)
    match = referee_json(*words)
    headers = [read_replay(path).header for path in replays_of(match, tmp_path)]
    assert [header.names.index("quitter") for header in headers] == [2, 0, 1]
    assert len({(header.deck, header.opener) for header in headers}) == 1
    assert (match["bots"], match["forfeits"]) == (["first", "first (2)", "quitter"], [0, 0, 3])
    assert (match["places"][2]["counts"], match["places"][2]["mean"]["value"]) == ([0, 0, 3], 3)
    assert (match["rules"]["players"], match["strongest"]) == (3, None)
    assert_verifies(*replays_of(match, tmp_path))


def test_in_teams_each_bot_has_two_seats_and_the_gate_opens_only_for_a_lead_that_is_shown(tmp_path):
    first, quitter = (
        write_lines_bot(tmp_path / "first.py"),
        write_lines_bot(tmp_path / "quitter.py", "exit(3)"),
    )
    done = referee("match", first, quitter, "-n", 2, "--gate", "--set", "teams=true", *AMPLE)
    assert (done.returncode, "first 2–0 quitter" in done.stdout) == (1, True)
    assert re.search(r"quitter \(seat [13]\) forfeits game 1", done.stdout)
    assert "--gate: first is not shown to be the stronger." in done.stderr
    (tmp_path / "old").mkdir()
    done = referee("match", first, quitter.rename(tmp_path / "old/first.py"), "-n", 20, "--gate", *AMPLE)
    assert done.returncode == 0
    assert done.stdout.startswith(f'{tmp_path}/old/first.py plays as "first (2)"')


def test_an_entrant_is_named_with_arguments_and_what_was_built_is_kept(tmp_path):
    League.create(tmp_path / "league")
    referee_json("submit", write_lines_bot(tmp_path / "tuned.py", "sys.argv[1:] == ['--quit'] and exit(3)"))
    (tmp_path / "tuned.py").unlink()
    match = referee_json("match", "Tuned --quit", "league:tuned", "-n", 1, *AMPLE)
    assert (match["bots"], match["forfeits"]) == (["tuned --quit", "tuned"], [1, 0])
    assert 'Did you mean "tuned"' in referee("match", "tunde", "greedy").stderr

    (source := tmp_path / "source").mkdir()
    (source / "bot.toml").write_text('build = ["sh", "-c", "date +%N > built"]\nrun = "python3 bot.py"\n')
    write_lines_bot(source / "bot.py")
    first, again = (referee_json("match", source, "tuned", "-n", 1, *AMPLE)["digests"] for _ in range(2))
    assert first == again


@pytest.mark.parametrize(
    ("text", "entrants", "why"),
    [
        ("greedy --name 'a", [], "has a quote that is not closed"),
        ("greedy caf\udce9", [], "are not UTF-8"),
        ("league:greedy", [], "needs a league with entrants"),
        ("league:greedy", ["ann=random"], '^The league has no entrant "greedy"'),
    ],
)
def test_a_bot_that_is_wrongly_written_gets_the_true_cause(tmp_path, text, entrants, why):
    entered = entered_bots(make_league(tmp_path / "league", *entrants))
    with pytest.raises(InputError, match=why):
        play_match(text, "random", entered=entered)


def test_a_match_that_is_too_short_for_a_verdict_says_so(tmp_path):
    bot = write_lines_bot(tmp_path / "bot.py")
    assert "It takes at least 20 games" in referee("match", bot, bot, "-n", 2, *AMPLE).stdout


def test_a_path_or_a_name_with_spaces_takes_arguments_and_is_named_whole_when_it_is_wrong(tmp_path):
    for folder in ("my", "my bot"):
        (tmp_path / folder).mkdir()
        write_lines_bot(tmp_path / folder / "bot.py")
        (tmp_path / folder / "bot.toml").write_text('run = "python3 bot.py"\n')
    entered = entered_bots(make_league(tmp_path / "league", "Jane Doe=random", "greedy"))

    def name_of(text):
        return play_match(text, "random", games=1, entered=entered, venue=InProcess()).bots[0].name

    for text in ("my bot --depth 3", "'my bot' --depth 3"):
        assert name_of(text) == "my bot --depth 3"
    assert (name_of("my 3"), name_of("jane doe 3")) == ("my 3", "Jane Doe 3")
    for text in ("Jane Do", "Jane Do --depth 3"):
        with pytest.raises(InputError, match=r'entrant "Jane Do". Did you mean "Jane Doe"\?'):
            name_of(text)
    with pytest.raises(InputError, match=r'called "gredy". Did you mean "greedy"\?$'):
        name_of("gredy")


def test_the_sprt_stops_a_match_whose_answer_is_known():
    done = referee(
        "match", "greedy", "random", "--sprt", "--elo1", 300, "--seed", "sprt", "--jobs", 2, *AMPLE
    )
    assert done.returncode == 0
    assert re.search(r"% of [0-9]{1,2} games", done.stdout)
    assert "H1 is accepted: greedy leads by more than 0 Elo." in done.stdout


def assert_one_score(match, out):
    """Every reader of the folder has the games that the match counted, and no others."""
    names, (wins, losses) = [bot.name for bot in match.bots], match.score.wins[:2]
    numbers = [game.number for game in match.score.games]
    opponents = referee_json("report", names[0], "--league", out)["opponents"]
    rival = next(row for row in opponents if row["opponent"] == names[1])
    assert (rival["games_won"], rival["games_lost"]) == (wins, losses)
    assert sorted(game["game"] for game in referee_json("games", "--league", out)["games"]) == numbers
    assert sorted(replay.header.game for _, replay, _ in games_beneath([out])) == numbers


@pytest.mark.parametrize(("bots", "sprt"), [(2, None), (2, Sprt()), (3, None), (4, None), (5, None)])
def test_every_game_that_was_finished_before_ctrl_c_counts_and_is_kept(tmp_path, bots, sprt):
    seen = []

    def stop_at_27(match):
        seen.append(match)
        if match.score.played == 27:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play_match(*["greedy"] * bots, sprt=sprt, venue=InProcess(), out="out", on_progress=stop_at_27)
    assert len(seen[0].score.games) == 27
    assert seen[0].score.deals.total >= 5
    assert_one_score(seen[0], tmp_path / "out")


def test_ctrl_c_while_a_replay_is_written_loses_no_game(tmp_path, monkeypatch):
    def interrupted(*_):
        monkeypatch.setattr("referee.runner.match.save_game", save_game)
        raise KeyboardInterrupt

    seen = []
    monkeypatch.setattr("referee.runner.match.save_game", interrupted)
    with pytest.raises(KeyboardInterrupt):
        play_match("greedy", "random", venue=InProcess(), out="out", on_progress=seen.append)
    assert len(seen[0].score.games) == 1
    assert_one_score(seen[0], tmp_path / "out")


def test_the_folder_of_a_test_holds_no_game_from_beyond_its_answer(tmp_path):
    venue = InProcess(players={"random": Scripted(dict.fromkeys(range(1, 999), STOP))})
    match = play_match("greedy", "random", sprt=Sprt(elo1=200), seed="1", venue=venue, out="out")
    assert match.score.played > len(match.score.games)
    assert_one_score(match, tmp_path / "out")


def test_a_game_that_a_bot_did_not_start_is_in_the_report_too(tmp_path):
    absent = Scripted({0: BotFaultError(Fault(Reason.NO_START, exit_status=3))})
    match = play_match("greedy", "random", venue=InProcess(players={"random": absent}), out="out")
    assert match.score.wins == [1, 0]
    assert_one_score(match, tmp_path / "out")


@pytest.mark.parametrize("earlier", ["batch-2/game-11.jsonl", "game-1.jsonl", "old/batch-1/game-1.jsonl"])
def test_a_folder_that_holds_games_is_refused_and_left_as_it_is(tmp_path, earlier):
    (path := tmp_path / "out" / earlier).parent.mkdir(parents=True)
    path.write_text("an earlier game")
    before = sorted((tmp_path / "out").rglob("*"))
    with pytest.raises(InputError, match="Name a new folder"):
        play_match("greedy", "random", games=2, venue=InProcess(), out="out")
    assert (sorted((tmp_path / "out").rglob("*")), path.read_text()) == (before, "an earlier game")


def test_a_folder_is_one_matchs_from_its_start_and_free_again_if_it_played_nothing():
    def begin_another(_match):
        play_match("greedy", "random", games=2, venue=InProcess(), out="out")

    with pytest.raises(InputError, match="holds another match"):
        play_match("greedy", "random", venue=InProcess(), out="out", on_progress=begin_another)
    begin_another(None)
    assert Path("out/batch-1/game-1.jsonl").exists()


def test_conditions_for_another_table_are_refused_and_the_default_ones_fit_any():
    with pytest.raises(InputError, match="A table of 4 takes 4 bots, and here are 3"):
        play_match(*["greedy"] * 3, conditions=Conditions(Rules(players=4)), venue=InProcess())
    match = play_match(*["greedy"] * 3, games=1, conditions=Conditions(), venue=InProcess())
    assert match.conditions.rules.players == 3


def test_a_forfeit_is_explained_with_the_bots_own_output(tmp_path):
    bot = write_unruly_bot(tmp_path / "bot", "play-2 fail")
    said = referee("match", bot, "greedy", "--games", 1, *AMPLE).stdout
    assert "Forfeits     unruly 1, greedy 0" in said
    assert "unruly forfeits game 1" in said
    assert "  | [referee] Play failed with INTERNAL" in said


def test_a_bot_that_does_not_start_ends_the_match(tmp_path):
    bot = write_unruly_bot(tmp_path / "bot", "launch exit_with 3")
    match = referee_json("match", bot, "greedy", "--games", 1000, "--jobs", 1, *AMPLE)
    assert match["games"] == [{"replay": None, "winner": "greedy", "reason": "no-start", "places": [2, 1]}]


def test_a_bot_that_its_author_started_plays_with_no_clock(tmp_path):
    folder = write_unruly_bot(tmp_path / "bot")
    with TemporaryDirectory() as short:
        socket = f"{short}/bot.sock"
        words = [sys.executable, folder / "bot.py", "play-2 sleep 0.3"]
        with subprocess.Popen(words, env=os.environ | {"DURAK_SOCKET": socket}) as bot:
            try:
                wait_until(lambda: os.path.exists(socket))
                (tmp_path / "league").mkdir()
                (tmp_path / "league/league.toml").write_text('[clock]\nmove_time = "10ms"\nbank = "0"\n')
                match = referee_json("match", socket, "greedy", "--games", 2, "--out", "out", *AMPLE[2:])
                assert bot.poll() is None
            finally:
                bot.kill()
    paths = replays_of(match, tmp_path)
    assert [game["reason"] for game in match["games"]] == ["played-out", "played-out"]
    assert max(line.charged_us for line in read_replay(paths[0]).moves) >= 300_000
    host = read_replay(paths[0]).header.host
    assert (host.worker, host.sandbox) == ("attached", ())
    assert_verifies(*paths)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_match_reports_its_games_and_leaves_no_process(tmp_path, stop):
    words = command_line("match", "greedy", "random", "--games", 100_000, "--out", "out", *AMPLE)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as match:
        try:
            wait_until((tmp_path / "out/batch-1/game-3.jsonl").exists)
            processes = descendants(match.pid)
            match.send_signal(stop)
            said = match.communicate()[0]
        finally:
            match.kill()
    assert (match.returncode, "Win rate" in said) == (128 + stop, True)
    wait_until(lambda: not any(map(is_alive, processes)))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gredy"], 'Did you mean "greedy"'),
        (["greedy", "--games", 0], "from 1 to 1,000,000 games"),
        (["greedy", "--elo1", 5], "Add --sprt"),
        (["greedy", "counter", "--sprt"], "--sprt weighs two bots"),
        (["greedy", "--set", "players=3"], "A table of 3 takes 3 bots, and here are 2"),
        (["greedy", "counter", "--set", "players=2"], "or set players=3"),
        (["unix:absent.sock", "--set", "bank=1s"], "there is no clock"),
        (["greedy", "counter", "--set", "teams=true"], "Teams take two bots"),
        (["greedy"] * 5, "seats at most 5"),
    ],
)
def test_a_wrong_call_gets_one_message(words, message):
    done = referee("match", "random", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_cluster_takes_no_bot_that_its_author_started():
    with create_server(("127.0.0.1", 0)) as decoy:
        done = referee(
            "match", "random", "unix:absent.sock", "--scheduler", f"tcp://127.0.0.1:{decoy.getsockname()[1]}"
        )
    assert (done.returncode, "Leave out --scheduler" in done.stderr) == (2, True)
