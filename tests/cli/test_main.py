import subprocess
from pathlib import Path

import pytest

from referee import __version__
from tests.command import command_line, referee

_LIST_IMPORTS = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
_WINDOWS = "import sys, typer, sysconfig; sysconfig.get_paths(); sys.platform = 'win32'"


def test_help_groups_the_commands_by_role_and_imports_nothing_heavy():
    shown = referee("--help", prelude=_LIST_IMPORTS).stdout
    assert shown.index("Running a league:") < shown.index("  night  ") < shown.index("Settling a dispute:")
    assert not {"grpc", "msgspec", "cryptography", "sqlite3", "numpy"} & set(shown.splitlines()[-1].split())


def test_version_names_the_release():
    assert referee("--version").stdout == f"durak-referee {__version__}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["night"], "There is no league in league. Make one with `referee init`"),
        (["night", "--jobs", "0"], "--jobs"),
        (["night", "--resume", "--seed", "x"], "keeps its own settings"),
        (["nihgt"], "night"),
    ],
)
def test_a_wrong_call_gets_one_message_and_status_2(tmp_path, words, message):
    outcome = referee(*words, cwd=tmp_path)
    assert (outcome.returncode, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert "Traceback" not in outcome.stderr


def test_our_own_bug_is_called_one_and_its_traceback_goes_to_a_file(tmp_path):
    prelude = "import tempfile, referee.league.league as f; tempfile.tempdir = '.'; f.League.create = None"
    command = command_line("init", prelude=prelude)
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert outcome.returncode == 3
    assert outcome.stderr.startswith("Error: a bug in the referee")
    assert "Traceback" in Path(outcome.stderr.split()[-1].rstrip(".")).read_text()


def test_a_missing_extra_names_its_install_command(tmp_path):
    prelude = "import sys; sys.modules['distributed'] = None"
    outcome = referee(
        "match", "greedy", "random", "--scheduler", "tcp://127.0.0.1:1", prelude=prelude, cwd=tmp_path
    )
    assert outcome.returncode == 2
    assert "pip install '.[cluster]'" in outcome.stderr


@pytest.mark.parametrize("words", [["night"], ["submit", "greedy"], ["match", "greedy", "random"]])
def test_on_windows_a_command_that_needs_unix_points_to_wsl2(tmp_path, words):
    outcome = referee(*words, prelude=_WINDOWS, cwd=tmp_path)
    assert outcome.returncode == 2
    assert "WSL2" in outcome.stderr


def test_without_fcntl_windows_still_lists_and_describes_every_command(tmp_path):
    prelude = f"{_WINDOWS}; sys.modules['fcntl'] = None"
    assert referee("--help", prelude=prelude).stdout == referee("--help").stdout
    assert "Run a night between the entrants." in referee("night", "--help", prelude=prelude).stdout
    assert "--to URL" in referee("submit", "--help", prelude=prelude).stdout
    assert "WSL2" in referee("standings", "--season", "spring", prelude=prelude, cwd=tmp_path).stderr


@pytest.mark.parametrize("name", ["init", "standings", "withdraw", "roster", "backup", "verify", "site"])
def test_a_command_that_runs_no_bot_loads_nothing_that_does(name):
    loaded = referee(name, "--help", prelude=_LIST_IMPORTS).stdout.splitlines()[-1].split()
    assert "msgspec" in loaded
    assert not {"grpc", "numpy", "fastapi"} & set(loaded)


@pytest.mark.parametrize("words", [["standings"], ["games"], ["report", "bot"], ["roster"], ["grades"]])
def test_json_and_csv_do_not_go_together(tmp_path, words):
    outcome = referee(*words, "--json", "--csv", cwd=tmp_path)
    assert (outcome.returncode, outcome.stderr) == (2, "Error: Choose one of --json and --csv.\n")
