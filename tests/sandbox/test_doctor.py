import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from referee.cli import options
from referee.cli.main import build_app
from referee.sandbox.doctor import Outcome, examine, require_protection
from referee.sandbox.isolation import Isolation


def run_doctor(*flags):
    command = [sys.executable, "-c", "from referee.cli.main import main; main()", "doctor", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def without_landlock(monkeypatch):
    def isolation_from(_no_sandbox, gaps):
        return Isolation(accepted_gaps=frozenset(gaps or ()), landlock_cap=0)

    monkeypatch.setattr(options, "isolation_from", isolation_from)


def test_the_doctor_finds_that_every_promise_holds():
    result = run_doctor()
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("In force: landlock-")
    assert result.stdout.endswith("Every promise holds here.\n")


def test_json_lists_each_attempt():
    report = json.loads(run_doctor("--json").stdout)
    assert (report["format"], report["ready"], report["gaps"]) == (1, True, [])
    findings = {finding["name"]: finding for finding in report["findings"]}
    assert findings["connecting"]["attempts"]["connect over TCP"] == "stopped"
    assert findings["lingering"]["holds"]
    assert [extra["name"] for extra in report["extras"]] == ["cgroup"]


def test_a_misspelt_gap_is_a_wrong_call():
    result = run_doctor("--accept-gap", "file")
    assert (result.returncode, result.stdout) == (2, "")
    assert 'Did you mean "files"?' in result.stderr


@pytest.mark.usefixtures("without_landlock")
def test_a_gap_is_shown_with_what_got_through_and_how_to_close_it():
    result = CliRunner().invoke(build_app(), ["doctor"])
    assert result.exit_code == 1
    for words in ("FAILS", "it could read a private file", "Use Linux 5.13", "--accept-gap files"):
        assert words in result.output


@pytest.mark.usefixtures("without_landlock")
def test_an_accepted_gap_is_still_shown():
    result = CliRunner().invoke(build_app(), ["doctor", "--accept-gap", "files"])
    assert result.exit_code == 0
    assert "it could read a private file" in result.output
    assert "FAILS" not in result.output


def test_without_landlock_the_other_promises_still_hold():
    isolation = Isolation(landlock_cap=0, accepted_gaps=frozenset({"files"}))
    require_protection(isolation)
    findings = {finding.name: finding for finding in examine(isolation).findings}
    assert findings["reading"].attempts["read a private file"] is Outcome.WORKED
    assert all(findings[name].holds for name in ("connecting", "signalling", "straying", "escalating"))
