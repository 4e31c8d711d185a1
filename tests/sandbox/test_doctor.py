import json
import subprocess

import pytest
from typer.testing import CliRunner

from referee.api import HostError, InputError, Isolation
from referee.base.limits import Limits
from referee.cli import options
from referee.cli.main import build_app
from referee.league import host
from referee.sandbox import sandbox
from referee.sandbox.doctor import Outcome, examine, require_limits, require_protection
from referee.sandbox.isolation import OlderKernel
from tests.command import command_line, referee
from tests.league.staging import make_league
from tests.sandbox.running import PATIENCE, start_referee

WITHOUT_LANGUAGES = "from referee.league import host; host.languages_of_host = lambda _: ({}, {})"


@pytest.fixture
def doctor(monkeypatch):
    """The command, less its slowest part: asking every compiler and runtime for its version."""
    monkeypatch.setattr(host, "languages_of_host", lambda _: ({}, {}))
    return lambda *flags: CliRunner().invoke(build_app(), ["doctor", *flags])


@pytest.fixture
def without_landlock(monkeypatch):
    def isolation(flags):
        return OlderKernel(accepted_gaps=frozenset(flags.accept_gaps or ()), landlock_cap=0)

    monkeypatch.setattr(options.Sandbox, "isolation", isolation)


def test_the_doctor_finds_that_every_promise_holds():
    result = referee("doctor")
    assert (result.returncode, result.stderr) == (0, "")
    assert "\nIn force: landlock-" in result.stdout
    assert result.stdout.endswith("Every promise holds here.\n")


def test_json_lists_each_attempt(doctor):
    report = json.loads(doctor("--json").stdout)
    assert (report["format"], report["ready"], report["gaps"]) == (1, True, [])
    findings = {finding["name"]: finding for finding in report["findings"]}
    assert findings["connecting"]["attempts"]["connect over TCP"] == "stopped"
    assert findings["lingering"]["holds"]
    assert [extra["name"] for extra in report["extras"]] == ["cgroup"]


def test_a_misspelt_gap_is_a_wrong_call():
    result = referee("doctor", "--accept-gap", "file")
    assert (result.returncode, result.stdout) == (2, "")
    assert 'Did you mean "files"?' in result.stderr


@pytest.mark.usefixtures("without_landlock")
def test_a_gap_is_shown_with_what_got_through_and_how_to_close_it(doctor):
    result = doctor()
    assert result.exit_code == 1
    for words in ("FAILS", "it could read a private file", "Use Linux 5.13", "--accept-gap files"):
        assert words in result.output


@pytest.mark.usefixtures("without_landlock")
def test_an_accepted_gap_is_still_shown_and_the_other_promises_hold(doctor, monkeypatch):
    reports = []
    monkeypatch.setattr(host, "examine", lambda *words: reports.append(examine(*words)) or reports[0])
    result = doctor("--accept-gap", "files")
    assert result.exit_code == 0
    assert "it could read a private file" in result.output
    assert "FAILS" not in result.output
    require_protection(OlderKernel(landlock_cap=0, accepted_gaps=frozenset({"files"})))
    findings = {finding.name: finding for finding in reports[0].findings}
    assert findings["reading"].attempts["read a private file"] is Outcome.WORKED
    assert all(findings[name].holds for name in ("connecting", "signalling", "straying", "escalating"))


def under(ulimit, *words):
    """Runs a command of the referee's under a shell's limit."""
    command = command_line(*words, prelude=WITHOUT_LANGUAGES)
    shell = ["bash", "-c", f'ulimit {ulimit} && exec "$@"', "-"]
    return subprocess.run([*shell, *command], capture_output=True, text=True, check=False)


def test_a_ulimit_is_held_against_the_leagues_own_limits(tmp_path):
    report = json.loads(under("-n 256 -f 2000", "doctor", "--league", tmp_path, "--json").stdout)
    assert not report["ready"]
    assert [problem.split("`")[1] for problem in report["problems"]] == ["ulimit -H -n", "ulimit -H -f"]
    (tmp_path / "league.toml").write_text('[limits]\nopen_files = 256\nscratch = "1MiB"')
    assert under("-n 256 -f 2000", "doctor", "--league", tmp_path).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["league.toml"]


def test_a_check_under_a_low_ulimit_blames_the_host():
    result = under("-n 256", "check", "greedy")
    assert result.returncode == 3
    assert "`ulimit -H -n` is 256 on this host, but bots need 1024" in result.stderr


def test_a_night_under_a_low_ulimit_is_refused_before_it_begins(tmp_path):
    league = make_league(tmp_path / "league", "greedy", "random", points=1)
    result = under("-f 2000", "night", "--league", league.folder)
    assert result.returncode == 3
    assert "`ulimit -H -f` is 2000 on this host" in result.stderr
    assert league.night_folders() == []


def test_a_bot_inherits_no_soft_limit_that_is_below_its_needs(tmp_path):
    script = """
        import resource
        for kind, soft in (resource.RLIMIT_CPU, 600), (resource.RLIMIT_AS, 8 << 30):
            resource.setrlimit(kind, (soft, resource.getrlimit(kind)[1]))
        with Sandbox(BASE) as sandbox:
            print(output_of(sandbox, shell(Path(sys.argv[1]), "ulimit -t; ulimit -v")))
    """
    with start_referee(script, tmp_path) as process:
        assert process.communicate(timeout=PATIENCE)[0].split() == ["unlimited", str(65 << 20)]


def test_a_disk_with_less_room_than_a_bot_may_fill_is_a_problem():
    require_limits(Limits())
    with pytest.raises(HostError, match="free, but a bot may write"):
        require_limits(Limits(scratch=1 << 60))


def test_the_rules_are_tried_in_the_leagues_own_folder(doctor, tmp_path, monkeypatch):
    """A file system on which no rule matches is imitated by dropping the rules for one folder."""
    dropping = (
        "; from referee.sandbox.linux import landlock; grant = landlock._grant"
        "; landlock._grant = lambda *words: '/drive-c/' in words[1] or grant(*words); main()"
    )
    monkeypatch.setattr(sandbox, "_LAUNCH", sandbox._LAUNCH.replace("; main()", dropping))
    (drive := tmp_path / "drive-c").mkdir()
    result = doctor("--league", str(drive))
    assert result.exit_code == 1
    assert f"do not apply to the file system of {drive}" in result.output
    with pytest.raises(HostError, match="Move it to a Linux file system"):
        require_protection(Isolation(), drive)
    require_protection(Isolation(), tmp_path)


def test_a_misspelt_league_is_a_wrong_call(tmp_path):
    with pytest.raises(InputError, match="There is no folder"):
        host.examine_host(tmp_path / "leage", Isolation())
