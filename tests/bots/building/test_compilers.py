"""Source as people hand it in, through the real compilers."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from referee.api import HostError, Isolation
from referee.bots.building.tools import find_tool
from referee.bots.languages import COMPILERS
from referee.bots.policy import Builder
from referee.bots.store import Store
from referee.web.site.pages import machine
from tests.bots.building.projects import shell
from tests.bots.submitting import ECHO, file_of, folder_of, printed, refusal, stored_names, zip_of
from tests.command import referee_json

pytestmark = pytest.mark.toolchains

C = '#include <stdio.h>\nint main(void) { puts("hello"); }\n'
SPLIT_C = {
    "main.c": "void greet(void);\nint main(void) { greet(); }\n",
    "greet.c": C.replace("int main", "void greet"),
}
JAVA = (
    'package club;\npublic class Sharp { public static void main(String[] a) { System.out.print("hello"); } }'
)
GO = 'package main\nfunc main() { print("hello") }\n'
RUST = '#![allow(unused)]\nfn main() { print!("hello"); }\n'
OLD_PROJECT = """<Project ToolsVersion="15.0" xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
<PropertyGroup><OutputType>Exe</OutputType><TargetFrameworkVersion>v4.7.2</TargetFrameworkVersion>
</PropertyGroup>
<ItemGroup><Compile Include="Program.cs" />
<Content Include="word.txt"><CopyToOutputDirectory>Always</CopyToOutputDirectory></Content>
</ItemGroup></Project>"""
OLD_PROGRAM = (
    'class P { static void Main() { System.Console.Write(System.IO.File.ReadAllText("word.txt")); } }'
)
SOLUTION = {
    "Directory.Build.props": "<Project><PropertyGroup><ImplicitUsings>true</ImplicitUsings></PropertyGroup>"
    "</Project>",
    "Sharp/Sharp.csproj": """<Project Sdk="Microsoft.NET.Sdk">
<PropertyGroup Condition="'$(Configuration)'=='Debug'"><DefineConstants>SLOW</DefineConstants></PropertyGroup>
<PropertyGroup><StartupObject>P</StartupObject><DefineConstants>OWN</DefineConstants></PropertyGroup>
<ItemGroup><EmbeddedResource Include="Data\\*.txt" /><Using Include="System.Console" Static="true" />
<Compile Remove="*Old.cs" /><None Include="..\\all\\b.txt" Link="c.txt" CopyToOutputDirectory="Always" />
</ItemGroup></Project>""",
    "Sharp/Kept/NotOld.cs": """class Other { static void Main() {} }
class P { static void Main() {
#if OWN && NET8_0_OR_GREATER && !SLOW
  var own = typeof(P).Assembly;
  Write(new StreamReader(own.GetManifestResourceStream(own.GetName().Name + ".Data.a.txt")).ReadToEnd());
  Write(File.ReadAllText("c.txt"));
#endif
} }""",
    "Sharp/Old.cs": "not C#",
    "Sharp/Data/a.txt": "hel",
    "all/b.txt": "lo",
}
PACKAGE = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
CARGO = {
    "Cargo.toml": PACKAGE.format("sharp") + '[dependencies]\nwords = "1"\n',
    "src/main.rs": 'fn main() { print!("{}", words::HELLO); }',
    "target/CACHEDIR.TAG": "",
    "target/release/old": ECHO,
}
CRATE = {
    "vendor/words/Cargo.toml": PACKAGE.format("words"),
    "vendor/words/.cargo-checksum.json": json.dumps({"files": {}, "package": "0" * 64}),
    "vendor/words/build.rs": 'fn main() { println!("cargo:rustc-env=WORD=hello"); }',
    "vendor/words/src/lib.rs": 'pub const HELLO: &str = env!("WORD");',
}
MODULE = {
    "go.mod": "module sharp\ngo 1.18\nrequire example.com/words v1.0.0\n",
    "main.go": 'package main\nimport "example.com/words"\nfunc main() { print(words.Hello) }\n',
}
VENDORED_MODULE = {
    "vendor/modules.txt": "# example.com/words v1.0.0\n## explicit\nexample.com/words\n",
    "vendor/example.com/words/words.go": 'package words\nconst Hello = "hello"\n',
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Anna K.c", C.replace("\n", "\r\n").encode("utf-16")),
        ("bot.cc", '#include <cstdio>\nint main() { auto word = new char[]{"hello"}; std::puts(word); }'),
        ("sharp.rs", RUST),
        ("Sharp (1).java", JAVA.encode("utf-8-sig")),
    ],
)
def test_a_lone_source_file_needs_nothing_else(store, sandbox, tmp_path, name, content):
    bot = store.add(file_of(tmp_path / name, content))
    assert bot.name == Path(name).stem
    assert printed(sandbox, store, bot).endswith("hello")


@pytest.mark.parametrize(
    "files",
    [
        SPLIT_C,
        SPLIT_C
        | {"Makefile": "sharp: main.o greet.o\r\n\t$(CC) -o $@ $^\r\n", "sharp": ECHO, "main.o": "a Mac's"},
        SPLIT_C | {"bot.toml": 'build = "/opt/homebrew/bin/gcc *.c -o it"\nrun = "./it"', "it": ECHO},
        CARGO | CRATE,
        MODULE | VENDORED_MODULE,
    ],
    ids=["only sources", "Makefile", "bot.toml", "Cargo.toml", "go.mod"],
)
def test_a_folder_is_built_as_its_author_would_whatever_they_had_built_before(
    store, sandbox, tmp_path, files
):
    bot = store.add(folder_of(tmp_path / "mine", files))
    assert printed(sandbox, store, bot) == "hello"
    assert not [name for name in stored_names(bot) if name.endswith((".o", ".rlib", "/old"))]


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"main.go": MODULE["main.go"]}, "Run `go mod tidy`"),
        ({"Sharp.java": f"// f\xfcr\n{JAVA}".encode("cp1252")}, "not in UTF-8. Choose that in your editor"),
        ({"Sharp.java": JAVA.replace(";", "; import org.json.*;", 1)}, "put its jar in a folder called lib"),
        ({"a.c": "oops", "meson.build": ""}, '"meson.build" is not used'),
        (
            {"a.c": "#include <fmt.h>", "CMakeLists.txt": "project(a C)\nfind_package(nothing REQUIRED)"},
            "This host lacks a library",
        ),
        ({"a.c": C, "b.go": GO}, "Add a bot.toml that says so"),
        ({"a.c": C, "b.c": C, "Makefile": "all: a b\n"}, 'several programs: "a", "b"'),
        ({"cards/a.c": C, "Makefile": "all: cards/a.o\n"}, "made no program"),
    ],
)
def test_a_folder_that_cannot_be_built_is_told_what_to_add(store, tmp_path, files, advice):
    assert advice in refusal(store, folder_of(tmp_path / "mine", files))


@pytest.mark.parametrize(
    ("files", "told"),
    [
        (
            {"a.c": C, "Makefile": "all:\n\tcc -c -o obj/a.o a.c\n\tcc -o bin/a obj/a.o\n"},
            ['empty folder "obj", which was made', 'empty folder "bin"', "started by: ./bin/a"],
        ),
        (
            {"main.go": GO, "go.mod": "module a\ngo 1.18\n", "Makefile": "fmt:\n\tgofmt -l .\n"},
            ['"Makefile" made no bot', '"go.mod" was built with go'],
        ),
        ({"src/a.c": '#include "a.h"', "include/a.h": C, "build.sh": ""}, ['"build.sh" is not used']),
        (
            {
                "README.md": "",
                "mine/CMakeLists.txt": "project(a C)\nadd_executable(a cards/a.c)",
                "mine/cards/a.c": C,
            },
            ['"CMakeLists.txt" was built with cmake'],
        ),
        (
            {"Main.java": JAVA.replace("Sharp", "Main"), "Deck.java": JAVA.replace("Sharp", "Deck")},
            ["started by: java -cp classes club.Main"],
        ),
        (
            {"bot.toml": 'name = "named"', "Program.cs": 'Console.Write("hello");', "tests/A.cs": "not C#"},
            ["Its source was built with dotnet"],
        ),
        (
            {
                "Old.sln": "",
                "Old/Old.csproj": OLD_PROJECT,
                "Old/Program.cs": OLD_PROGRAM,
                "Old/Unlisted.cs": "not C#",
                "Old/word.txt": "hello",
            },
            ['"Old/Old.csproj" was built'],
        ),
        (SOLUTION, ["started by: dotnet Sharp.dll"]),
        ({"bot.ts": 'const word: string = "hello"; console.log(word);'}, ["by: node_modules/.bin/esbuild"]),
        (
            {
                "package.json": '{"dependencies": {"words": "file:./words"},'
                '"scripts": {"start": "node a hello"}}',
                "a.js": 'require("words").say(process.argv[2])',
                "words/index.js": "exports.say = console.log",
            },
            ["started by: node ./a.js hello"],
        ),
    ],
    ids=[
        "empty folders",
        "idle Makefile",
        "include",
        "beside a README",
        "two mains",
        "C#",
        ".NET Framework",
        "C# settings",
        "TypeScript",
        "own package",
    ],
)
def test_what_a_class_hands_in_is_built_and_told_how(store, sandbox, tmp_path, files, told):
    bot = store.add(folder_of(tmp_path / "mine", files))
    assert printed(sandbox, store, bot).endswith("hello")
    assert [words for words in told if words not in " ".join(bot.reading)] == []
    assert store.add(zip_of(tmp_path / "mine.zip", files)).reading == bot.reading


@pytest.mark.parametrize(
    "files",
    [
        {"CMakeLists.txt": "project(a C)\nadd_executable(a a.c)", "a.c": C},
        {"Program.cs": 'Console.Write("hello");'},
        {"package.json": '{"dependencies": {"is-number": "7.0.0"}}', "index.js": ""},
    ],
    ids=["CMake", "C#", "npm"],
)
def test_no_trace_of_where_it_was_built_makes_another_version(store, tmp_path, files):
    mine = folder_of(tmp_path / "mine", files)
    assert store.add(mine).digest == Store(tmp_path / "elsewhere").add(mine).digest


def test_java_from_an_ide_gets_its_jars_and_its_resources(store, sandbox, tmp_path):
    tiny = "package tiny; public class Tiny { public static void say(Object o) { System.out.print(o); } }"
    mine = folder_of(tmp_path / "mine", {"Tiny.java": tiny})
    shell(mine, "javac -d . Tiny.java; mkdir lib; jar cf lib/tiny.jar tiny; rm -r tiny Tiny.java")
    reading = 'new String(Sharp.class.getResourceAsStream("word.txt").readAllBytes())'
    source = JAVA.replace('System.out.print("hello")', f"tiny.Tiny.say({reading})")
    files = {"club/Sharp.java": source.replace("a) {", "a) throws Exception {"), "club/word.txt": "hello"}
    folder_of(mine / "src", files | {"module-info.java": "module sharp {}"})
    assert printed(sandbox, store, store.add(mine)).endswith("hello")


def test_a_build_may_compile_a_generator_and_run_it(store, tmp_path):
    makefile = "bot: a.c\n\tcc -o bot a.c\n\t./bot > table.h\n"
    assert "table.h" in stored_names(
        store.add(folder_of(tmp_path / "mine", {"a.c": C, "Makefile": makefile}))
    )


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("anna.c", "int main(void) {\n  return oops;\n}", "anna.c:2:10: error:"),
        ("anna.rs", "fn main() { let x: Vec<u8> = Vec::new(1); }", "--> anna.rs:1:30"),
    ],
)
def test_the_entrant_sees_the_compilers_errors_in_their_own_file(store, tmp_path, name, content, error):
    said = refusal(store, file_of(tmp_path / name, content))
    assert error in said
    assert "/tmp" not in said
    assert f"{Path.home()}/" not in said


def test_the_leagues_secret_cannot_be_included(store, sandbox, tmp_path):
    secret = file_of(store.root.parent / "private" / "secret", '"the decoy"')
    spy = file_of(tmp_path / "spy.c", C.replace('"hello"', f'\n#include "{secret}"\n'))
    said = refusal(store, spy)
    assert "Permission denied" in said
    assert "the decoy" not in said
    assert (
        printed(sandbox, store, store.add(spy, builder=Builder(isolation=Isolation(enabled=False))))
        == "the decoy"
    )


def test_compilers_are_found_off_the_path_and_open_only_their_own_folders(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    toolchains = [find_tool(COMPILERS[name]) for name in ("Go", "Rust", "Java", "Maven, Gradle")]
    assert [each.executable.name for each in toolchains] == ["go", "rustc", "javac", "mvn"]
    for private in (
        Path.home() / ".cargo/credentials.toml",
        Path.home() / ".rustup/settings.toml",
        Path("/etc/maven/settings.xml"),
    ):
        assert not [path for each in toolchains for path in each.readable if private.is_relative_to(path)]


def test_a_jdk_of_sdkman_builds_and_a_league_inside_it_is_refused(store, sandbox, tmp_path, monkeypatch):
    installed, jdk = (
        find_tool(COMPILERS["Java"]).executable.parent.parent,
        tmp_path / "sdkman/candidates/java/17",
    )
    shutil.copytree(installed / "bin", jdk / "bin")
    shutil.copytree(installed / "lib", jdk / "lib", symlinks=True, copy_function=_link_or_copy)
    (jdk / "conf").symlink_to(installed / "conf")
    jdk.with_name("current").symlink_to(jdk)
    monkeypatch.setenv("SDKMAN_DIR", str(tmp_path / "sdkman"))
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert find_tool(COMPILERS["Java"]).executable == jdk / "bin/javac"
    source = file_of(tmp_path / "Sharp.java", JAVA)
    with pytest.raises(HostError, match="Bots could read"):
        store.add(source, builder=Builder(private=jdk / "league"))
    assert printed(sandbox, store, store.add(source)).endswith("hello")


def test_doctor_and_the_site_list_what_this_host_builds_and_runs(tmp_path):
    report = referee_json("doctor", cwd=tmp_path)
    builds = {each["language"]: each["compiler"] for each in report["builds"]}
    assert {"C", "C++", "CMake", "C#", "Go", "Rust", "Java", "Kotlin", "Makefiles"} < set(builds)
    assert all(re.fullmatch(r"\S+ \d[\d.]*", compiler) for compiler in builds.values())
    assert {"Java", "Node.js", "Perl"} < {each["name"] for each in report["runs"]}
    assert machine(())["Builds Rust"] == builds["Rust"]


def _link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)
