"""Runtimes that the organiser has installed outside the system's folders."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from referee.api import HostError, InputError, League
from referee.bots.policy import DependencyPolicy
from tests.bots.submitting import file_of, folder_of, printed, refusal

CONDA = Path("/opt/runtimes")  # made by .ci/toolchains
FROM_CONDA = DependencyPolicy(runtimes=(str(CONDA),))
SCRIPT = "#!/usr/bin/env lisp\necho hello"
C_SHARP = """
System.GC.Collect();
System.Console.WriteLine(await System.Threading.Tasks.Task.Run(() => "hello"));
"""


@pytest.fixture
def lisp(tmp_path):
    """A shell under another name."""
    (tmp_path / "lisp-1.0" / "bin").mkdir(parents=True)
    return Path(shutil.copy("/bin/sh", tmp_path / "lisp-1.0" / "bin" / "lisp")).parents[1]


def test_the_leagues_setting_finds_an_interpreter_for_scripts_and_wrappers(sandbox, lisp, tmp_path):
    league, script = League.create(tmp_path / "league"), file_of(tmp_path / "script", SCRIPT)
    assert "[dependencies] runtimes" in refusal(league.store, script)
    (league.folder / "league.toml").write_text(f'[dependencies]\nruntimes = ["{lisp}"]')
    for submission in (script, file_of(tmp_path / "wrapper.sh", "lisp -c 'echo hello'")):
        bot = league.store.add(submission, league.settings().dependencies)
        assert printed(sandbox, League(league.folder).store, bot) == "hello"


def test_a_worker_names_its_own_in_the_environment(store, sandbox, lisp, tmp_path, monkeypatch):
    monkeypatch.setenv("REFEREE_RUNTIMES", str(lisp))
    assert printed(sandbox, store, store.add(file_of(tmp_path / "script", SCRIPT))) == "hello"


@pytest.mark.parametrize(
    ("folder", "cause"), [("~/no-such-lisp", "is not a folder"), ("/", "holds the home")]
)
def test_a_wrong_folder_is_the_hosts_fault(store, tmp_path, folder, cause):
    with pytest.raises(HostError, match=cause):
        store.add(file_of(tmp_path / "script", SCRIPT), DependencyPolicy(runtimes=(folder,)))


def test_a_folder_must_be_given_whole(tmp_path):
    with pytest.raises(InputError, match="not a whole path"):
        League.create(tmp_path).settings(["runtimes=envs/ruby"])


@pytest.mark.toolchains
def test_ruby_from_conda_loads_its_libraries(store, sandbox, tmp_path):
    script = file_of(tmp_path / "mine.rb", 'require "json"\nputs JSON.parse("[7]")[0], RbConfig.ruby')
    assert printed(sandbox, store, store.add(script, FROM_CONDA)).split() == ["7", f"{CONDA}/bin/ruby"]


@pytest.mark.toolchains
def test_a_dotnet_program_starts_through_dotnet_and_through_its_own_launcher(store, sandbox, tmp_path):
    """The compiler is called directly, which is quick and needs no NuGet."""
    root = CONDA / "lib" / "dotnet"
    (sdk,), (runtime,) = root.glob("sdk/*"), root.glob("shared/Microsoft.NETCore.App/*")
    framework = {"name": runtime.parent.name, "version": runtime.name}
    placeholder = hashlib.sha256(b"foobar").hexdigest().encode()  # where a build writes the program's name
    files = {
        "Bot.cs": C_SHARP,
        "Bot.runtimeconfig.json": json.dumps({"runtimeOptions": {"framework": framework}}),
        "Bot": (sdk / "AppHostTemplate/apphost")
        .read_bytes()
        .replace(placeholder, b"Bot.dll".ljust(64, b"\0")),
    }
    folder = folder_of(tmp_path / "mine", files)
    libraries = [f"-r:{runtime}/System.{name}.dll" for name in ("Private.CoreLib", "Runtime", "Console")]
    compiler = [root / "dotnet", sdk / "Roslyn/bincore/csc.dll", *libraries, "-out:Bot.dll", "Bot.cs"]
    subprocess.run(compiler, cwd=folder, env={"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}, check=True)
    for command in ("dotnet Bot.dll", "./Bot"):
        (folder / "bot.toml").write_text(f'run = "{command}"')
        assert printed(sandbox, store, store.add(folder, FROM_CONDA)) == "hello"
