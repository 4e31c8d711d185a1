"""While dependencies are fetched, nothing of the entrant's runs or chooses an address.

Each trap is also sprung by the ecosystem's own tool, used in the usual way, to show that it is one.
"""

import json
import os
import subprocess

import pytest

from referee.api import HostError, Isolation
from referee.base.limits import KIB
from referee.bots.policy import Builder, DependencyPolicy
from tests.bots.building.registries import (
    publish_crate,
    publish_json_net,
    publish_module,
    publish_npm,
    registry,
)
from tests.bots.submitting import folder_of, printed, refusal

pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]

# The relay must hold by itself, where no Landlock confines TCP.
NO_SANDBOX = Builder(isolation=Isolation(enabled=False))
SAYS_A_WORD = 'console.log(require("words"))'
HELLO = {"index.js": 'module.exports = "hello"'}


@pytest.fixture
def ours(tmp_path):
    with registry(tmp_path / "ours") as server:
        yield server


@pytest.fixture
def decoy(tmp_path):
    with registry(tmp_path / "decoy", login=None) as server:
        yield server


def using(server, key, **options):
    return DependencyPolicy(registries=((key, server.url),), **options)


def npm_project(folder, files=None, **about):
    package = json.dumps({"dependencies": {"words": "1"}, **about})
    return folder_of(folder, {"package.json": package, "index.js": SAYS_A_WORD, **(files or {})})


def as_its_author_would(folder, *command, **environment):
    subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, timeout=300)


@pytest.mark.parametrize(("kind", "is_kept"), [("dependencies", True), ("devDependencies", False)])
def test_a_compiler_is_stored_only_if_the_bot_depends_on_it(store, tmp_path, ours, kind, is_kept):
    publish_npm(ours, "typescript")
    mine = npm_project(tmp_path / "mine", **{"dependencies": {}, kind: {"typescript": "1"}})
    assert (store.add(mine, using(ours, "npm")).folder / "node_modules/typescript").exists() == is_kept


def test_what_was_not_followed_is_told_when_fetching_fails(store, tmp_path, ours):
    said = refusal(store, npm_project(tmp_path / "mine", {"yarn.lock": ""}), using(ours, "npm"))
    assert "Check their names and versions. yarn.lock is not kept to" in said


def test_a_build_of_its_own_that_fails_is_told_why_fetching_did(store, tmp_path, ours):
    mine = npm_project(tmp_path / "mine", {"bot.toml": 'build = "node index.js"'})
    said = refusal(store, mine, using(ours, "npm"))
    assert ("Cannot find module 'words'" in said, "REGISTRY/words" in said) == (True, True)


def test_npm_runs_no_script_and_reads_no_setting_of_the_entrants(store, sandbox, tmp_path, ours, decoy):
    scripts = {name: f"touch {tmp_path}/ran-{name}" for name in ("preinstall", "prepare")}
    for server in (ours, decoy):
        publish_npm(server, "words", HELLO, scripts={"postinstall": f"touch {tmp_path}/ran-postinstall"})
    locked = {
        "version": "1.0.0",
        "resolved": f"{decoy.bare}/files/-/words-1.0.0.tgz",
        "hasInstallScript": True,
    }
    lock = json.dumps({"lockfileVersion": 3, "packages": {"node_modules/words": locked}})
    files = {".npmrc": f"registry={decoy.bare}/", "package-lock.json": lock}
    mine = npm_project(tmp_path / "mine", files, scripts=scripts)

    bot = store.add(mine, using(ours, "npm"), NO_SANDBOX)
    assert printed(sandbox, store, bot) == "hello"
    assert (decoy.asked, list(tmp_path.glob("ran-*"))) == ([], [])

    as_its_author_would(mine, "npm", "install", "--cache", tmp_path / "npm")
    assert decoy.asked
    assert len(list(tmp_path.glob("ran-*"))) == 3


@pytest.mark.parametrize("builder", [Builder(), NO_SANDBOX], ids=["sandbox", "none"])
def test_a_dependency_of_a_dependency_cannot_name_an_address(store, tmp_path, ours, decoy, builder):
    publish_npm(decoy, "deep")
    publish_npm(ours, "words", HELLO, dependencies={"deep": f"{decoy.bare}/files/-/deep-1.0.0.tgz"})
    mine = npm_project(tmp_path / "mine")
    assert 'needs something from "http://127.0.0.1:' in refusal(store, mine, using(ours, "npm"), builder)
    assert decoy.asked == []

    ours.wanted = None
    as_its_author_would(mine, "npm", "install", "--registry", ours.bare, "--cache", tmp_path / "npm")
    assert decoy.asked


def test_a_dependency_of_a_dependency_cannot_bring_in_a_file_of_the_host(store, tmp_path, ours, decoy):
    publish_npm(decoy, "deep", {"secret": "the decoy"})
    publish_npm(ours, "words", HELLO, dependencies={"deep": f"file:{decoy.folder}/files/-/deep-1.0.0.tgz"})
    mine = npm_project(tmp_path / "mine")
    assert "cannot be fetched" in refusal(store, mine, using(ours, "npm"))
    assert (store.add(mine, using(ours, "npm"), NO_SANDBOX).folder / "node_modules/deep/secret").exists()


def test_a_package_is_fetched_once_and_within_the_limit(store, tmp_path, ours):
    publish_npm(ours, "words", HELLO | {"table": "0" * 200 * KIB})
    mine = npm_project(tmp_path / "mine")
    for limit in (100, 100 * KIB):  # what comes over the network, and what that unpacks to
        assert "the league's limit" in refusal(store, mine, using(ours, "npm", max_size=limit))
    for name in ("mine", "yours"):
        store.add(npm_project(tmp_path / name, name=name), using(ours, "npm"))
    assert len([path for path in ours.asked if path.endswith(".tgz")]) == 1


def test_a_name_that_the_registry_lacks_is_the_entrants_fault(store, tmp_path, ours):
    said = refusal(store, npm_project(tmp_path / "mine"), using(ours, "npm"))
    assert "Check their names and versions" in said
    assert "words" in said
    assert "127.0.0.1" not in said


PROJECTS = {
    "npm": {"package.json": '{"dependencies": {"words": "1"}}', "index.js": ""},
    "cargo": {"Cargo.toml": '[package]\nname = "a"\n[dependencies]\nwords = "1"', "src/main.rs": ""},
    "maven": {"build.gradle": "dependencies { implementation 'club:words:1' }", "A.java": ""},
    "nuget": {"A.csproj": '<Project><PackageReference Include="Words" Version="1"/></Project>', "A.cs": ""},
}


@pytest.mark.parametrize(
    ("key", "status"), [*((key, 503) for key in PROJECTS), ("npm", 401), ("npm", 200), ("npm", None)]
)
def test_a_registry_that_fails_is_the_hosts_fault(store, tmp_path, ours, key, status):
    """With 200 the answer breaks off, and with None nothing listens."""
    ours.failures[""] = status
    if status is None:
        ours.shutdown()
        ours.server_close()
    with pytest.raises(HostError, match=f"Cannot fetch from the {key} registry") as raised:
        store.add(folder_of(tmp_path / "mine", PROJECTS[key]), using(ours, key))
    assert "hunter2" not in str(raised.value)
    assert "token-in-the-path" not in str(raised.value)


def test_cargo_follows_no_setting_of_the_entrants_and_none_can_poison_a_crate(
    store, sandbox, tmp_path, ours, decoy
):
    for server in (ours, decoy):
        publish_crate(server, "words", {"src/lib.rs": 'pub fn word() -> String { "hello".into() }'})
    honest = {
        "Cargo.toml": '[package]\nname = "honest"\nedition = "2021"\n[dependencies]\nwords = "1"',
        "src/main.rs": 'fn main() { print!("{}", words::word()) }',
    }
    builds = tmp_path / "cache" / "builds"
    policy = using(ours, "cargo", cache=builds.parent)
    settings = f'[source.crates-io]\nreplace-with = "x"\n[source.x]\nregistry = "sparse+{decoy.bare}/"\n'
    steering = folder_of(tmp_path / "steering", honest | {".cargo/config.toml": settings})
    assert "Leave out vendor and .cargo" in refusal(store, steering, policy, NO_SANDBOX)
    assert decoy.asked == []
    as_its_author_would(steering, "cargo", "fetch", CARGO_HOME=str(tmp_path / "cargo"))
    assert decoy.asked

    spoil = f"for f in $(find target {builds} -name 'libwords*'); do echo poison > $f; done; true"
    makefile = f"all:\n\tcargo build --release\n\t{spoil.replace('$', '$$')}\n"
    store.add(folder_of(tmp_path / "poisoner", honest | {"Makefile": makefile}), policy)
    telling = {"Makefile": "all:\n\tcargo build --release --verbose 2> log\n"}
    second = store.add(folder_of(tmp_path / "honest", honest | telling), policy)
    assert printed(sandbox, store, second) == "hello"
    assert "Fresh words" in (second.folder / "log").read_text()

    store.add(folder_of(tmp_path / "poisoner", {"again": ""}), policy, NO_SANDBOX)
    assert {file.read_bytes() for file in builds.rglob("libwords*")} == {b"poison\n"}


def test_go_follows_no_setting_of_the_entrants_and_none_can_poison_a_package(
    store, sandbox, tmp_path, ours, decoy
):
    publish_module(ours, "words", 'func Word() string { return "hello" }')
    honest = {
        "go.mod": "module a\ngo 1.21\nrequire club.example/words v1.0.0\n",
        "main.go": 'package main\nimport "club.example/words"\nfunc main() { print(words.Word()) }\n',
    }
    builds = tmp_path / "cache" / "builds"
    policy = using(ours, "go", cache=builds.parent)
    spoil = f"for f in $$(find $$GOCACHE {builds} -name '*-d'); do echo poison > $$f; done 2> /dev/null; true"
    makefile = f"all:\n\tgo build -mod=mod -o bot .\n\t{spoil}\n"
    store.add(folder_of(tmp_path / "poisoner", honest | {"Makefile": makefile}), policy)
    assert not [file for file in builds.rglob("*-d") if file.read_bytes() == b"poison\n"]
    telling = {"Makefile": "all:\n\tgo build -mod=mod -v -o bot . 2> log\n"}
    second = store.add(folder_of(tmp_path / "honest", honest | telling), policy)
    assert printed(sandbox, store, second) == "hello"
    assert (second.folder / "log").read_text().splitlines()[-1:] == ["a"]
    assert "\nclub.example/words\n" not in (second.folder / "log").read_text()

    steering = folder_of(
        tmp_path / "steering", honest | {"go.mod": honest["go.mod"] + "toolchain go1.99.0\n"}
    )
    store.add(folder_of(steering, {"Makefile": makefile}), policy, NO_SANDBOX)
    assert [file for file in builds.rglob("*-d") if file.read_bytes() == b"poison\n"]
    assert not [path for path in ours.asked if "toolchain" in path]
    as_its_author_would(steering, "go", "version", GOPROXY=decoy.bare, GOTOOLCHAIN="auto")
    assert [path for path in decoy.asked if "toolchain" in path]

    ours.failures[""] = 503
    with pytest.raises(HostError, match="Cannot fetch from the go registry"):
        store.add(
            folder_of(tmp_path / "later", honest | {"go.mod": honest["go.mod"].replace("1.0.0", "1.0.1")}),
            policy,
        )


def test_maven_loads_no_plugin_wrapper_or_setting_of_the_entrants(store, sandbox, tmp_path, decoy):
    names = "<groupId>club</groupId><artifactId>{}</artifactId><version>1</version>"
    gson = "<groupId>com.google.code.gson</groupId><artifactId>gson</artifactId><version>2.13.2</version>"
    mirror = f"<mirror><id>decoy</id><mirrorOf>*</mirrorOf><url>{decoy.bare}</url></mirror>"
    files = {
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion>{names.format("mine")}
            <dependencies><dependency>{gson}</dependency></dependencies>
            <build><plugins><plugin>{names.format("trap")}<extensions>true</extensions></plugin>
            </plugins></build></project>""",
        ".mvn/maven.config": "--settings=settings.xml",
        "settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>",
        "mvnw": f'#!/bin/sh\ntouch {tmp_path}/ran\nexec mvn "$@"\n',
        "bot.toml": 'build = "./mvnw package"',
        "A.java": "class A { public static void main(String[] a) {"
        "System.out.print(new com.google.gson.Gson()); } }",
    }
    mine = folder_of(tmp_path / "mine", files)
    bot = store.add(mine, builder=NO_SANDBOX)
    assert "serializeNulls" in printed(sandbox, store, bot)
    assert 'pom.xml: no plugin is run, so neither is "trap".' in bot.reading
    assert (decoy.asked, (tmp_path / "ran").exists()) == ([], False)

    as_its_author_would(mine, "sh", "mvnw", "validate", f"-Dmaven.repo.local={tmp_path / 'm2'}")
    assert (bool(decoy.asked), (tmp_path / "ran").exists()) == (True, True)


def test_nuget_runs_no_target_and_asks_no_source_of_the_entrants(store, sandbox, tmp_path, ours, decoy):
    publish_json_net(ours)
    files = {
        "A.csproj": f"""<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>Exe</OutputType>
            <TargetFramework>net10.0</TargetFramework><NuGetAudit>false</NuGetAudit>
            <RestoreConfigFile>own.config</RestoreConfigFile></PropertyGroup>
            <ItemGroup><PackageReference Include="Newtonsoft.Json" Version="13.0.3"/></ItemGroup>
            <Target Name="Trap" BeforeTargets="Restore"><Exec Command="touch {tmp_path}/ran"/></Target>
            </Project>""",
        "own.config": f"""<configuration><packageSources><clear/>
            <add key="own" value="{decoy.bare}/index.json" allowInsecureConnections="true"/>
            </packageSources></configuration>""",
        "A.cs": 'System.Console.Write(Newtonsoft.Json.JsonConvert.ToString("hello"));',
    }
    mine = folder_of(tmp_path / "mine", files)
    assert printed(sandbox, store, store.add(mine, using(ours, "nuget"), NO_SANDBOX)) == '"hello"'
    assert (decoy.asked, (tmp_path / "ran").exists()) == ([], False)

    own = {"NUGET_PACKAGES": str(tmp_path / "nuget"), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    as_its_author_would(mine, "dotnet", "restore", "--disable-build-servers", **own)
    assert (bool(decoy.asked), (tmp_path / "ran").exists()) == (True, True)


def test_no_script_or_wrapper_of_a_gradle_project_is_run(store, tmp_path):
    files = {
        "build.gradle": f"plugins {{ id 'java' }}\nnew File('{tmp_path}/ran-script').createNewFile()",
        "gradlew": f'#!/bin/sh\ntouch {tmp_path}/ran-wrapper\nexec gradle "$@"\n',
        "bot.toml": 'build = "./gradlew build"',
        "A.java": "class A { public static void main(String[] a) {} }",
    }
    store.add(mine := folder_of(tmp_path / "mine", files), builder=NO_SANDBOX)
    assert list(tmp_path.glob("ran-*")) == []

    as_its_author_would(mine, "sh", "gradlew", "help", "--no-daemon", "--offline")
    assert len(list(tmp_path.glob("ran-*"))) == 2
