"""What is refused, or told, from a project's build files alone. No compiler is needed."""

import json
import os
import re

import pytest

from referee.bots.building import cache
from referee.bots.policy import DependencyPolicy
from tests.bots.submitting import TINY, folder_of, refusal
from tests.command import referee, referee_json, refusal_of

BY_NAME = "but the league fetches only from its own registry, by name and version"
GIT = "https://student:hunter2@git.example/cards"


def pom(inner):
    return {"pom.xml": f'<project xmlns="http://maven.apache.org/POM/4.0.0">{inner}</project>', "A.java": ""}


def dependency(inner):
    names = "<groupId>club</groupId><artifactId>cards</artifactId>"
    return pom(f"<dependencies><dependency>{names}{inner}</dependency></dependencies>")


def gradle(script):
    return {"build.gradle": script, "A.java": ""}


def npm(**about):
    return {"package.json": json.dumps(about), "index.js": ""}


def cargo(lines):
    return {"Cargo.toml": f'[package]\nname = "a"\n{lines}', "src/main.rs": ""}


def go(lines):
    return {"go.mod": f"module a\n{lines}", "main.go": ""}


def csharp(items):
    return {
        "A.csproj": f'<Project Sdk="Microsoft.NET.Sdk"><ItemGroup>{items}</ItemGroup></Project>',
        "A.cs": "",
    }


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (pom(f"<repositories><repository><url>{GIT}</url></repository></repositories>"), BY_NAME),
        (dependency("<scope>system</scope><systemPath>/etc/cards.jar</systemPath>"), BY_NAME),
        (dependency("<version>${unknown}</version>"), '"club:cards:${unknown}" is not a library\'s'),
        (dependency("<version>1&lt;/version&gt;</version>"), "is not a library's"),
        (pom("<modules><module>../other</module></modules>"), "lies outside the bot's folder"),
        (pom("<modules><module>other</module></modules>"), '"other/pom.xml" is missing'),
        (pom("<build>"), '"pom.xml" is not valid XML: mismatched tag: line 1'),
        (pom("") | {"pom.xml": '<!DOCTYPE a [<!ENTITY b "c">]><project/>'}, "declares entities"),
        (pom(" " * 2**20), "larger than 1 MiB"),
        (gradle(f"repositories {{ maven {{ url '{GIT}' }} }}"), BY_NAME),
        (gradle("dependencies { implementation files('../cards.jar') }"), BY_NAME),
        (gradle("dependencies { ['a', 'b'].each { implementation \"club:$it:1\" } }"), "computes its"),
        (gradle("dependencies { implementation latest('club:cards') }"), "computes its"),
        (gradle("if (quick) { dependencies { implementation 'club:cards:1' } }"), "computes its"),
        (gradle("def v = '1'\nif (new) { v = '2' }\ndependencies { api \"club:cards:$v\" }"), "computes its"),
        (gradle(";" * 30_001), "more than 30,000 parts"),
        (gradle("dependencies {\n" + "api 'club:cards:1'\n" * 301), "more than 300 dependencies"),
        (pom(f"<dependencies>{'<dependency/>' * 301}</dependencies>"), "more than 300 dependencies"),
        (csharp('<None Include="*"/>' * 31), "more than 1,000 items, or 30 with a wildcard"),
        (gradle("apply from: 'more.gradle'"), "computes its"),
        (gradle("dependencies { implementation libs.cards }"), "computes its"),
        *(
            (npm(dependencies={"cards": place}), BY_NAME)
            for place in (f"git+{GIT}", "club/cards", "github:club/cards", "file:../cards", "..", "cards.tgz")
        ),
        (npm(dependencies={"a": "1"}, overrides={"cards": GIT}), BY_NAME),
        (npm(dependencies={"../a": "1"}), "is not the name of a package"),
        (npm(dependencies=["a"]), "package.json cannot be read: Expected `object`"),
        (npm(dependencies={f"a{number}": "1" for number in range(301)}), "more than 300 dependencies"),
        (npm(workspaces=["a"]), '"workspaces" are not followed'),
        (cargo(f'[dependencies]\ncards = {{ git = "{GIT}" }}'), BY_NAME),
        (cargo('[dev-dependencies]\ncards = { version = "1", registry = "own" }'), BY_NAME),
        (cargo('[target."cfg(unix)".dependencies]\ncards = { path = "../cards" }'), BY_NAME),
        (cargo(f'[patch.crates-io]\ncards = {{ git = "{GIT}" }}'), BY_NAME),
        (cargo("[dependencies]\ncards = 1"), "Cargo.toml is not as Cargo wants it"),
        (go("replace club.example/cards => ../cards"), BY_NAME),
        (go("require (\n club.example/cards master\n)"), "is not a module and a version"),
        (csharp('<ProjectReference Include="..\\Cards\\Cards.csproj"/>'), "which is outside it"),
        (csharp('<PackageReference Include="Cards"/>'), "is not a package and its version"),
        (
            csharp("") | {"NuGet.Config": f'<c><packageSources><add value="{GIT}"/></packageSources></c>'},
            BY_NAME,
        ),
    ],
)
def test_what_cannot_be_fetched_by_name_is_refused_with_its_cause(store, tmp_path, files, cause):
    said = refusal(store, folder_of(tmp_path / "mine", files))
    assert cause in said
    assert "hunter2" not in said


def test_a_league_may_fetch_nothing(store, tmp_path):
    mine = folder_of(tmp_path / "mine", npm(dependencies={"cards": "1"}))
    assert "fetches no dependencies" in refusal(store, mine, DependencyPolicy(max_size=0))


def test_a_build_file_beside_a_bot_that_is_not_built_is_named(store, tmp_path):
    files = TINY | {"pom.xml": "", "Pipfile": "", "Makefile": "lint:"}
    assert store.add(folder_of(tmp_path / "mine", files)).reading == (
        '"pom.xml" is not used, as the bot is started as it is.',
        '"Pipfile" is not used, as the league reads no such file.',
        "It is started by: python3 ./bot.py",
    )


def test_check_match_and_submit_say_alike_how_they_read_it(tmp_path):
    referee_json("init", cwd=tmp_path)
    referee_json("new-bot", "mine", "--protocol", "lines", cwd=tmp_path)
    manifest = 'build = "cp bot.py made.py"\nrun = "python3 made.py"'
    (tmp_path / "mine/bot.toml").write_text(manifest)
    reading = ["Its source was built, by: cp bot.py made.py", "It is started by: python3 ./made.py"]
    for command in (("check", "mine"), ("submit", "mine"), ("match", "mine", "greedy", "-n", "2")):
        said = referee(*command, cwd=tmp_path).stdout
        assert re.search(r"\s+".join(map(re.escape, reading)), said), said
    assert referee_json("match", "mine", "greedy", "-n", "2", cwd=tmp_path)["reading"] == {"mine": reading}


def test_a_registry_is_one_web_address(tmp_path):
    referee_json("init", cwd=tmp_path)
    said = refusal_of("check", "greedy", "--set", "registries.npm=/srv/npm", cwd=tmp_path)
    assert 'npm: "/srv/npm" is not one address' in said


def test_the_cache_drops_what_has_been_unused_for_longest(tmp_path, monkeypatch):
    builds = cache.BuildCache(tmp_path, tmp_path)
    oldest, old, new = (folder_of(builds.place(name), {"content": "x" * 10}) for name in "abc")
    other = folder_of(builds.folder / "notes", {"content": "x" * 10})
    for age, entry in enumerate((other, oldest, old)):
        os.utime(entry, (age, age))
    monkeypatch.setattr(cache, "MAX_SIZE", 25)
    builds.trim()
    assert set(builds.folder.iterdir()) == {old, new, other}
    monkeypatch.setattr(cache, "MAX_SIZE", 0)
    builds.trim()
    assert set(builds.folder.iterdir()) == {new, other}  # a build may be reading it
