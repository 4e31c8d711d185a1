import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from referee.base.limits import MIB, Limits
from referee.bots.runtime.host import find_runtime, python_runtime, runtime_versions
from tests.bots.submitting import ECHO, Link, file_of, folder_of, printed, refusal, run


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, and no runtime on the PATH."""
    for variable in ("JAVA_HOME", "NVM_DIR", "SDKMAN_DIR", "CONDA_PREFIX"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path}/home/shims:.")
    return tmp_path / "home"


def install(path, content=ECHO):
    file_of(path, content).chmod(0o755)
    return path


@pytest.mark.parametrize("place", [".nvm/versions/node/v22.1.0", "miniforge3", "miniconda3/envs/durak"])
def test_node_is_found_where_it_is_installed_and_nothing_else_of_home_is_opened(store, sandbox, home, place):
    node = install(home / place / "bin" / "node")
    bot = store.add(file_of(home / "sharp.js", "//"))
    assert store.program(bot.digest).readable == (node,)
    assert printed(sandbox, store, bot) == "./bot.js"


def test_the_newest_node_is_taken_and_a_shim_or_a_bots_own_is_passed_over(home, monkeypatch):
    install(home / "shims" / "node", "#!/bin/sh\n")
    monkeypatch.chdir(install(home / "submitted" / "node").parent)
    install(home / ".nvm/versions/node/v9.11.2/bin/node")
    newest = install(home / ".nvm/versions/node/v22.1.0/bin/node")
    assert find_runtime("node").executable == newest


def test_sdkmans_current_java_is_opened_whole_and_alone(home):
    jdk = home / ".sdkman/candidates/java/21-tem"
    install(jdk / "bin" / "java")
    folder_of(jdk.parent, {"21-tem/lib/jvm.cfg": "", "current": Link("21-tem")})
    assert [path for path in find_runtime("java").readable if home in path.parents] == [jdk / "bin/java", jdk]


def test_a_bot_cannot_choose_what_is_opened_to_it(store, home, tmp_path):
    plain = store.program(store.add(file_of(tmp_path / "plain.py", "pass")).digest)
    python, private = install(home / "secrets/bin/python3"), install(home / "shims/private-tool")
    by_shebang = file_of(tmp_path / "script", f"#!{python}\n")
    by_run = folder_of(tmp_path / "mine", {"bot.toml": f'run = "{python} bot.py"', "bot.py": ""})
    for submission in (by_shebang, by_run):
        assert store.program(store.add(submission).digest).readable == plain.readable
    assert "not installed" in refusal(store, file_of(tmp_path / "other", f"#!{private}\n"))


def test_the_versions_name_what_a_bot_gets(home):
    install(home / "shims" / "node", ECHO)
    versions = runtime_versions()
    assert versions["Python"] == platform.python_version()
    assert versions["Node.js"] in subprocess.check_output([home / "shims/node", "--version"], text=True)


@pytest.mark.toolchains
def test_a_real_node_in_nvm_runs_a_lone_file_and_a_wrapper(store, sandbox, tmp_path, request):
    real = Path(shutil.which("node")).resolve()
    home = request.getfixturevalue("home")
    node = install(home / ".nvm/versions/node/v20.0.0/bin/node", real.read_bytes())
    source = "console.log(process.execPath)"
    wrapped = {"bot.toml": 'run = "sh start.sh"', "start.sh": "node bot.mjs", "bot.mjs": source}
    for submission in (file_of(tmp_path / "lone.js", source), folder_of(tmp_path / "wrapped", wrapped)):
        assert printed(sandbox, store, store.add(submission)) == str(node)


@pytest.mark.toolchains
def test_a_lone_jar_writes_to_its_scratch_folder_and_keeps_its_heap_under_the_limit(store, sandbox, tmp_path):
    source = """public class Bot { public static void main(String[] none) throws Exception {
        java.io.File.createTempFile("native", ".so");
        System.out.println(Runtime.getRuntime().maxMemory()); } }"""
    subprocess.run(["javac", file_of(tmp_path / "Bot.java", source)], check=True)
    subprocess.run(["jar", "cfe", "sharp.jar", "Bot", "Bot.class"], cwd=tmp_path, check=True)
    program = store.program(store.add(tmp_path / "sharp.jar").digest, Limits(memory=300 * MIB))
    ending, output = run(sandbox, program)
    assert ending.exit_status == 0, output
    assert 150 * MIB < int(output.split()[-1]) <= 200 * MIB


@pytest.mark.parametrize("file", ["lone.py", "package/__init__.py"])
def test_a_module_that_is_copied_for_bots_is_copied_again_after_an_upgrade(tmp_path, monkeypatch, file):
    name = Path(file).parts[0].removesuffix(".py")
    installed = file_of(tmp_path / "site" / file, "print('old')")
    monkeypatch.syspath_prepend(tmp_path / "site")
    # As in an installation that is root's, and has no bytecode.
    monkeypatch.setattr("compileall.compile_dir", lambda *_, **__: False)
    monkeypatch.setattr("os.access", lambda *_: False)

    def imported():
        python = python_runtime(tmp_path / "cache", modules=(name,)).executable
        return subprocess.check_output([python, "-c", f"import {name}"], text=True)

    assert imported() == "old\n"
    installed.write_text("print('newer')")
    assert imported() == "newer\n"
