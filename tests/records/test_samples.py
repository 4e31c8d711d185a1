"""Files that version 1.0 wrote. Every later version must verify them, so they are never written again."""

from pathlib import Path

import pytest

from referee.api import read_replay, verify
from referee.records.transcript import explain
from referee.scoring.series import Reason

SAMPLES = Path(__file__).with_name("samples")
LEAGUE_KEY = "1277-acf9-98b4-8a1f-27ab-0bd5-dc69-9ef0"


@pytest.mark.parametrize("reason", [reason for reason in Reason if reason is not Reason.AWARDED])
def test_there_is_a_sample_of_each_reason_and_it_verifies(reason):
    path = SAMPLES / "games" / f"{reason}.jsonl"
    assert verify([path]).problems == []
    assert read_replay(path).result.reason is reason


def test_the_sample_league_verifies_with_its_rulings_and_its_receipt():
    report = verify([SAMPLES / "league"], key=LEAGUE_KEY, receipts=[SAMPLES / "league/receipt.json"])
    assert (report.problems, report.notes, report.replays) == ([], [], 5)
    assert [night.rulings for night in report.nights] == [2, 0]


@pytest.mark.parametrize("reason", ["illegal-move", "timeout"])
def test_the_disputes_page_quotes_the_verdicts_of_the_samples(reason):
    page = (SAMPLES.parents[2] / "docs/guides/check-a-result.md").read_text(encoding="utf-8")
    *grounds, _ = explain(read_replay(SAMPLES / "games" / f"{reason}.jsonl")).splitlines()
    assert "\n".join(["```text", *grounds, "```"]) in page
