"""What `verify` makes of the paths that it is given."""

import os
import shutil

import pytest

from referee.api import InputError, verify
from tests.command import CHECKOUT
from tests.memory import traced
from tests.records.forging import file_of, findings, only_finding
from tests.records.staging import Scripted, league_of, play, played, rule

MAX_DEPTH, MAX_REPLAY_SIZE = 8, 4 * 2**20  # as docs/specification/formats.md says


@pytest.fixture
def match(tmp_path):
    folder = tmp_path / "match" / "games"
    folder.mkdir(parents=True)
    for number in (1, 2):
        (folder / f"game-{number}.jsonl").write_bytes(file_of(played(night=None), key=None))
    return folder.parent


def test_a_match_verifies_as_unsigned_but_not_with_a_pinned_key(match):
    report = verify([match])
    assert (report.ok, report.replays, report.unsigned, report.replays_alone, report.signers) == (
        True,
        2,
        2,
        0,
        {},
    )
    assert "wrong-signer: it is signed by nobody, not by" in only_finding(
        match / "games/game-1.jsonl", key="0" * 32
    )


def test_a_wrong_game_of_a_match_is_found(match):
    (match / "games/game-2.jsonl").write_bytes(b"")
    assert findings(match) == [("cut-off", "game-2.jsonl")]


def test_a_nights_replays_can_be_checked_away_from_it_and_the_report_says_so(night, tmp_path):
    saved = shutil.copytree(night / "round-robin-3-1", tmp_path / "saved")
    report = verify([saved])
    assert (report.ok, report.nights) == (True, [])
    assert report.replays_alone == report.replays > 0


def test_only_a_nights_replays_in_folders_of_series_call_for_a_record(night, match, tmp_path):
    shutil.copytree(night / "round-robin-3-1", tmp_path / "mail" / "saved")
    (match / "games").rename(match / "ann-v-bob")
    assert findings(tmp_path / "mail") == findings(match) == []


def test_hidden_folders_are_passed_over(match):
    (match / ".trash").mkdir()
    (match / ".trash" / "game-1.jsonl").touch()
    assert findings(match) == []


def test_a_leagues_bots_are_not_searched_for_replays(league):
    (league.folder / "bots" / "openings.jsonl").write_text("[]\n")
    assert findings(league.folder) == []


def test_a_file_is_known_by_its_content(league, night, tmp_path):
    receipt = shutil.copy(next(league.receipts.folder.iterdir()), tmp_path / "attachment.txt")
    replay = shutil.copy(night / "round-robin-3-1/game-1.jsonl", tmp_path / "attachment.json")
    report = verify([receipt, replay])
    assert (report.ok, report.receipts, report.replays) == (True, 1, 1)


@pytest.mark.parametrize(("name", "what"), [("a.json", "record"), ("a.jsonl", "replay"), ("a.txt", "replay")])
def test_a_file_that_is_none_of_ours_is_a_finding(tmp_path, name, what):
    (tmp_path / name).write_text("hello\n")
    assert only_finding(tmp_path / name) == f"{name}: unreadable: it is not a {what}."


def test_of_a_lone_ruling_only_the_seal_is_checked(league, night):
    rule(league, "disqualify", bot="cat")
    report = verify([night / "ruling-1.json"])
    assert (report.ok, list(report.signers)) == (True, [league.vault.fingerprint()])
    assert "only the seal is checked" in report.notes[0]


def test_nothing_to_check_is_no_success(tmp_path):
    with pytest.raises(InputError, match="There is no file or folder"):
        verify([tmp_path / "absent"])
    with pytest.raises(InputError, match="holds no replay and no night"):
        verify([tmp_path])
    with pytest.raises(InputError, match="holds no replay and no night"):
        verify([league_of(tmp_path, []).folder])


def test_a_file_that_cannot_be_read_is_named():
    # Its first page is never mapped, so the read fails even for root.
    with pytest.raises(InputError, match=r"^Cannot read /proc/self/mem: Input/output error\.$"):
        verify(["/proc/self/mem"])


def test_pipes_and_circles_cannot_hold_it_up(match):
    (match / "circle").symlink_to(match)
    os.mkfifo(match / "pipe.jsonl")
    assert findings(match) == [("unreadable", "pipe.jsonl")]
    with pytest.raises(InputError, match="is a pipe or a device"):
        verify([match / "pipe.jsonl"])


@pytest.mark.parametrize(("top", "below"), [("any", "d"), ("any", "nights"), ("nights", "d")])
def test_folders_are_searched_only_so_deep(tmp_path, top, below):
    deepest = tmp_path.joinpath(top, below, *"d" * (MAX_DEPTH - 1))
    deepest.mkdir(parents=True)
    (deepest / "game.jsonl").touch()
    assert findings(tmp_path / top) == [("cut-off", "game.jsonl")]
    (deepest / "d").mkdir()
    with pytest.raises(InputError, match="folders deep"):
        verify([tmp_path / top])


def test_a_file_far_past_the_limit_is_not_read_whole(tmp_path):
    path = tmp_path / "film.mp4"
    path.touch()
    os.truncate(path, 10 * MAX_REPLAY_SIZE)
    found, peak = traced(findings, path)
    assert found == [("unreadable", "film.mp4")]
    assert peak < 2 * MAX_REPLAY_SIZE


def test_replays_are_not_kept_in_memory(tmp_path):
    def peak_for(legs):
        talkers = {name: Scripted(note="x" * 200) for name in "ab"}
        night = play(league_of(tmp_path / str(legs), "ab"), f"night.legs={legs}", players=talkers, seed="x")
        verify([night])
        _, peak = traced(verify, [night])
        return peak, sum(one.stat().st_size for one in night.glob("*/*.jsonl"))

    (small_peak, small_size), (large_peak, large_size) = peak_for(4), peak_for(20)
    assert large_peak - small_peak < (large_size - small_size) / 5


def test_a_replay_alone_is_known_to_be_under_fuel_unless_a_timed_one_is_with_it(match):
    def trusts_the_times(*paths):
        return any("those times" in claim.sentence for claim in verify(paths).on_trust)

    fuel = CHECKOUT / "tests/release/format-2/fuel/timeout.jsonl"
    assert (trusts_the_times(fuel), trusts_the_times(fuel, match)) == (False, True)
