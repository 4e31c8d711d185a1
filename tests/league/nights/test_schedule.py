"""Nights on a schedule. The server's clock is a test's own, which begins some weeks ago."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import accumulate

import pytest
from msgspec.structs import replace

from referee.api import HostError, InputError, League, Venue, next_night, play_night, submit
from referee.league.entrants.uploads import MOST_CRASHES, Inbox, interrupted
from referee.league.nights.agenda import read_agenda
from referee.league.nights.night import Night
from referee.league.nights.schedule import ScheduledNights
from tests.command import referee, referee_json
from tests.league.staging import assert_verifies, make_league, send
from tests.records.staging import play
from tests.web.leagues import PRINTING_BOT

WEEKLY = '[schedule]\ncron = "0 19 * * THU"\ntimezone = "Europe/Amsterdam"\n'


def settings_from(folder, text):
    (folder / "league.toml").write_bytes(text.encode())
    return League(folder).settings()


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class Server:
    def __init__(self, league, weeks_ago=0, is_stopping=lambda: False):
        self.now = datetime.now(UTC) - timedelta(weeks=weeks_ago)
        self._nights = ScheduledNights(league, Venue(), is_stopping, lambda: self.now)
        self._nights.attend()

    def attend(self, minutes_ago=0):
        self.now = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        self._nights.attend()


def statuses(league):
    return [Night.load(folder).status for folder in league.night_folders()]


@pytest.mark.parametrize("zone_of", ["league", "host"])
@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("0 19 * * THU", "2027-03-24", ["2027-03-25 18:00", "2027-04-01 17:00"]),
        ("0 19 * * THU", "2027-10-27", ["2027-10-28 17:00", "2027-11-04 18:00"]),
        ("30 2 * * *", "2027-03-27 12:00", ["2027-03-28 01:00", "2027-03-29 00:30"]),  # 02:30 is skipped
        ("30 2 * * *", "2027-10-30 12:00", ["2027-10-31 00:30", "2027-11-01 01:30"]),  # and comes twice
        ("30 2 * * *", "2027-10-31 01:10", ["2027-11-01 01:30"]),  # a night that began in the repeated hour
    ],
)
def test_each_night_comes_once_when_the_clocks_change(tmp_path, monkeypatch, zone_of, cron, start, expected):
    zone = 'timezone = "Europe/Amsterdam"' if zone_of == "league" else ""
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Asia/Tokyo" if zone else "Europe/Amsterdam")
            time.tzset()
            timetable = settings_from(tmp_path, f'[schedule]\ncron = "{cron}"\n{zone}').timetable
            _, *times = accumulate(expected, lambda last, _: timetable.after(last), initial=utc(start))
    finally:
        time.tzset()
    if not zone and expected[0] == "2027-03-28 01:00":
        times[0] -= timedelta(minutes=30)  # the system takes 02:30 for 03:30, and not for 03:00
    assert times == list(map(utc, expected))


def test_cet_follows_the_clocks_of_central_europe(tmp_path):
    timetable = settings_from(tmp_path, WEEKLY.replace("Europe/Amsterdam", "CET")).timetable
    nights = [timetable.after(utc(day)) for day in ("2027-01-08", "2027-07-02")]
    assert nights == [utc("2027-01-14 18:00"), utc("2027-07-08 17:00")]


def test_a_schedule_reads_as_people_write_it_and_ends_with_its_term(tmp_path):
    text = '\ufeff[Schedule]\r\nCron = " 0  19 * * thu"\r\nTimeZone = "europe/amsterdam"\r\n'
    text += "until = 2027-01-14\r\n"
    timetable = settings_from(tmp_path, text).timetable
    assert (
        timetable.in_words(timetable.after(utc("2027-01-08"))) == "Thursday 2027-01-14 19:00 Europe/Amsterdam"
    )
    assert timetable.after(utc("2027-01-14 18:00")) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[schedule]\ncron = "Thursday 19:00"', "it needs five fields"),
        ('[schedule]\ncron = "0 25 * * THU"', "bad hour"),
        ('[schedule]\ncron = "0 19 30 2 *"', "bad day-of-month"),
        ('[schedule]\ntimezone = "Europe/Amsterdm"', 'Did you mean "Europe/Amsterdam"'),
        ('[schedule]\ntimezone = "Amsterdam"', 'Did you mean "Europe/Amsterdam"'),
        ('[schedule]\ntimezone = "Pacific Standard Time"', "several zones, or one season. Name a place"),
        ('[schedule]\ntimezone = "EST"', "several zones, or one season. Name a place"),
        ('[entries]\nclose = "2h before"', "needs a cron"),
        (f'{WEEKLY}[entries]\nclose = "2 days before"', '"48h before"'),
        (f'{WEEKLY}[entries]\nclose = "2h"', 'write "2h before"'),
        (f'{WEEKLY}[entries]\nclose = "2 hours earlier"', 'write "2h before"'),
        (f'{WEEKLY}[entries]\nclose = "200h before"', "before the night before"),
        (f'{WEEKLY}until = "2027-10-31 02:30"', "until: The clocks change"),
    ],
)
def test_a_mistake_in_the_schedule_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"league.toml.*{message}"):
        settings_from(tmp_path, text)


def test_entries_close_before_each_night_and_open_again(tmp_path):
    settings = settings_from(tmp_path, f'{WEEKLY}[entries]\nclose = "2h before"')
    moments = ("07 15:59", "07 16:01", "07 18:00", "14 17:59")
    assert [settings.entries_are_closed(utc(f"2027-01-{one}")) for one in moments] == [False, True] * 2


def test_missed_nights_are_one_night_which_takes_the_uploads_and_is_never_played_again(tmp_path):
    league = make_league(tmp_path, "greedy", points=1, settings=WEEKLY)
    Server(league, weeks_ago=3)
    assert (statuses(league), next_night(league).due, next_night(league).delay) == ([], True, None)
    send(league, "ada", PRINTING_BOT)
    deadly = send(league, "bob", PRINTING_BOT)
    Inbox(league).put_back(interrupted(replace(Inbox(league).find(deadly.id), crashes=MOST_CRASHES)))
    agenda = (league.private_folder / "agenda.json").read_bytes()
    Server(league).attend()
    plan = json.loads((league.night_folder() / "night.json").read_text())["plan"]
    assert [bot["name"] for bot in plan["entrants"]] == ["ada", "greedy"]
    (league.private_folder / "agenda.json").write_bytes(agenda)  # as if killed before it could note anything
    Server(league).attend()
    assert statuses(league) == ["finished"]
    assert timedelta() < next_night(league).at - datetime.now(UTC) < timedelta(days=7, hours=2)


def test_a_new_or_changed_schedule_owes_nothing(tmp_path):
    league = make_league(tmp_path, "greedy", "random", points=1, settings=WEEKLY)
    Server(league, weeks_ago=3)
    assert next_night(league).due
    make_league(tmp_path, points=1, settings=WEEKLY.replace("THU", "FRI"))
    Server(league).attend()
    assert (statuses(league), next_night(league).due) == ([], False)


@pytest.mark.parametrize("is_the_leagues_format", [False, True])
def test_a_gauntlet_takes_the_place_of_a_scheduled_night_only_in_a_league_of_them(
    tmp_path, is_the_leagues_format
):
    own = '[night]\nformat = "gauntlet"\nchallenger = "greedy"\n' * is_the_leagues_format
    league = make_league(tmp_path, "greedy", "random", points=1, settings=own + WEEKLY)
    Server(league, weeks_ago=3)
    play(league, "format=gauntlet", "challenger=greedy", "counts=none")
    assert next_night(league).due != is_the_leagues_format


def test_a_schedule_that_has_ended_owes_nothing_when_it_is_extended(tmp_path):
    until = (datetime.now(UTC) - timedelta(weeks=4)).date()
    league = make_league(tmp_path, "greedy", "random", points=1, settings=f"{WEEKLY}until = {until}\n")
    Server(league, weeks_ago=3)
    make_league(tmp_path, points=1, settings=WEEKLY)
    Server(league).attend()
    assert (statuses(league), next_night(league).due) == ([], False)


def test_a_night_waits_with_its_reason_until_it_can_be_played(tmp_path, monkeypatch, caplog):
    league = make_league(tmp_path, "greedy", points=1, settings=WEEKLY)
    settings, server = league.settings(), Server(league, weeks_ago=2)

    def reason(minutes_ago):
        server.attend(minutes_ago)
        assert read_agenda(league).cause in caplog.text
        assert str(tmp_path) not in next_night(league, settings).delay
        return next_night(league, settings).delay

    assert "too few" in reason(8)
    assert "has 1 entrant" in referee("nights", "--league", tmp_path).stdout
    submit(league, "random", check=False)
    good = (tmp_path / "league.toml").read_text()
    (tmp_path / "league.toml").write_text(good.replace("points", "pionts"))
    assert "settings have a mistake" in reason(6)
    (tmp_path / "league.toml").write_text(good)
    for minutes_ago, error in ((4, HostError(f"{tmp_path} failed.")), (2, ZeroDivisionError())):
        with monkeypatch.context() as patch:
            patch.setattr(Venue, "require_ready", lambda *_, error=error: (_ for _ in ()).throw(error))
            assert "host has failed" in reason(minutes_ago)
    assert statuses(league) == []
    server.attend()
    coming = referee_json("nights", "--league", tmp_path)["next_night"]
    assert (statuses(league), coming["due"], coming["delay"]) == (["finished"], False, None)


def test_a_night_that_waits_for_an_upload_says_so(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise HostError("The package index is down.")

    league = make_league(tmp_path, "greedy", "random", points=1, settings=WEEKLY)
    Server(league, weeks_ago=1)
    send(league, "ada", PRINTING_BOT)
    monkeypatch.setattr("referee.league.entrants.upload_checks.take_from", fail)
    Server(league).attend()
    assert next_night(league).delay == "It waits. An upload that came in time cannot be checked yet."


def test_only_the_servers_own_night_is_taken_up_at_once(tmp_path):
    def stop(_progress):
        raise KeyboardInterrupt

    league = make_league(tmp_path, "greedy", "random", points=1, settings=WEEKLY)
    with pytest.raises(KeyboardInterrupt):
        play_night(league, practice=True, on_progress=stop)
    Server(league).attend()
    assert statuses(league) == ["unfinished"]
    (league.private_folder / "agenda.json").unlink()
    server = Server(league, weeks_ago=2, is_stopping=lambda: len(league.night_folders()) > 1)
    server.attend()
    with pytest.raises(KeyboardInterrupt):
        server.attend()
    assert statuses(league) == ["finished", "unfinished"]
    make_league(tmp_path, points=1, settings=WEEKLY.replace("THU", "FRI"))
    Server(league).attend()
    assert statuses(league) == ["finished", "finished"]
    assert_verifies(tmp_path)
