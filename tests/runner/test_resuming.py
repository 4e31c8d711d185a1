import json
import os
import shutil
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from referee import api
from referee.base.errors import HostError
from referee.durak import STOP
from referee.records.lines import Fault
from referee.scoring.series import Reason
from referee.table.player import BotFaultError
from tests.command import command_line, referee, referee_json, refusal_of
from tests.league.staging import assert_verifies
from tests.processes import wait_until
from tests.records.staging import InProcess, Scripted, enter
from tests.runner.test_match import AMPLE, assert_one_score, write_lines_bot

OUT = Path("out")


@pytest.fixture(autouse=True)
def _outside_any_league(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass(frozen=True)
class ManyTables(InProcess):
    """Its matches are cut into other batches."""

    @contextmanager
    def open_tables(self, *arguments):
        with InProcess.open_tables(self, *arguments) as tables:
            tables.size = 16
            yield tables


def stop_after(count, play, *arguments, **options):
    def stop(so_far):
        if sum(match.score.played for match in so_far.matches) >= count:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(*arguments, **{"venue": InProcess(), **options}, on_progress=stop)


def stopped(*bots, **options):
    stop_after(3, api.play_match, *(bots or ("greedy", "random")), games=10, out=OUT, **options)


def files(pattern="**/*"):
    return {path: path.read_bytes() for path in OUT.glob(pattern) if path.is_file()}


def scores(played):
    return [(match.bots, match.score.games, match.score.accepted) for match in played.matches]


def clear_cache():
    shutil.rmtree(os.environ["REFEREE_CACHE"])


def test_a_match_that_is_killed_and_interrupted_ends_as_one_that_was_never_stopped(tmp_path):
    tells = (
        "print(__import__('os').getpid(), file=sys.stderr, flush=True); sys.argv[1] == '--deep' or exit(3)"
    )
    bot = write_lines_bot(tmp_path / "mine.py", tells)
    other = write_lines_bot(tmp_path / "other.py", "__import__('time').sleep(0.001)")
    words = ("match", "mine.py --deep", "--against", other, other, "-n", 40, "--seed", "caf\udce9", *AMPLE)
    whole = referee_json(*words)
    for stop, start, saved in (
        (signal.SIGKILL, (*words, "--out", OUT, "--jobs", 1), 3),
        (signal.SIGINT, ("match", "--resume", OUT, "--jobs", 2), 25),
    ):
        with subprocess.Popen(
            command_line(*start), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as match:
            try:
                wait_until(lambda saved=saved: len(list(OUT.glob("*/*.jsonl"))) >= saved)
                match.send_signal(stop)
                said = match.communicate()[1]
            finally:
                match.kill()
        write_lines_bot(bot, "exit(3)")
        other.unlink(missing_ok=True)
        clear_cache()
    assert "Go on with: referee match --resume out" in said
    before = files("*/*.jsonl")
    moved = OUT.rename("moved")
    resumed = referee_json("match", "--resume", moved)
    assert referee_json("match", "--resume", moved) == resumed
    assert_verifies(moved)
    assert len(referee_json("games", "--league", moved, "--limit", 100)["games"]) == 80
    seen = Counter()
    for game in (game for match in resumed["matches"] for game in match["games"]):
        header = api.read_replay(path := Path(game["replay"])).header
        log = path.with_suffix(f".seat-{header.names.index('mine --deep')}.log")
        seen[log.read_text().split()[0], header.deck] += 1
        game["replay"] = None
    assert (resumed, set(seen.values())) == (whole | {"reading": {}}, {1})  # it has read no files
    moved.rename(OUT)
    assert before.items() < files().items()
    assert list(files(".resume/**/*")) == [OUT / ".resume/plan.json"]


@pytest.mark.parametrize("bots", [2, 3, 5])
def test_any_number_of_stops_and_of_tables_gives_the_same_games(bots):
    options = {"games": 45, "seed": "same", "venue": InProcess()}
    stop_after(7, api.play_match, *["greedy"] * bots, out=OUT, **options)
    stop_after(29, api.resume_match, OUT, venue=ManyTables())
    resumed = api.resume_match(OUT, venue=InProcess())
    assert scores(resumed) == scores(api.play_match(*["greedy"] * bots, **options))
    assert_one_score(resumed, OUT)


@pytest.mark.parametrize("count", [3, 22])
def test_a_test_has_the_same_answer_and_games_that_were_saved_beyond_it_are_set_aside(count):
    venue = InProcess(players={"random": Scripted(dict.fromkeys(range(1, 9999), STOP), b"I stop")})
    options = {"sprt": api.Sprt(elo1=200), "seed": "1", "venue": venue}
    whole = api.play_match("greedy", "random", **options)
    stop_after(count, api.play_match, "greedy", "random", out=OUT, **options)
    before = set(files("*/*.jsonl").values())
    for resumed in [api.resume_match(OUT, venue=venue) for _ in range(2)]:
        assert scores(resumed) == scores(whole)
        assert resumed.first_forfeits["random"].outputs[1] == b"I stop"
    assert_one_score(resumed, OUT)
    assert before <= set(files().values())
    assert bool(files(".resume/set-aside-*/*")) == (count == 22)


def test_a_void_game_keeps_its_file_and_its_next_attempt_counts():
    venue = InProcess(players={"random": Scripted(dict.fromkeys(range(60, 999), HostError("no room")))})
    with pytest.raises(HostError, match="void 4 times"):
        api.play_match("greedy", "random", games=10, out=OUT, venue=venue)
    before = files("*/*.jsonl")
    resumed = api.resume_match(OUT, venue=ManyTables())
    assert sorted(game.attempt for game in resumed.score.games) == [1] * 9 + [5]
    assert before.items() < files().items()
    assert_verifies(OUT)


def test_a_match_that_a_bot_ended_by_not_starting_stays_ended():
    absent = Scripted({0: BotFaultError(Fault(Reason.NO_START, exit_status=3))})
    stopped()
    ended = api.resume_match(OUT, venue=InProcess(players={"random": absent}))
    assert ended.score.ended_by_no_start
    before = files()
    assert (scores(api.resume_match(OUT, venue=InProcess())), files()) == (scores(ended), before)


def test_a_missing_game_is_played_again_and_so_is_a_damaged_one_whose_file_is_kept(caplog):
    whole = api.play_match("greedy 1", "random", games=10, out=OUT, venue=InProcess())
    whole.replays[3].unlink()
    whole.replays[6].write_text("cut off")
    resumed = api.resume_match(OUT, venue=InProcess())
    assert scores(resumed) == scores(whole)
    assert list(files(".resume/*/game-6.jsonl").values()) == [b"cut off"]
    assert "game-6.jsonl" in caplog.text
    assert_verifies(OUT)


def test_a_version_that_is_gone_is_not_replaced_by_a_newer_one(tmp_path):
    bot = write_lines_bot(tmp_path / "mine.py")
    api.play_match(bot, "random", games=2, out=OUT, venue=InProcess()).replays[1].unlink()
    clear_cache()
    write_lines_bot(bot, "exit(3)")
    assert "without its version of mine. Any match with it" in refusal_of("match", "--resume", OUT)
    api.play_match(write_lines_bot(bot), "random", games=1, venue=InProcess())
    assert len(api.resume_match(OUT, venue=InProcess()).score.games) == 2


def test_a_folder_names_no_path_of_its_author(tmp_path):
    bot = write_lines_bot(tmp_path / "mine.py")
    (tmp_path / "old").mkdir()
    stopped(bot, shutil.copy(bot, tmp_path / "old"), f"unix:{tmp_path}/bot.sock")
    assert [path for path, content in files().items() if bytes(tmp_path) in content] == []


@pytest.mark.parametrize("text", ["league:O'Neil", '"league:O\'Neil" --deep', "O'Neil.py"])
def test_an_entrant_comes_from_its_league_and_leaves_no_source_in_the_folder(tmp_path, text):
    enter(league := api.League.create(tmp_path / "league"), "O'Neil", "'secret'")
    stopped(text, "random", entered=api.entered_bots(league))
    assert not any(b"secret" in content for content in files().values())
    enter(league, "O'Neil", 2)
    api.rename(league, "O'Neil", "ann")
    clear_cache()
    with pytest.raises(api.InputError, match="Name a --league that has it"):
        api.resume_match(OUT, venue=InProcess())
    stop_after(6, api.resume_match, OUT, entered=api.entered_bots(league))
    api.erase(league, "ann")
    assert "cannot go on without its version of O'Neil" in refusal_of("match", "--resume", OUT)


@pytest.mark.parametrize("stray", ["other/batch-1/game-9.jsonl", "twin/batch-2/game-3.jsonl"])
def test_a_game_of_another_match_or_a_second_copy_is_refused(stray):
    stopped(seed="1")
    api.play_match("greedy", "random", games=10, seed="2", out="other", venue=InProcess())
    api.play_match("greedy", "random", games=10, seed="1", out="twin", venue=ManyTables())
    (copy := OUT.joinpath(*Path(stray).parts[1:])).parent.mkdir(exist_ok=True)
    shutil.copy(stray, copy)
    before = files()
    assert "is no game of this match, or a second copy" in refusal_of("match", "--resume", OUT)
    assert files() == before
    copy.unlink()
    assert api.resume_match(OUT, venue=InProcess()).score.is_over


def test_only_one_command_plays_in_a_folder_at_a_time():
    said = []
    stopped()
    api.resume_match(
        OUT,
        venue=InProcess(),
        on_progress=lambda _: said or said.append(refusal_of("match", "--resume", OUT)),
    )
    assert "The match in out is being played" in said[0]
    assert "or go on with --resume" in refusal_of("match", "greedy", "random", "--out", OUT)
    assert "of 10 games" in referee("match", "--resume", OUT).stdout


@pytest.mark.parametrize(
    "words",
    ["greedy", "--against greedy", "-n 0", "--sprt", "--elo0 0", "--seed 1", "--out b", "--set bank=1s"],
)
def test_a_flag_that_would_change_the_match_is_refused(words):
    assert "cannot go with --resume" in refusal_of("match", "--resume", OUT, *words.split())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{", "", "is damaged, or from a later release"),
        ('"format": 1', '"format": 2', "is damaged, or from a later release"),
        ('"teams"', '"jokers"', '"jokers" in its rules'),
        ('"players": 2', '"players": 9', "is damaged"),
        ('"players": 2', '"players": 3', "A table of 3"),
        ('"games": 10', '"games": 2', "is no game of this match"),
    ],
)
def test_a_plan_that_is_damaged_gets_one_message(old, new, message):
    stopped()
    text = (plan := OUT / ".resume/plan.json").read_text()
    plan.write_text(text.replace(old, new, 1))
    assert message in refusal_of("match", "--resume", OUT)


def test_a_folder_of_an_earlier_release_is_left_as_it_is():
    stopped()
    shutil.rmtree(OUT / ".resume")
    before = files()
    assert "from an earlier release cannot go on" in refusal_of("match", "--resume", OUT)
    assert (files(), len(referee_json("games", "--league", OUT)["games"])) == (before, 3)


def test_a_match_with_a_bot_that_its_author_started_shows_its_result_but_does_not_go_on():
    played = api.play_match("unix:bot.sock", "greedy", games=2, out=OUT, venue=InProcess())
    assert json.loads(referee("match", "--resume", OUT, "--json").stdout)["score"] == played.score.wins
    played.replays[2].unlink()
    assert "a bot that you started yourself" in refusal_of("match", "--resume", OUT)


@pytest.mark.parametrize("link", [".resume", ".resume/bots"])
def test_a_new_match_deletes_nothing_through_a_link(tmp_path, link):
    (kept := tmp_path / "elsewhere/bots/mine").mkdir(parents=True)
    (OUT / link).parent.mkdir(parents=True)
    (OUT / link).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(api.InputError, match="is a link"):
        stopped()
    assert kept.exists()
    (OUT / link).unlink()
    stopped()


def test_a_resumed_match_moves_nothing_through_a_link(tmp_path):
    stopped()
    (kept := tmp_path / "elsewhere/game-1.jsonl").parent.mkdir()
    kept.write_text("no replay")
    (link := OUT / "batch-9").symlink_to(kept.parent)
    assert "is a link" in refusal_of("match", "--resume", OUT)
    assert kept.read_text() == "no replay"
    link.unlink()
    assert api.resume_match(OUT, venue=InProcess()).score.is_over
