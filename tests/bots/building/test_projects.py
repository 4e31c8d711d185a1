"""Projects that their own tools generated, with real dependencies, through the real command."""

import json
import re
import shutil

import pytest

from referee.api import League
from tests.bots.building import projects
from tests.bots.building.registries import publish_json_net, registry
from tests.bots.submitting import stored_names
from tests.command import referee, referee_json
from tests.league.staging import replays_in

pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]

# With what each is built, and what is started.
READINGS = {
    "cmake": (r'"CMakeLists.txt" was built with cmake [\d.]+, c\+\+ ', "./cmake-build/MyBot"),
    "maven": (
        r'"pom.xml" was built with javac [\d.]+ and packages from the maven registry, by: javac ',
        "java -cp 'classes:src/main/resources:fetched/*' club.App",
    ),
    "npm": (
        r'"package.json" was built with npm .* npm registry. It has nothing to compile',
        "node ./index.js",
    ),
    "typescript": (r'"package.json" was built with .*, by: npm run --silent build', "node ./dist/index.js"),
    "gradle": (
        r'"app/build.gradle.kts" was built with kotlinc [\d.]+, javac ',
        "java -cp 'classes:fetched/*' org.example.app.AppKt",
    ),
    "notebook": (r"It gets more_itertools-", "python3 ./bot.py"),
    "go": (r'"go.mod" was built with go .* go registry, by: go build', "./bot"),
    "cargo": (
        r'"Cargo.toml" was built with rustc .* cargo registry, by: cargo build',
        "./target/release/cargo-bot",
    ),
    "dotnet": (r'"Sharp/Sharp.csproj" was built with dotnet .* nuget registry', "dotnet Sharp.dll"),
}
NO_NETWORK = dict.fromkeys(("http_proxy", "https_proxy"), "none://")


def test_a_night_of_projects_with_no_bot_toml_plays_offline_and_verifies(tmp_path):
    league = League.create(tmp_path / "league")
    folders = [getattr(projects, tool)(tmp_path / f"{tool}-bot") for tool in READINGS]
    assert not list(tmp_path.glob("*-bot/**/bot.toml"))
    with registry(tmp_path / "nuget") as nuget:
        publish_json_net(nuget)
        projects.edit(
            league.folder / "league.toml", "\n# maven =", f'\nnuget = "{nuget.url}/index.json"\n# maven ='
        )
        done = referee("submit", *folders, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr

    entered = json.loads(done.stdout)["submissions"]
    for submission, (built, started) in zip(entered, READINGS.values(), strict=True):
        assert re.match(built, submission["reading"][0]), submission["reading"]
        assert submission["reading"][-1] == f"It is started by: {started}"
        kept = stored_names(league.store.get(submission["digest"]))
        assert not [name for name in kept if re.search(r"/typescript/|/obj/|\.(o|rlib)$|CMakeFiles", name)]
    assert "hunter2" not in (league.folder / "league.toml").read_text() + done.stdout

    shutil.rmtree(league.store.root / "cache")
    gauntlet = ("--set", "format=gauntlet", "--set", "challenger=cmake-bot", "--set", "points=1")
    referee_json("night", *gauntlet, cwd=tmp_path, env=NO_NETWORK)
    replays = replays_in(league.night_folder())
    assert {name for replay in replays for name in replay.header.names} == {each.name for each in folders}
    assert {replay.result.reason for replay in replays} == {"played-out"}
    referee_json("verify", league.night_folder(), cwd=tmp_path)
