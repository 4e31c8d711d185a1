"""What the languages make of a project's files. Nothing is fetched or compiled."""

import json
from xml.etree import ElementTree

import pytest

from referee.bots.submission.sources import recipes_for
from tests.bots.building.test_build_files import dependency, gradle, npm, pom
from tests.bots.submitting import folder_of

CARDS = "<groupId>club</groupId><artifactId>cards</artifactId>"
SOURCE = "src/main/java/A.java"


class Reading:
    """A workshop that only notes what it is to fetch."""

    def __init__(self, folder, files):
        self.folder, self.asked = folder_of(folder, files), {}
        recipe = recipes_for(folder)[0]
        if recipe.supply:
            recipe.supply(folder, self)
        self.plan = recipe.plan(folder, self)

    def require(self, tool):
        pass

    def fetch(self, registry, tool, job):
        self.asked = job.files
        return self.folder

    def libraries(self):
        """With those whose version is only managed, which come first."""
        found = ElementTree.fromstring(self.asked["bot/pom.xml"]).iter("dependency")
        return [":".join(part.text for part in each) for each in found]

    def started(self, made=()):
        folder_of(self.folder, dict(made))
        return [" ".join(command) for command in self.plan.programs(self.folder, [*dict(made)]).values()]


def managing(inner):
    managed = f"<dependencyManagement><dependencies>{inner}</dependencies></dependencyManagement>"
    return pom(f"{managed}<dependencies><dependency>{CARDS}</dependency></dependencies>")


def class_file(name, *more):
    return b"".join(len(text).to_bytes(2) + text.encode() for text in (name, "main", *more))


@pytest.mark.parametrize(
    ("files", "libraries"),
    [
        (gradle("dependencies\n{\n api 'club:a:1',\n  'club:b:2'\n}"), ["club:a:1", "club:b:2"]),
        (gradle('println "\\"{"\ndef s = """\n{\n"""\ndependencies { api "club:a:1" }'), ["club:a:1"]),
        (gradle("buildscript { ext.v = '1' }\ndependencies { api \"club:a:$v\" }"), ["club:a:1"]),
        (gradle("dependencies { api projects.core; api project(path: ':b'); api 'c:a:1' }"), ["c:a:1"]),
        (gradle("plugins { id 'io.freefair.lombok' version '8.6' }"), ["org.projectlombok:lombok:1.18.42"]),
        (
            gradle("dependencies { api 'org.jetbrains.kotlin:kotlin-stdlib:2.0.0' }"),
            ["org.jetbrains.kotlin:kotlin-stdlib:2.0.0"],
        ),
        (
            gradle("dependencies { api 'club:a' }")
            | {"buildSrc/src/main/groovy/b.gradle": "dependencies { constraints { api 'club:a:1' } }"},
            ["club:a:1", "club:a"],
        ),
        (
            gradle("")
            | {"settings.gradle": "include ':libs:a'", "old/build.gradle": "dependencies { api 'c:old:1' }"}
            | {"libs/a/build.gradle": "dependencies { api 'club:a:1' }"},
            ["club:a:1"],
        ),
        (dependency("<version>1</version><scope>provided</scope>"), ["club:cards:1:compile"]),
        (dependency("<version>1</version><type>pom</type>"), ["club:cards:1:pom"]),
        (
            managing(f"<dependency>{CARDS}<version>1</version><scope>test</scope></dependency>"),
            ["club:cards:1:test", "club:cards"],
        ),
        (managing(f"<dependency>{CARDS}<version>${{unknown}}</version></dependency>"), ["club:cards"]),
    ],
)
def test_the_libraries_of_a_project_are_fetched(tmp_path, files, libraries):
    assert Reading(tmp_path, files).libraries() == libraries


@pytest.mark.parametrize(
    ("files", "sources"),
    [
        (pom("") | {"src/main/java/com/test/B.java": ""}, ["src/main/java/com/test/B.java"]),
        (
            gradle("sourceSets { main { java.srcDir 'more' }; test { java.srcDir 'checks' } }")
            | {SOURCE: "", "more/B.java": "", "checks/C.java": ""},
            ["more/B.java", SOURCE],
        ),
        (
            gradle("") | {"settings.gradle": "include 'core'", SOURCE: "", f"core/{SOURCE}": ""},
            [f"core/{SOURCE}", SOURCE],
        ),
        ({"src/A.java": "", "src/ATest.java": "import org.junit.Test; @Test"}, ["src/A.java"]),
    ],
)
def test_its_source_is_compiled_and_its_tests_are_not(tmp_path, files, sources):
    assert [word for word in Reading(tmp_path, files).plan.command if word.endswith(".java")] == sources


@pytest.mark.parametrize(
    "files",
    [
        gradle("sourceSets.main.resources.srcDirs = ['assets']"),
        {"A.java": "", ".classpath": '<classpathentry kind="src" path="assets"/>'},
        {"A.java": "", "a.iml": '<sourceFolder url="file://$MODULE_DIR$/assets" type="java-resource" />'},
    ],
)
def test_its_resources_are_on_the_class_path(tmp_path, files):
    reading = Reading(tmp_path, files | {"assets/book.txt": ""})
    assert reading.started({"classes/A.class": class_file("A")}) == ["java -cp classes:assets A"]


def test_a_class_within_main_is_no_program_and_a_named_one_needs_no_arguments(tmp_path):
    arguments = "([Ljava/lang/String;)V"
    made = {
        "classes/A.class": class_file("A", arguments),
        "classes/A$1.class": class_file("A$1", arguments, "EnclosingMethod"),
        "classes/B.class": class_file("B"),
    }
    assert Reading(tmp_path / "a", gradle("")).started(made) == ["java -cp classes A"]
    assert Reading(tmp_path / "b", gradle("mainClassName 'B'")).started(made) == ["java -cp classes B"]


@pytest.mark.parametrize(
    ("files", "note"),
    [
        (dependency("<exclusions/>"), 'not followed: "dependencies/dependency/exclusions"'),
        (pom("<build><plugins><plugin><arguments/></plugin></plugins></build>"), "arguments"),
        (gradle("dependencies { api('c:a:1') { exclude group: 'b' } }"), 'not followed: "exclude"'),
        (gradle("dependencies { kapt 'c:a:1' }"), "not followed: \"kapt 'c:a:1'\""),
        (gradle("application { applicationDefaultJvmArgs = ['-Xss9m'] }"), "applicationDefaultJvmArgs"),
        (npm() | {"yarn.lock": ""}, "yarn.lock is not kept to"),
        (npm() | {"package-lock.json": '{"lockfileVersion": 1}'}, "package-lock.json is not kept to"),
        (npm(overrides={"a": {"b": "1"}}), 'of its "overrides"'),
        *(
            (npm(scripts={"start": start}), '"start" is followed only')
            for start in ("DEPTH=3 node index.js", "node a.js && node index.js", "node . \0", "node '")
        ),
    ],
)
def test_what_is_not_followed_is_told(tmp_path, files, note):
    (told,) = Reading(tmp_path, files).plan.notes
    assert note in told


@pytest.mark.parametrize(
    ("start", "command"),
    [
        ("node -r ./first.js index.js 'a b'", ["--require=./first.js", "./index.js", "a b"]),
        ("node .\\first.js", ["./first.js"]),
        ("node --import tsx --no-warnings b.ts 3", ["--no-warnings", "./b.ts.cjs", "3"]),
        ("npx tsx watch c.mts 3", ["./c.mts.mjs", "3"]),
    ],
)
def test_npm_start_keeps_its_options_and_arguments(tmp_path, start, command):
    files = dict.fromkeys(("first.js", "a.ts", "b.ts", "c.mts", "b.ts.cjs", "c.mts.mjs"), "")
    reading = Reading(tmp_path, npm(main="a.ts", scripts={"start": start}) | files)
    assert [*reading.plan.programs(tmp_path, []).values()] == [("node", *command)]
    assert reading.plan.notes == ()


def test_the_build_script_is_run_for_a_bot_toml_that_names_what_it_makes(tmp_path):
    files = npm(scripts={"start": "tsx a.ts", "build": "tsc"}) | {"a.ts": ""}
    assert Reading(tmp_path, files).plan.command[0] == "node_modules/.bin/esbuild"
    manifest = {"bot.toml": 'build = "npm run build"\nrun = "node dist/a.js"'}
    assert Reading(tmp_path, manifest).plan.command == ("npm", "run", "--silent", "build")


def test_tsc_gets_what_the_tests_beside_the_source_import(tmp_path):
    tools = dict.fromkeys(("vitest", "eslint", "@types/jest", "typescript"), "1")
    files = npm(scripts={"build": "tsc"}, devDependencies=tools, peerDependencies={"cards": "1"})
    asked = Reading(tmp_path, files | {"src/a.test.ts": 'import { test } from "vitest";'}).asked
    fetched = json.loads(asked["bot/package.json"])["dependencies"]
    assert [*fetched] == ["cards", "vitest", "@types/jest", "typescript"]


def test_of_a_lock_file_only_names_and_versions_reach_npm(tmp_path):
    plain = {"version": "1.0.0", "dependencies": {"b": "^1"}}
    entries = {
        "a": plain | {"resolved": "https://elsewhere.example/a.tgz"},
        "b": plain | {"name": "b@file:/etc#"},
        "c": plain | {"dependencies": {"b": "file:/etc"}},
        "d": plain | {"version": f"1.0.0{'0' * 100}/../.."},
        "e": plain | {"peerDependencies": ["b"]},
    }
    lock = json.dumps({"packages": {f"node_modules/{name}": entry for name, entry in entries.items()}})
    asked = Reading(tmp_path, npm(dependencies={"a": "1"}) | {"package-lock.json": lock}).asked
    assert json.loads(asked["bot/package-lock.json"])["packages"] == {"": {}, "node_modules/a": plain}
