"""Cargo, Go and CMake projects of several folders, and what the cache and a registry can do to a build."""

import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from referee.api import HostError, Isolation
from referee.bots.building.cache import BuildCache
from referee.bots.building.relay import Relay
from referee.bots.languages import REGISTRIES
from referee.bots.policy import DependencyPolicy
from referee.league.host import examine_host
from tests.bots.building.registries import publish_crate, publish_module, registry
from tests.bots.submitting import file_of, folder_of, printed, refusal

toolchains = pytest.mark.toolchains

PACKAGE = '[package]\nname = "{}"\nedition = "2021"\n[dependencies]\n'
CRATE = {
    "Cargo.toml": PACKAGE.format("mine") + 'words = "1"\n',
    "src/main.rs": 'fn main() { print!("{}", words::word()) }',
}
WHERE_IT_LAY = "crates/words-1.0.0/src/lib.rs"
HELLO = '#include <stdio.h>\nint main() { puts("hello"); }'


@pytest.fixture
def ours(tmp_path):
    with registry(tmp_path / "ours") as server:
        publish_crate(server, "words", {"src/lib.rs": "pub fn word() -> &'static str { file!() }"})
        yield server


@pytest.fixture
def policy(tmp_path, ours):
    return DependencyPolicy(registries=tuple((key, ours.url) for key in REGISTRIES), cache=tmp_path / "cache")


@toolchains
def test_a_cargo_workspace_is_built_and_leaves_no_name_in_the_cache(store, sandbox, tmp_path, policy):
    files = {
        "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["all/my-*"]\nexclude = ["all/my-fuzzer"]\n'
        '[workspace.dependencies]\nwords = "1"',
        "all/my-bot/Cargo.toml": PACKAGE.format("ada") + 'cards = { path = "../cards", features = ["talk"] }',
        "all/my-bot/src/main.rs": 'fn main() { print!("{}", cards::word()) }',
        "all/cards/Cargo.toml": PACKAGE.format("cards")
        + 'words = { workspace = true, optional = true }\n[features]\ntalk = ["dep:words"]',
        "all/cards/src/lib.rs": "pub use words::word;",
        "all/my-fuzzer/Cargo.toml": PACKAGE.format("fuzzer") + 'lacking = "1"\n[workspace]',
        ".cargo/config.toml": '[build]\nrustflags = "-C overflow-checks"',
    }
    assert printed(sandbox, store, store.add(folder_of(tmp_path / "mine", files), policy)) == WHERE_IT_LAY
    kept = {path.name.partition("-")[0] for path in policy.cache.rglob("*")}
    assert kept & {"libwords", "ada", "libada", "cards", "libcards"} == {"libwords"}


@toolchains
def test_a_private_registry_of_crates_and_a_damaged_cache_fail_nobody(store, sandbox, tmp_path, ours, policy):
    file_of(ours.folder / "config.json", json.dumps({"dl": f"{ours.bare}/crates", "auth-required": True}))
    store.add(folder_of(tmp_path / "first", CRATE), policy)
    for file in filter(lambda path: path.is_file(), policy.cache.rglob("*")):
        file.write_bytes(file.read_bytes()[:9])
    second = store.add(folder_of(tmp_path / "second", CRATE | {"other": ""}), policy)
    assert printed(sandbox, store, second) == WHERE_IT_LAY


@toolchains
@pytest.mark.parametrize(
    "files",
    [
        {
            "Cargo.toml": CRATE["Cargo.toml"],
            "src/main.rs": 'fn main() { print!("hello") }',
            ".cargo/config.toml": 'source = { crates-io.replace-with = "x", x.directory = "third" }',
            "third/words/Cargo.toml": '[package]\nname = "words"\nversion = "1.0.0"',
            "third/words/src/lib.rs": "",
            "third/words/.cargo-checksum.json": '{"files": {}}',
        },
        {"main.rs": 'fn main() { print!("hello") }', "old-main.rs": ""},
        {
            "CMakeLists.txt": "project(a C)\nadd_subdirectory(app)",
            "app/CMakeLists.txt": "cmake_minimum_required(VERSION 99.1)\nadd_executable(a a.c)",
            "app/CMakeCache.txt": "",
            "app/a.c": HELLO,
        },
    ],
    ids=["vendored elsewhere", "loose Rust", "CMake in a folder"],
)
def test_these_need_no_registry(store, sandbox, tmp_path, files):
    bot = store.add(folder_of(tmp_path / "mine", files), DependencyPolicy(max_size=0))
    assert printed(sandbox, store, bot) == "hello"


@toolchains
def test_a_project_that_is_refused_stops_only_a_makefile_that_needs_it(store, tmp_path, policy):
    files = CRATE | {"Cargo.toml": CRATE["Cargo.toml"] + 'far.path = "../far"', "a.c": HELLO}
    cause = 'Cargo.toml: "far" comes from "../far"'
    bot = store.add(folder_of(tmp_path / "c", files | {"Makefile": "a: a.c"}), policy)
    assert bot.reading[1].startswith(f"Its build did without this: {cause}")
    assert cause in refusal(store, folder_of(tmp_path / "rust", files | {"Makefile": "a:\n\tfalse"}), policy)
    slip = {"Makefile": "a: a.c", "a.c": 'int main() { misspelled = "durak ready"; }'}
    assert "misspelled" in refusal(store, folder_of(tmp_path / "slip", files | slip), policy)


@toolchains
def test_a_path_that_no_file_can_have_is_the_entrants_fault(store, tmp_path):
    files = CRATE | {"Cargo.toml": CRATE["Cargo.toml"] + f'far.path = "{"я" * 128}"'}
    assert '"far" comes from' in refusal(store, folder_of(tmp_path / "mine", files))


@toolchains
def test_go_workspaces_and_old_modules_get_all_that_they_need(store, sandbox, tmp_path, ours, policy):
    publish_module(ours, "deep", 'const Word = "hello"')
    needs_deep = "require club.example/deep v1.0.0\n"
    publish_module(ours, "words", 'import "club.example/deep"\nconst Word = deep.Word', needs_deep)
    main = 'package main\nimport "club.example/{0}"\nfunc main() {{ print({0}.Word) }}'
    workspace = {
        "go.work": "go 1.21\nuse (\n./app\n./cards\n)",
        "generate.go": "//go:build ignore\n\npackage main",
        "app/go.mod": "module app\ngo 1.21",
        "app/main.go": main.format("cards"),
        "cards/go.mod": f"module club.example/cards\ngo 1.21\n{needs_deep}",
        "cards/cards.go": 'package cards\nimport "club.example/deep"\nconst Word = deep.Word',
    }
    old = {
        "go.mod": "module app\ngo 1.16\nrequire club.example/words v1.0.0",
        "main.go": main.format("words"),
    }
    said = refusal(store, folder_of(tmp_path / "unsummed", old), policy)
    assert ("Run `go mod tidy`" in said, "telemetry" in said) == (True, False)
    for name, files in {"new": workspace, "old": old | {"bot.toml": 'build = "go build -mod=mod"'}}.items():
        assert printed(sandbox, store, store.add(folder_of(tmp_path / name, files), policy)) == "hello"


@toolchains
def test_a_maven_mirror_that_has_nothing_is_the_hosts_fault(store, tmp_path, policy):
    files = {"build.gradle": "dependencies { implementation 'club:words:1' }", "A.java": ""}
    with pytest.raises(HostError, match=r"Cannot fetch from the maven registry.*status 404"):
        store.add(folder_of(tmp_path / "mine", files), policy)


def failure_after_asking(path, policy, cache):
    relay = Relay(REGISTRIES["go"], policy, cache)
    with relay.serving(), pytest.raises(HTTPError, match="404"):
        urlopen(f"{relay.address}/{path}")
    return relay.failure


def test_the_relay_knows_whose_fault_it_is(tmp_path, ours, policy):
    cache = BuildCache(policy.cache, tmp_path)
    ours.failures["odd"] = 400
    assert failure_after_asking("odd", policy, cache) is None

    file_of(ours.folder / "a/@v/v1.0.0.zip/index.html", "Please log in")
    ours.on_request = lambda request: setattr(request, "path", f"{request.path}/")
    assert "it answers with a web page" in str(failure_after_asking("a/@v/v1.0.0.zip", policy, cache))

    cache.folder.rmdir()  # so nothing was kept
    cache.folder.touch()
    assert isinstance(failure_after_asking("a/@v/v1.0.0.zip", policy, cache), HostError)


def test_the_doctor_tells_of_a_registrys_login_that_cannot_be_moved(tmp_path, ours):
    file_of(tmp_path / "league.toml", f'[registries]\ngo = "{ours.url}"').chmod(0o444)
    assert "holds a login" in " ".join(examine_host(tmp_path, Isolation()).warnings)
