import pytest

from referee.league.invites import Invite
from referee.web.messages import Purpose, Stage
from referee.web.server import inbox as limits
from referee.web.server.inbox import BusyError, Inbox


def send(inbox, name, purpose=Purpose.SUBMIT):
    with inbox.receiving(Invite(name, "", ""), purpose, "bot.py") as upload:
        inbox.file_of(upload).write_text("pass")
    return upload


def test_a_later_upload_replaces_a_waiting_one_of_its_kind_and_goes_to_the_back(tmp_path):
    inbox = Inbox(tmp_path)
    first, other, check, second = (
        send(inbox, "a"),
        send(inbox, "b"),
        send(inbox, "a", Purpose.CHECK),
        send(inbox, "a"),
    )
    assert inbox.waiting() == [other, check, second]
    assert [(each.ahead, each.outcome) for each in inbox.uploads_of("a")] == [
        (2, None),
        (1, None),
        (0, "unchecked"),
    ]
    assert not inbox.file_of(first).exists()
    assert inbox.take(first) is None


def test_a_full_queue_takes_no_newcomer_but_lets_an_entrant_replace_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING", 2)
    inbox = Inbox(tmp_path)
    send(inbox, "a")
    second = send(inbox, "b")
    with pytest.raises(BusyError, match="queue of uploads is full"):
        send(inbox, "c")
    send(inbox, "a")
    inbox.take(second)
    assert send(inbox, "c") in inbox.waiting()


def test_an_entrant_sends_one_file_at_a_time(tmp_path):
    inbox = Inbox(tmp_path)
    with inbox.receiving(Invite("a", "", ""), Purpose.CHECK, "bot"):
        with pytest.raises(BusyError, match="under way"):
            send(inbox, "a")
        send(inbox, "b")
    send(inbox, "a")


def test_the_rate_limit_lifts_with_time_and_only_the_latest_reports_are_kept(tmp_path, monkeypatch):
    inbox = Inbox(tmp_path)
    for _ in range(limits.MAX_UPLOADS):
        send(inbox, "a")
    with pytest.raises(BusyError, match="20 uploads in 10 minutes"):
        send(inbox, "a")
    monkeypatch.setattr(limits, "WITHIN_SECONDS", 0)
    send(inbox, "a")
    assert len(inbox.uploads_of("a")) == len(list(tmp_path.iterdir())) == limits.REPORTS_KEPT + 1


def test_the_next_server_goes_on_with_what_waited_but_not_with_what_was_being_checked(tmp_path):
    before = Inbox(tmp_path)
    before.take(send(before, "a"))
    waiting = send(before, "b")
    (tmp_path / "half" / "bot").mkdir(parents=True)
    after = Inbox(tmp_path)
    with after.opened():
        assert after.waiting() == [waiting]
        assert [(each.stage, each.outcome) for each in after.uploads_of("a")] == [(Stage.DONE, "unchecked")]
        assert not (tmp_path / "half").exists()
