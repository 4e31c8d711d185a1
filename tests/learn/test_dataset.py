import shutil
import subprocess
import sys

import pyarrow.parquet as pq

from referee.api import HostError, positions
from referee.durak import Rules, view_of
from referee.sdk.encoding import ACTIONS, observation
from tests.command import CHECKOUT, referee, referee_json, refusal_of
from tests.records.forging import file_of
from tests.table.test_larger_tables import CRASH, series


def test_each_decision_is_a_row_with_only_what_its_seat_could_see(tmp_path):
    _, (game, *_) = series(Rules(players=3, transfer=True), {1: {5: CRASH}})
    _, (void,) = series(Rules(players=3), {1: {5: HostError("failed")}})
    for name, replay in (("game-1", game), ("game-2", void)):
        (tmp_path / f"{name}.jsonl").write_bytes(file_of(replay, key=None))
    written = referee_json("dataset", ".", "game-1.jsonl", "--out", "games.parquet", cwd=tmp_path)
    rows, states = pq.read_table(tmp_path / "games.parquet").to_pylist(), positions(game)

    own_moves = [(number, line) for number, line in enumerate(game.moves, 1) if not line.by_referee]
    assert (written["games"], written["rows"]) == (1, len(own_moves))
    for row, (number, line) in zip(rows, own_moves, strict=True):
        state = states[number - 1]
        assert (row["move_number"], row["seat"], row["move"]) == (number, line.seat, str(line.played))
        assert (ACTIONS[row["action"]], row["hand"]) == (
            line.played,
            list(map(str, sorted(state.hands[line.seat]))),
        )
        assert bytes(row["observation"]) == observation(view_of(state, line.seat))
        assert (row["place"], row["outcome"]) == (game.result.places[line.seat], 2 - row["place"])
        hidden = set(state.stock).union(*state.hands) - state.hands[line.seat] - state.picked_up
        assert [card for card in hidden - {state.trump_card} if f"{card}'" in str(row)] == []


def test_a_game_that_a_ruling_made_void_is_left_out(tmp_path):
    night = CHECKOUT / "tests/records/samples/league/nights/001-2026-12-25"
    void = night / "round-robin-1-1/game-1-attempt-2.jsonl"  # by ruling-1.json
    assert referee_json("dataset", void, "--out", tmp_path / "games.parquet")["games"] == 0
    assert (
        referee_json("dataset", shutil.copy(void, tmp_path), "--out", tmp_path / "games.parquet")["games"]
        == 1
    )


def test_a_failure_leaves_an_earlier_file_as_it_was(tmp_path):
    (tmp_path / "games.parquet").touch()
    (tmp_path / "game-1.jsonl").write_text("{")
    done = referee("dataset", ".", "--out", "games.parquet", cwd=tmp_path)
    assert (done.returncode, "game-1.jsonl" in done.stderr) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["game-1.jsonl", "games.parquet"]
    assert (tmp_path / "games.parquet").read_bytes() == b""
    assert "Name a .parquet file" in referee("dataset", ".", "--out", "game-1.jsonl", cwd=tmp_path).stderr


def test_it_replaces_an_earlier_data_set_and_nothing_else(tmp_path):
    game, out = CHECKOUT / "tests/records/samples/games/draw.jsonl", tmp_path / "games.parquet"
    assert referee_json("dataset", game, "--out", out) == referee_json("dataset", game, "--out", out)
    table = pq.read_table(out)
    pq.write_table(table.append_column("label", table["seat"]), out)
    for precious in (out.read_bytes(), b"no Parquet at all"):
        out.write_bytes(precious)
        assert "is there already, and is not a data set" in refusal_of("dataset", game, "--out", out)
        assert out.read_bytes() == precious


def test_the_example_of_training_writes_into_no_folder_that_exists(tmp_path):
    (tmp_path / "bot.py").write_text("mine")
    train = [sys.executable, CHECKOUT / "sample_bots/learner/train.py", tmp_path, "--games", "1"]
    done = subprocess.run(train, capture_output=True, text=True, check=False)
    assert (done.returncode, "Name a new folder" in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
