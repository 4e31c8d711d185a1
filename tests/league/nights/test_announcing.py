"""Announced nights, and what an organiser might try in order to steer or drop one."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from referee import api
from referee.api import HostError, InputError, League, announce, play_night, verify
from referee.league.nights.agenda import Agenda, save_agenda
from referee.league.nights.schedule import ScheduledNights
from referee.records.beacon import PUBLIC_CHAINS
from referee.records.formats import plain
from referee.web.site.writing import write_site
from tests.command import referee, referee_json, refusal_of
from tests.league.relay import running_relay, signature
from tests.league.staging import assert_verifies, make_league, send
from tests.organiser import export_night, invite
from tests.processes import wait_until
from tests.records.forging import all_findings, resealing_record
from tests.records.test_beacon import QUICKNET, ROUND
from tests.web.leagues import PRINTING_BOT
from tests.web.serving import served

SAMPLE = Path(__file__).parents[2] / "release/format-2/announced"


def deals_from(relay):
    return f'[deals]\nbeacon = "{relay.url}/"\nnotice = "1s"\n'


def copy_of(folder, place):
    return League(shutil.copytree(folder, place, symlinks=True))


@pytest.fixture(scope="module")
def relay():
    with running_relay() as running:
        yield running


@pytest.fixture(scope="module")
def stages(tmp_path_factory, relay):
    """A league before, during and after its announcement. All that can change in between does."""
    folder = tmp_path_factory.mktemp("announced")
    league = make_league(folder / "played", "greedy", points=1, settings=deals_from(relay))
    send(league, "ada", PRINTING_BOT)
    api.backup(league, folder / "before.tgz")
    made = referee_json("announce", "--at", "2s", "--league", league.folder)
    shutil.copy(made["path"], folder / "saved.json")
    copy_of(league.folder, folder / "waiting")
    make_league(league.folder, "late=random", "greedy=random", points=3)
    api.withdraw(league, "ada")
    referee_json("night", "--league", league.folder)
    return folder


@pytest.fixture
def waiting(stages, tmp_path):
    return copy_of(stages / "waiting", tmp_path / "league")


@pytest.fixture
def played(stages, tmp_path):
    return copy_of(stages / "played", tmp_path / "league")


def test_whoever_submits_after_the_announcement_is_told(stages, waiting, tmp_path):
    played = copy_of(stages / "played", tmp_path / "played")
    words = ("submit", "random", "--no-check", "--league")
    assert "is announced" in referee(*words, waiting.folder).stderr
    assert "is announced" not in referee(*words, played.folder).stderr
    with served(waiting) as server:
        sent = referee(
            "submit", "random", "--to", server.url, "--token", invite(waiting, "eve"), cwd=tmp_path
        )
    assert (sent.returncode, "is announced" in sent.stderr) == (0, True)


def test_the_commands_say_that_a_night_is_only_announced(waiting):
    assert "is announced" in referee("standings", "--night", "1", "--league", waiting.folder).stderr
    assert "is announced" in referee("export", "1", "--league", waiting.folder).stderr
    assert "has no night" in referee("export", "2", "--league", waiting.folder).stderr


def test_the_site_describes_the_night_as_announced_whatever_has_changed_since(waiting, tmp_path):
    make_league(waiting.folder, "late=random", points=3)
    write_site(waiting, tmp_path / "site")
    announced, later = (tmp_path / "site/league.html").read_text().split("After the announced night")
    assert "first to 1" in announced
    assert "first to 3" in later
    assert ">late<" not in (tmp_path / "site/projector.html").read_text()


def test_house_bots_are_counted_apart_as_in_the_night_itself(tmp_path, relay):
    league = make_league(tmp_path / "league", "greedy", "random", settings=deals_from(relay))
    referee_json("submit", "counter", "--house", "--no-check", cwd=tmp_path)
    assert "2 bots and 1 house bot." in referee("announce", cwd=tmp_path).stdout
    write_site(league, tmp_path / "site")
    assert "2 bots and 1 house bot," in (tmp_path / "site/index.html").read_text()


def findings_for_a_holder(stages, league):
    return "\n".join(all_findings(league.folder, receipts=[stages / "saved.json"]))


def test_the_night_is_the_announced_one_and_later_entries_belong_to_the_next(stages, played, tmp_path):
    plan = json.loads((played.night_folder() / "night.json").read_text())["plan"]
    assert ([bot["name"] for bot in plan["entrants"]], plan["points"]) == (["ada", "greedy"], 1)
    beacon = plan["beacon"]
    assert beacon["signature"] == signature(beacon["round"], 1234567)
    export = export_night(played.night_folder(), tmp_path).path
    said = referee(
        "verify", export, "--receipt", stages / "saved.json", "--receipt", played.receipts.files()[0]
    )
    proved, on_trust = said.stdout.split("Proved:")[1].split("Taken on trust:")
    assert f"round {beacon['round']} of the chain with the key" in said.stdout
    assert ("those of your announcement" in proved, "could not try" in proved) == (True, False)
    assert "cannot sign for that chain" in on_trust
    play_night(played, played.settings(["points=1"]))
    assert_verifies(played.folder, receipts=played.receipts.files()[2:])
    deals = [
        claim for claim in referee_json("verify", played.folder)["on_trust"] if claim["topic"] == "deals"
    ]
    assert [(claim["nights"][0][:3], "--receipt" in claim["sentence"]) for claim in deals] == [
        ("001", False),
        ("001", True),
        ("002", True),
        ("002", False),
    ]


def test_a_receipt_from_after_the_announcement_is_for_the_night_after(played, tmp_path):
    late = played.receipts.files()[2]
    for night in (played.folder, export_night(played.night_folder(), tmp_path).path):
        report = verify([night], receipts=[late])
        assert report.problems == []
        assert f"{late} is for the night after 001-" in report.notes[0]


def test_nothing_comes_between_an_announcement_and_its_night(waiting):
    for attempt in (
        lambda: announce(waiting),
        lambda: play_night(waiting, seed="mine"),
        lambda: play_night(waiting, practice=True),
        lambda: api.retire_secret(waiting, "I would like other deals"),
    ):
        with pytest.raises(InputError, match=r"Night 001-\S+ is announced"):
            attempt()
    assert "are fixed" in referee("night", "--set", "points=2", "--league", waiting.folder).stderr
    assert waiting.night_folders() == []
    assert "Announced: night 001" in referee("nights", "--league", waiting.folder).stdout


def test_a_night_that_counts_needs_an_announcement_of_a_round_to_come(tmp_path, relay):
    league = make_league(tmp_path, "greedy", "random", points=1, settings=deals_from(relay))
    for seed in (None, "mine"):
        with pytest.raises(InputError, match="announced first"):
            play_night(league, league.settings(["counts=true"]), seed=seed)
    with pytest.raises(InputError, match="has passed"):
        announce(league, at=datetime.now(UTC) - timedelta(seconds=2))
    with pytest.raises(InputError, match="set beacon under"):
        announce(league, league.settings(["beacon=none"]))
    assert "is not a time" in referee("announce", "--at", "Thursday", "--league", tmp_path).stderr
    assert play_night(league, practice=True).plan.format == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"schemeID": "pedersen-bls-chained"}, "its scheme is not"),
        ({"period": 0}, "period"),
        ({"public_key": "c" + "0" * 191}, "is no key"),
        ({"public_key": QUICKNET.public_key}, "not that chain's times"),
    ],
)
def test_a_chain_that_cannot_be_checked_is_not_announced(tmp_path, changes, message):
    with running_relay() as relay:
        league = make_league(tmp_path, settings=deals_from(relay))
        relay.info |= changes
        with pytest.raises(HostError, match=message):
            announce(league)
    with pytest.raises(HostError, match="Cannot reach the beacon"):
        announce(league)


def test_a_relay_cannot_pass_off_its_own_chain_as_the_public_one(tmp_path, relay):
    league = make_league(tmp_path, settings=f'[deals]\nbeacon = "{relay.url}/{QUICKNET.hash}"')
    with pytest.raises(HostError, match="not the chain that its address names"):
        announce(league)


def test_a_beacon_that_is_down_or_lies_makes_the_night_wait(waiting, relay, monkeypatch):
    answers = [
        lambda number: None,
        lambda number: relay.honest_round(number - 1),
        lambda number: "no round",
        lambda number: {"round": number, "signature": signature(number, 7)},
        relay.honest_round,
    ]
    news = []

    def on_news(text):
        assert waiting.night_folders() == []
        if "The night waits" in text:
            news.append(text)
            monkeypatch.setattr(relay, "round", answers[len(news)])

    wait_until(lambda: waiting.open_announcement().beacon.time < datetime.now(UTC))
    monkeypatch.setattr(relay, "round", answers[0])
    monkeypatch.setattr("referee.league.nights.relay._MOST_SECONDS_BETWEEN_TRIES", 0)
    assert play_night(waiting, on_news=on_news).status == "finished"
    for text, cause in zip(
        news, ("status 404", "false signature", "not answer as", "false signature"), strict=True
    ):
        assert cause in text


def test_an_announced_night_that_is_abandoned_or_left_unplayed_shows(stages, waiting):
    wait_until(lambda: waiting.open_announcement().beacon.time < datetime.now(UTC))
    assert "OVERDUE" in verify([waiting.folder]).notes[0]
    assert "was announced, and has no record here" in findings_for_a_holder(stages, waiting)
    api.abandon_night(waiting)
    assert "was announced, and then abandoned" in findings_for_a_holder(stages, waiting)
    assert "not abandoned because of its deals" in referee("verify", waiting.folder).stdout
    assert announce(waiting).night.startswith("002")
    assert_verifies(waiting.folder)


def test_an_honest_league_is_not_blamed_for_a_night_that_was_not_given(stages, played, relay):
    assert "was not given" in verify([stages / "saved.json"]).notes[0]
    first = played.night_folder()
    (played.folder / "league.toml").write_text(deals_from(relay))
    coming = announce(played, at=datetime.now(UTC) + timedelta(hours=1))
    assert referee("verify", played.folder).stdout.endswith("1 night's record.\n")
    with pytest.raises(InputError, match="announces night 002"):
        verify([first], receipts=[coming.path])
    assert "is still to come" in all_findings(played.folder, receipts=[coming.path])[0]


def test_whoever_saved_an_announcement_catches_a_league_that_starts_again_without_it(stages, tmp_path):
    api.restore(stages / "before.tgz", tmp_path)
    announce(League(tmp_path))
    play_night(League(tmp_path))
    assert_verifies(tmp_path)
    found = findings_for_a_holder(stages, League(tmp_path))
    assert "both claim to be the league's record 1" in found
    assert "is not as it was announced" in found


def test_a_referee_that_passes_over_its_announcement_is_caught_by_anyone(waiting, monkeypatch):
    monkeypatch.setattr(League, "announced_folder", lambda league: None)
    play_night(waiting, practice=True)
    assert "was announced before it, and dropped" in all_findings(waiting.folder)[0]


@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (lambda beacon: beacon.update(signature=signature(beacon["round"], 7)), "did not sign round"),
        (lambda beacon: beacon.update(signature=None), "played without its beacon's round"),
        (lambda beacon: beacon.update(round=5, signature=signature(5, 1234567)), "beacon.round is 5"),
        (lambda beacon: beacon.update(plain(ROUND)), "not as it was announced"),
    ],
)
def test_a_forged_round_is_found(played, forge, message):
    with resealing_record(played.night_folder() / "night.json", played.vault.key()) as record:
        forge(record["plan"]["beacon"])
    found = "\n".join(all_findings(played.folder))
    assert message in found
    assert "wrong-deal" in found


def test_only_a_public_chain_and_a_saved_announcement_prove_the_organiser_blind(stages, monkeypatch):
    def is_proved(**given):
        return any("could not try" in claim.sentence for claim in verify([stages / "played"], **given).proved)

    held = {"receipts": [stages / "saved.json"]}
    assert not is_proved(**held)
    monkeypatch.setitem(PUBLIC_CHAINS, League(stages / "waiting").open_announcement().beacon.chain, "ours")
    assert (is_proved(**held), is_proved()) == (True, False)


def test_a_rulings_games_have_the_same_deals_and_need_no_beacon(stages, played, relay, monkeypatch):
    monkeypatch.setattr(relay, "round", lambda number: None)
    api.make_ruling(played, api.Ruling(api.Action.VOID, "The host was swapping", "round-robin-1-1", 1))
    first, again = (api.read_replay(path) for path in played.night_folder().glob("*/game-1*.jsonl"))
    assert first.header.deck == again.header.deck
    assert_verifies(played.folder, receipts=[stages / "saved.json"])


def test_a_restored_league_keeps_its_announcement_or_takes_it_from_the_site(stages, waiting, tmp_path):
    name = f"nights/{waiting.announced_folder().name}/announcement.json"
    write_site(waiting, site := tmp_path / "site")
    assert (site / name).read_bytes() == (stages / "saved.json").read_bytes()
    assert f'href="{name}"' in (site / "index.html").read_text()
    api.restore(stages / "before.tgz", tmp_path / "unaware")
    assert "1 signed record that this league lacks" in refusal_of(
        "site", site, "--league", tmp_path / "unaware"
    )
    assert api.restore(stages / "before.tgz", tmp_path / "aware", site=site).damage is None
    assert League(tmp_path / "aware").open_announcement() == waiting.open_announcement()
    api.backup(waiting, tmp_path / "during.tgz")
    assert api.restore(tmp_path / "during.tgz", tmp_path / "again").commitment is None
    play_night(League(tmp_path / "again"))
    assert_verifies(tmp_path / "again", receipts=[stages / "saved.json"])


@pytest.mark.parametrize("lost", ["nights/*/announcement.json", "private/" + "?" * 64 + ".secret"])
def test_an_announced_night_that_cannot_be_played_is_given_up_on_record(stages, waiting, lost):
    next(waiting.folder.glob(lost)).unlink()
    with pytest.raises(InputError, match="The league is damaged"):
        api.abandon_night(waiting)
    api.record_loss(waiting, "The disk failed", change_results=True)
    api.retire_secret(waiting, "Its night is lost")
    assert announce(waiting).night.startswith("002")
    assert_verifies(waiting.folder)
    assert "saved.json: " in findings_for_a_holder(stages, waiting)


def test_a_scheduled_night_announces_itself_when_entries_close(tmp_path, relay):
    schedule = '[schedule]\ncron = "0 19 1 1 *"\ntimezone = "UTC"\n[entries]\nclose = "2h before"\n'
    league = make_league(tmp_path, "greedy", "random", points=1, settings=deals_from(relay) + schedule)
    night = api.next_night(league).at
    for before, is_announced in ((timedelta(minutes=121), False), (timedelta(minutes=119), True)):
        ScheduledNights(league, api.Venue(), clock=lambda before=before: night - before).attend()
        assert bool(league.open_announcement()) == is_announced
    assert league.open_announcement().beacon.time == night + timedelta(seconds=1)


@pytest.mark.parametrize("close", ["30m before", "{night:%Y}-01-01 18:30"])
def test_the_notice_shuts_out_no_entry_that_is_in_time(tmp_path, relay, close):
    night = datetime(datetime.now(UTC).year + 1, 1, 1, 19, tzinfo=UTC)
    settings = f'[deals]\nbeacon = "{relay.url}"\n[entries]\nclose = "{close.format(night=night)}"\n'
    schedule = '[schedule]\ncron = "0 19 1 1 *"\ntimezone = "UTC"\n'
    league = make_league(tmp_path, "greedy", "random", settings=settings + schedule)
    for before, is_announced in ((timedelta(minutes=31), False), (timedelta(minutes=29), True)):
        ScheduledNights(league, api.Venue(), clock=lambda before=before: night - before).attend()
        assert bool(league.open_announcement()) == is_announced


def test_nights_ten_minutes_apart_get_one_announcement_with_an_hours_notice(tmp_path, relay):
    settings = f'[deals]\nbeacon = "{relay.url}"\n[schedule]\ncron = "*/10 * * * *"\n'
    league, start = make_league(tmp_path, "greedy", "random", settings=settings), datetime.now(UTC)
    for minutes in range(0, 60, 10):
        ScheduledNights(league, api.Venue(), clock=lambda at=start + timedelta(minutes=minutes): at).attend()
        assert (
            api.next_night(league).at == league.open_announcement().beacon.time > start + timedelta(hours=1)
        )
    assert (len(league.numbered_folders()), api.next_night(league).delay) == (1, None)


def test_a_missed_night_gives_notice_and_waits_for_its_beacon(tmp_path, relay, monkeypatch):
    schedule = '[schedule]\ncron = "0 19 1 1 *"\n'
    league = make_league(tmp_path, "greedy", "random", points=1, settings=deals_from(relay) + schedule)
    save_agenda(league, Agenda(str(league.settings().timetable), datetime.now(UTC) - timedelta(days=400)))

    def delay_after_a_restart():
        ScheduledNights(league, api.Venue()).attend()
        return api.next_night(league).delay

    with monkeypatch.context() as patch:
        patch.setattr(relay, "round", lambda number: None)
        assert "beacon is down" in wait_until(delay_after_a_restart)
    assert [delay_after_a_restart(), delay_after_a_restart(), league.open_announcement()] == [None] * 3
    assert [(night.status, bool(night.beacon)) for night in verify([tmp_path]).nights] == [("finished", True)]


def test_the_stored_sample_verifies_offline():
    (announcement,) = SAMPLE.glob("nights/*/announcement.json")
    assert json.loads(announcement.read_text())["format"] == 2
    assert_verifies(SAMPLE, receipts=[announcement])
