"""From a download to a gradebook through an exam, and all that can happen to one."""

import csv
import html
import io
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from referee import api
from referee.league.nights.agenda import Agenda, agenda_under, save_agenda
from tests.classroom.course import bot
from tests.classroom.exams import (
    CRASHING,
    MARKS,
    STRATEGY,
    enter,
    examine,
    examined_class,
    graded,
    tokens_of,
    with_house,
)
from tests.command import referee, referee_json, refusal_of
from tests.league.relay import running_relay
from tests.league.staging import assert_verifies, games_in, index_of, replays_in, stop_after
from tests.organiser import publish, rebuild
from tests.records.forging import all_findings, resealing_record
from tests.web.serving import served

FIGURES = ("against", "mark", "mark_low", "mark_high", "forfeits")


@pytest.fixture(scope="module")
def sat(tmp_path_factory):
    """To be read only."""
    return examined_class(tmp_path_factory.mktemp("exam"))


@pytest.fixture
def league(sat, tmp_path):
    return api.League(shutil.copytree(sat.folder.parent, tmp_path / "class", symlinks=True) / "league")


def figures(row):
    return {key: row[key] for key in FIGURES}


def marks(league, *flags):
    return {name: row["mark"] for name, row in graded(league, *flags).items()}


def games_of(league, name, house):
    return api.find_games(league, api.GameFilter(bot=name, opponent=house))


def rule(league, *words):
    return referee("ruling", *words, "--reason", "As <i>agreed</i>.", "--league", league.folder)


def test_copies_have_one_mark_which_the_replays_bear_out_and_the_gradebook_gets(sat, tmp_path):
    assert_verifies(sat.folder)
    rows, replays = graded(sat), replays_in(sat.night_folder())
    assert figures(rows["ann"]) == figures(rows["zoe"])

    def share(house):
        own = [one for one in replays if {"ann", house} == set(one.header.names)]
        return sum(one.result.winner == one.header.names.index("ann") for one in own) / len(own)

    assert 0.1 < share("first") < 0.9
    mark = 60 * (share("first") - 0.1) / 0.8 + 40 * min(1, share("dice") / 0.8)
    assert rows["ann"]["mark_low"] < rows["ann"]["mark"] == pytest.approx(mark, abs=0.01)
    assert [rows[name]["mark"] for name in ("rick", "mia", "pat")] == [None, 0, None]
    assert (len(replays), rows["mia"]["forfeits"]) == (3 * 2 * 8, 16)

    for system, key in (("canvas", "SIS Login ID"), ("moodle", "Email address")):
        referee_json("grades", "--for", system, "--out", tmp_path / system, "--league", sat.folder)
        written = csv.DictReader(io.StringIO((tmp_path / system).read_text("utf-8-sig")))
        given = {row[key].partition("@")[0]: float(row["Durak"]) for row in written if row[key]}
        assert given == {"jdoe": rows["ann"]["mark"], "jdoe2": rows["ann"]["mark"], "mivanova": 0}
    sheet = list(csv.DictReader(io.StringIO(referee("grades", "--csv", "--league", sat.folder).stdout)))
    assert float(sheet[0]["mark high"]) == rows["ann"]["mark_high"]
    assert "holds no bot" in sheet[2]["refusal"]


def test_so_has_a_copy_under_another_name_in_another_field_and_it_plays_as_in_a_match(sat, tmp_path):
    alone = with_house(tmp_path)
    enter(alone, "somebody else", STRATEGY)
    examine(alone, "--seed", "term", "--jobs", 1)
    assert figures(graded(alone)["somebody else"]) == figures(graded(sat)["ann"])

    match = ("league:somebody else", "league:dice", "--games", 8, "--seed", "term", "--out", "match")
    referee_json("match", *match, cwd=tmp_path)
    against_dice = [game[1:] for game in games_in(alone.night_folder()) if "dice" in game[2]]
    assert sorted(against_dice) == sorted(game[1:] for game in games_in(tmp_path / "match"))


@pytest.mark.parametrize("rules", ["players=3", "players=5 transfer=true", "teams=true"])
def test_at_any_table_a_copy_of_the_house_bot_scores_a_half(rules, tmp_path):
    league = with_house(tmp_path, "[exam]\ngames = 4\n[marks]\nfirst = { points = 10 }\n")
    api.withdraw(league, "dice")
    enter(league, "ann", bot("a copy of the house bot"))
    enter(league, "mia", CRASHING)
    examine(league, *(word for rule in rules.split() for word in ("--set", rule)))
    assert marks(league) == {"ann": 5, "mia": 0}

    lost = next(game for game in games_of(league, "ann", "first") if game.winner != "ann")
    assert rule(league, "award", lost.replay, "--winner", "ann").returncode == 0
    assert marks(league)["ann"] > 5
    assert rule(league, "void", lost.replay).returncode == 0
    assert marks(league)["ann"] == 5
    won = next(game for game in games_of(league, "ann", "first") if game.winner == "ann")
    rule(league, "award", won.replay, "--winner", "first")
    ruled = next(game for game in games_of(league, "ann", "first") if game.replay == won.replay)
    assert ruled.places[ruled.bots.index("ann")] == len(ruled.bots)
    for game in (game for game in games_of(league, "ann", "first") if game.winner == "first"):
        assert "has already won" in rule(league, "award", game.replay, "--winner", "first").stderr
    assert_verifies(league.folder)
    (rival,) = referee_json("report", "ann", cwd=tmp_path)["opponents"]
    series = {game.series for game in games_of(league, "ann", "first")}
    assert (rival["opponent"], rival["series"]) == ("first", len(series))
    assert (publish(league, tmp_path / "site") / "projector.html").exists()


def test_a_ruling_changes_the_mark_and_the_feedback_says_so(league, tmp_path):
    before, crashed = marks(league), games_of(league, "mia", "first")[0]
    assert "has already won" in rule(league, "award", crashed.replay, "--winner", "first").stderr
    lost = next(game for game in games_of(league, "ann", "first") if game.winner == "first")
    rule(league, "award", lost.replay, "--winner", "ann")
    assert marks(league) == before | {"ann": pytest.approx(before["ann"] + 60 / 8 / 0.8, abs=0.011)}
    rule(league, "disqualify", "zoe")
    rows = graded(league, "--feedback", tmp_path / "feedback")
    assert (rows["zoe"]["mark"], rows["zoe"]["mark_high"]) == (0, 0)
    ann, zoe = (next((tmp_path / "feedback").glob(f"*-{name}.html")).read_text() for name in ("ann", "zoe"))
    assert "is awarded to ann. As &lt;i&gt;agreed" in ann
    assert "zoe" not in ann
    assert "zoe is disqualified" in zoe

    rule(league, "disqualify", "dice")
    api.rename(league, "dice", "Dice")
    done = referee("grades", "--feedback", tmp_path / "again", "--league", league.folder)
    ann = (tmp_path / "again/Doe_Jane-ann.html").read_text()
    assert "no result against Dice counts" in ann
    assert "dice is disqualified" in ann
    assert "no result against Dice counts for ann" in done.stderr
    assert set(marks(league).values()) == {None}
    export = ("grades", "--for", "canvas", "--out", tmp_path / "marks.csv", "--league", league.folder)
    assert "Nobody has a mark" in refusal_of(*export)
    api.withdraw(league, "dice")
    (settings := league.folder / "league.toml").write_text(settings.read_text().partition("dice =")[0])
    again = examine(league, "--only", "ann", "--set", "games=2")
    assert {bot for series in again["series"] for bot in series["bots"]} == {"ann", "first"}
    assert_verifies(league.folder)


def test_no_mark_is_given_while_a_ruling_has_a_game_to_play(league):
    before, game = marks(league), games_of(league, "ann", "dice")[0]
    with pytest.raises(KeyboardInterrupt):
        api.make_ruling(
            league, api.Ruling(api.Action.VOID, "Again.", game.series, game.game), on_progress=stop_after(0)
        )
    assert "night --resume" in refusal_of("grades", "--league", league.folder)
    some = ("night", "--set", "format=exam", "--set", "bank=1s", "--only", "zoe", "--league", league.folder)
    assert "would not compare" in refusal_of(*some)
    api.resume_night(league)
    assert marks(league) == before


def test_a_ruling_that_the_index_lacks_counts_or_else_no_mark_is_given(league, sat):
    lost = next(game for game in games_of(league, "ann", "first") if game.winner == "first")
    rule(league, "award", lost.replay, "--winner", "ann")
    ruled = marks(league)
    shutil.copy(sat.database_file, league.database_file)
    with league.locks.night():
        assert "lacks the latest record" in refusal_of("grades", "--league", league.folder)
    assert marks(league) == ruled != marks(sat)


def test_one_that_is_stopped_goes_on_to_the_same_games_and_counts_only_then(league, sat):
    enter(league, "mia", STRATEGY)
    with pytest.raises(KeyboardInterrupt):
        api.play_night(league, league.settings(["format=exam"]), seed="term", on_progress=stop_after(7))
    assert "is unfinished, and is left out" in referee("grades", "--league", league.folder).stderr
    assert marks(league) == marks(sat)
    referee_json("night", "--resume", "--league", league.folder)
    assert figures(graded(league)["mia"]) == figures(graded(sat)["ann"])
    assert_verifies(league.folder)


def test_after_an_extension_only_that_mark_changes_and_nobody_elses_receipt_is_broken(league):
    receipt = api.submit(league, league.folder.parent / "first.py", name="zoe", check=False).receipt
    enter(league, "pat", bot("late"))
    before, night = graded(league), examine(league, "--only", "PAT")
    after = graded(league)
    assert ([row["bot"] for row in night["standings"]], night["committed"]) == (["pat"], False)
    assert (after.pop("pat")["against"]["first"]["share"], before.pop("pat")["mark"]) == (0.5, None)
    assert after == before
    assert marks(league, "--night", 1)["pat"] is None

    examine(league, "--only", "ann", "--practice")
    api.withdraw(league, "mia")
    referee_json("night", "--league", league.folder)
    assert {name: figures(graded(league)[name]) for name in before} == {n: figures(before[n]) for n in before}
    assert_verifies(league.folder, receipts=[receipt])


def test_it_adds_nothing_to_the_season_and_takes_no_scheduled_nights_place(league):
    with (league.folder / "league.toml").open("a") as file:
        file.write('[season]\ncounts = true\n[night]\nformat = "swiss"\nrounds = 1\n')
        file.write('[schedule]\ncron = "0 19 * * *"\n')
    since = datetime.now(UTC) - timedelta(days=2)
    save_agenda(league, Agenda(str(league.settings().timetable), since))
    examine(league, "--set", "games=2")
    assert agenda_under(league, league.settings(), datetime.now(UTC)).since == since
    assert api.season_table(league).standings == []
    night = api.play_night(league)
    assert agenda_under(league, league.settings(), datetime.now(UTC)).since > since
    examine(league, "--set", "games=2")
    assert (api.season_table(league).nights, api.night_table(league).night.id) == ([night.id], night.id)
    assert graded(league)["mia"]["rank"] == 3


def test_marks_come_through_renames_a_rebuild_and_a_restore(league, tmp_path):
    before, index = graded(league), index_of(league)
    api.rename(league, "ann", "anna")
    api.rename(league, "first", "yardstick")
    for path in league.folder.glob("league.db*"):
        path.unlink()
    rebuild(league)
    assert index_of(league) == index
    api.backup(league, tmp_path / "backup")
    api.restore(tmp_path / "backup", tmp_path / "restored")
    after = graded(api.League(tmp_path / "restored"))["anna"]
    assert (after["mark"], after["against"]["yardstick"]) == (
        before["ann"]["mark"],
        before["ann"]["against"]["first"],
    )


def test_each_file_tells_its_own_person_and_holds_the_games(sat, tmp_path):
    files = referee_json("grades", "--feedback", tmp_path / "out", "--league", sat.folder)["feedback"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir())[:2] == [
        "Doe_Jane-ann.html",
        "Doe_Jane-zoe.html",
    ]
    assert (tmp_path / "out").stat().st_mode & 0o077 == 0
    raw = {name: (tmp_path / path).read_text() for name, path in files.items()}
    pages, ann = {name: html.unescape(page) for name, page in raw.items()}, graded(sat)["ann"]
    assert f"Your mark is {ann['mark']:g} of 100" in pages["ann"]
    assert f"That earns {ann['against']['first']['points']:g} of 60 points" in pages["ann"]
    assert pages["ann"].count("<iframe") == sum(min(2, 8 - one["won"]) for one in ann["against"].values())
    assert "forfeited 16 games: 16 by crash" in pages["mia"]
    assert "<b>oops</b>" in pages["mia"]
    assert "<b>oops</b>" not in raw["mia"]
    assert str(sat.folder) not in pages["mia"]
    assert "was refused: It holds no bot" in pages["rick"]
    assert "Nothing of yours has been handed in" in pages["pat"]
    assert "is there already" in refusal_of("grades", "--feedback", tmp_path / "out", "--league", sat.folder)


def test_a_token_shows_its_own_mark_and_no_page_shows_any(league, tmp_path):
    settings = league.folder / "league.toml"
    settings.write_text(settings.read_text().replace("points = 60", "points = 7919.37"))
    mark, tokens = marks(league)["ann"], tokens_of(league)
    with served(league) as server:
        told = {name: server.ask("api/v1/feedback", token).json for name, token in tokens.items()}
        assert (told["ann"]["mark"], told["mia"]["mark"], told["pat"]["mark"]) == (mark, 0, None)
        assert "oops" in told["mia"]["games"][0]["output"]
        assert "holds no bot" in told["rick"]["paragraphs"][-1]
        assert "holds no bot" in server.ask("api/v1/me", tokens["rick"]).json["refusal"]
        assert "Doe" not in str(told)
        assert server.ask("api/v1/feedback").status == 401
        assert server.ask("api/v1/feedback", tokens["ann"]).headers["Cache-Control"] == "no-store"

        game = told["ann"]["games"][0]["page"].removeprefix("game.html?")
        body = f'{{"game": "{game}", "move": 1, "text": "Why?"}}'
        assert server.ask("api/v1/disputes", tokens["ann"], method="POST", body=body).status == 201
        referee_json("disputes", 1, "award", "--reason", "Yes.", "--league", league.folder)
        mark = server.ask("api/v1/feedback", tokens["ann"]).json["mark"]
        assert mark == marks(league)["ann"] > told["ann"]["mark"]

        site = publish(league, tmp_path / "site")
        public = [path.read_bytes() for path in site.rglob("*") if path.is_file()]
        public += [server.ask(path).body for path in ("api/v1/standings", "index.html", "enter.html")]
        assert [
            word for word in (f"{mark:g}", "7919.37", "7959.37") if word.encode() in b"".join(public)
        ] == []
        assert "An exam ranks nobody" in (site / "index.html").read_text()

        settings.write_text(settings.read_text().replace("dice =", "dise ="))
        refused = server.ask("api/v1/feedback", tokens["ann"])
        assert (refused.status, "dise" in refused.body.decode()) == (503, False)


def test_before_an_exam_only_the_teacher_sees_marks_and_is_warned(tmp_path):
    league = with_house(tmp_path)
    enter(league, "ann", STRATEGY)
    enter(league, "mia", CRASHING)
    api.play_night(league)
    assert "equal bots get unequal marks" in referee("grades", cwd=tmp_path).stderr
    assert marks(league)["mia"] == 0
    with served(league) as server:
        told = server.ask("api/v1/feedback", referee_json("invite", "mia", cwd=tmp_path)["token"]).json
    assert (told["mark"], "mark" in " ".join(told["paragraphs"])) == (None, False)


def test_a_house_bots_forfeit_is_tried_again_and_then_is_nobodys_win_as_it_is_in_a_usual_night(tmp_path):
    league = with_house(tmp_path, "[marks]\nfirst = { points = 10 }\n")
    api.withdraw(league, "dice")
    hangs = " if json.loads(line)['series']['game_number'] != 1 else __import__('time').sleep(60)"
    enter(league, "first", bot("hangs in game 1", f"[0]{hangs}"), house=True)
    enter(league, "ann", bot("a copy of the house bot"))
    enter(league, "zoe", STRATEGY)
    clock = ("--set", "move_time=500ms", "--set", "bank=0")
    referee_json("night", *clock, cwd=tmp_path)
    assert marks(league)["ann"] == 10
    assert "forfeited against ann and zoe. Those games count as won" in referee("grades", cwd=tmp_path).stderr

    examine(league, *clock, "--set", "games=4", "--only", "ann")
    tries = [
        game for game in games_of(league, "ann", "first") if game.series == "exam-1-1" and game.game == 1
    ]
    assert [game.reason for game in tries] == ["void", "void", "timeout"]
    assert (marks(league)["ann"], graded(league)["ann"]["against"]) == (None, {})
    assert "forfeited against ann. `referee games" in referee("grades", cwd=tmp_path).stderr
    rule(league, "award", tries[-1].replay, "--winner", "ann")
    confirmed = marks(league)["ann"]
    assert "forfeited" not in referee("grades", cwd=tmp_path).stderr
    assert "has already won" in rule(league, "award", tries[-1].replay, "--winner", "ann").stderr
    rule(league, "award", tries[-1].replay, "--winner", "first")
    assert marks(league)["ann"] == confirmed - 10 / 4
    assert_verifies(league.folder)


def test_a_house_bot_that_does_not_start_stops_the_exam(league):
    enter(league, "first", "raise SystemExit(1)\n", house=True)
    done = referee("night", "--set", "format=exam", "--league", league.folder)
    assert (done.returncode, "house bot first failed (no-start)" in done.stderr) == (3, True)
    tries = [replay for replay in replays_in(league.night_folder("2")) if "first" in replay.header.names]
    assert {replay.result.reason for replay in tries} == {"void"}
    api.abandon_night(league)
    assert "is abandoned, and is left out" in referee("grades", "--league", league.folder).stderr
    assert_verifies(league.folder)


def test_an_exam_for_some_is_held_on_the_terms_of_the_others(league):
    def warnings():
        return " ".join(referee_json("grades", "--league", league.folder)["warnings"])

    enter(league, "first", CRASHING, house=True)
    enter(league, "rick", STRATEGY)
    enter(league, "zoe", STRATEGY)
    assert "since the exam of zoe" in warnings()
    for change, part in (
        ("players=3", "[rules]"),
        ("move_time=20s", "[clock]"),
        ("memory=64MiB", "[limits]"),
    ):
        words = ("night", "--set", "format=exam", "--set", change, "--only", "zoe")
        assert part in refusal_of(*words, "--league", league.folder)
    api.withdraw(league, "dice")
    examine(league, "--only", "rick", "--only", "zoe", "--seed", "term")
    rows = graded(league)
    assert figures(rows["rick"]) == figures(rows["zoe"]) == figures(rows["ann"])
    assert (rows["rick"]["refusal"], warnings()) == (None, "")

    enter(league, "dice", STRATEGY, house=True)
    enter(league, "first", STRATEGY, house=True)
    api.withdraw(league, "mia")
    examine(league, "--set", "games=2", "--set", "name=spring")
    assert "their marks do not compare" in warnings()
    assert "is of the season spring" in warnings()
    assert marks(league, "--season", "spring")["mia"] is None


def test_with_a_beacon_it_is_announced_also_for_one_person(tmp_path):
    with running_relay() as relay:
        league = with_house(tmp_path, f'{MARKS}[deals]\nbeacon = "{relay.url}/"\nnotice = "1s"\n')
        enter(league, "ann", STRATEGY)
        enter(league, "zoe", STRATEGY)
        assert "announced first" in refusal_of("night", "--set", "format=exam", "--seed", "x", cwd=tmp_path)
        for only in ((), ("--only", "zoe")):
            referee_json("announce", "--set", "format=exam", "--set", "games=2", *only, cwd=tmp_path)
            referee_json("night", cwd=tmp_path)
    assert [row["exam"][:3] for row in graded(league).values()] == ["001", "002"]
    assert_verifies(league.folder)


def test_a_record_that_claims_another_length_does_not_verify(league):
    with resealing_record(league.night_folder() / "night.json", league.vault.key()) as record:
        record["plan"]["schedule"]["games"] = 10
    assert all_findings(league.night_folder())[0].startswith("night.json: ")


def test_a_dry_run_gives_the_games_and_the_precision(sat):
    words = ("night", "--set", "format=exam", "--set", "games=200", "--dry-run", "--league", sat.folder)
    forecast = referee_json(*words)
    assert (forecast["expected_games"], sorted(forecast["measured"])) == (
        1200,
        ["ann", "dice", "first", "zoe"],
    )
    assert (forecast["share_error"], forecast["mark_error"]) == pytest.approx((0.0686, 6.15), abs=0.001)
    assert "a mark to about ±6.2 of 100" in referee(*words).stdout
    assert referee_json(*words, "--only", "ann")["expected_games"] == 400


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("frist = { points = 5 }", '"frist" is not a house bot. Did you mean "first"?'),
        ("ann = { points = 5 }", '"ann" is not a house bot'),
        ("first = { points = 5 }\nFIRST = { points = 5 }", "given twice"),
        ("first = 60", "like this: greedy = {"),
        ("first = { from = 0.1 }", "give `points` above 0"),
        ("first = { points = 5, from = 0.6, to = 0.6 }", "`from` below `to`"),
        ("first = { points = 5, from = 20, to = 60 }", '"first" from: "20" is not a number from 0 to 1'),
        ("first = { points = nan }", "is not a number"),
        ("first = { points = -5 }", "is not a number"),
        ("first = { points = 5, form = 0 }", 'Did you mean "from"?'),
    ],
)
def test_a_mistake_in_the_marks_is_found_before_any_game(league, line, said):
    (league.folder / "league.toml").write_text(f"[marks]\n{line}\n")
    for words in (("night", "--set", "format=exam"), ("grades",)):
        assert said in refusal_of(*words, "--league", league.folder)
    assert len(league.night_folders()) == 1


def test_shares_may_be_percentages_and_names_have_any_case(league):
    before = marks(league)
    (league.folder / "league.toml").write_text(
        '[Marks.First]\nPoints = 60.0\nfrom = "10%"\nto = "90 %"\n[Marks.dice]\npoints = "40"\nto = 0.8\n'
    )
    assert marks(league) == before


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("night --only ann", "Add --set format=exam"),
        ("night --set format=exam --only first", "a house bot"),
        ("night --set format=exam --only pat", 'no bot called "pat"'),
        ("night --set format=exam --set legs=2", "has no `legs`"),
        ("night --set games=4", "it needs --set format=exam"),
        ("night --set format=exam --set points=3", "plays all its games"),
        ("night --resume --only ann", "keeps its own settings"),
        ("match first dice --set games=4", "would change nothing"),
        ("grades --for canvas", "go together"),
    ],
)
def test_a_wrong_call_is_refused(sat, words, said):
    assert said in refusal_of(*words.split(), "--league", sat.folder)
