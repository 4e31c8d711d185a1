"""Gradle: reads the dependencies that a script states plainly. A script is a program, and is never run."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from referee.base.errors import RefusalError
from referee.base.text import listed, printable, quoted
from referee.base.tomlfile import parse_toml
from referee.bots.languages import jvm
from referee.bots.languages.description import (
    MAX_MODULES,
    Language,
    Plan,
    Recipe,
    Workshop,
    inside,
    not_by_name,
    read_build_file,
)

_SCRIPTS = ("build.gradle", "build.gradle.kts", "*/build.gradle", "*/build.gradle.kts")
_CATALOG = "gradle/libs.versions.toml"
_MOST_LENGTH, _MOST_DEPTH = 1000, 30
_TEXT = r"""["']([^"']*)["']"""
# Texts, comments, and what ends a statement or a block.
_TOKEN = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|[^"'/(){};\n]+|(?s:.)""")
_FOR_THE_BOT = r"(?:implementation|api|compile|runtime|compileOnly|runtimeOnly|annotationProcessor)"
_FOR_ALL = ("allprojects", "subprojects")
_USUAL_PLUGINS = re.compile(
    "java|application|kotlin|jvm|serialization|shadow|idea|eclipse|foojay|jacoco|lombok"
)


def _statements(script: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each with the heads of the blocks around it. A head is a statement too."""
    heads: list[str] = []
    text, open_brackets = "", 0
    for token in (*_TOKEN.findall(script), "\n"):
        open_brackets = max(open_brackets + (token == "(") - (token == ")"), 0)
        if token not in ("{", "}", ";", "\n") or (open_brackets and token == "\n"):
            text = text if token.startswith(("//", "/*")) else (text + token)[:_MOST_LENGTH]
            continue
        if text := " ".join(text.split()):
            yield tuple(heads[:_MOST_DEPTH]), text
        if token == "{":
            heads.append(text)
        elif token == "}" and heads:
            heads.pop()
        text = ""


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.folder, self.project = folder, jvm.Project("build.gradle")
        self._file = self._base = ""
        self._values: dict[str, str] = {}
        self._catalog: dict[str, Any] = {}
        if (folder / "gradle.properties").is_file():
            lines = (line.partition("=") for line in read_build_file(folder, "gradle.properties").split("\n"))
            self._values = {name.strip(): value.strip()[:100] for name, _, value in lines}
        if (folder / _CATALOG).is_file():
            self._catalog = parse_toml(read_build_file(folder, _CATALOG), _CATALOG)

    def read(self, name: str) -> None:
        self._file, self._base = printable(name), name.rpartition("/")[0]
        above, plugins = f"{self._base}/".lstrip("/"), []
        self.project.roots += [f"{above}src/main/java", f"{above}src/main/kotlin"]
        self.project.resources.append(f"{above}src/main/resources")
        for heads, text in _statements(read_build_file(self.folder, name)):
            heads = tuple(head for head in heads if head not in _FOR_ALL)
            if heads == ("dependencies",):
                self._dependency(text)
            elif heads == ("plugins",) and not _USUAL_PLUGINS.search(text):
                plugins.append(quoted(text))
            elif heads[:1] != ("buildscript",):
                self._other(heads, text)
        if plugins:
            self.project.notes.append(f"{self._file}: no plugin is run, so neither is {listed(plugins[:5])}.")

    def _other(self, heads: tuple[str, ...], text: str) -> None:
        is_hidden = text == "dependencies" and heads and "shadowJar" not in " ".join(heads)
        if is_hidden or re.match(r"apply ?\(? ?from\b|(project\.)?dependencies\.", text):
            raise self._computed(f"{heads[-1]} {{ {text}" if is_hidden else text)
        if "repositories" in heads and "publishing" not in heads:
            for address in re.findall(r"""\w+://[^"']*""", text):
                jvm.require_central(self._file, address)
        if found := re.search(
            rf"""(?:mainClass(?:Name)?|Main-Class["'])(?:\.set)?[\] ]?(?:[=:(]| ?to\b) ?(?:= )?{_TEXT}""",
            text.replace(" =", "="),
        ):
            self.project.main = self.project.main or found[1]
        elif found := re.fullmatch(rf"(?:val |var |def |String |ext\.)?(\w+) ?= ?{_TEXT}", text):
            name, value = found[1], found[2][:100]
            is_plain = self._values.get(name, value) == value and heads in ((), ("ext",), ("dependencies",))
            self._values[name] = value if is_plain else "$"

    def _dependency(self, text: str) -> None:
        if re.match(r"test[A-Z]\w*[ (]", text):
            return None
        if re.fullmatch(rf"(?:val|def) \w+ ?= ?{_TEXT}", text):
            return self._other(("dependencies",), text)
        if not (found := re.fullmatch(rf"{_FOR_THE_BOT}(?: ?\( ?(.*?) ?\)| (.*))", text)):
            raise self._computed(text)
        what = found[1] or found[2] or ""
        if re.match(r"(files|fileTree)\(", what):  # the bot's own jars are found anyway
            for place in (
                each for each in re.findall(_TEXT, what) if inside(self.folder, self._base, each) is None
            ):
                raise not_by_name(self._file, "a library", place)
        elif not re.fullmatch(rf"project\({_TEXT}\)", what):
            bill = re.fullmatch(r"(?:platform|enforcedPlatform)\((.*)\)", what)
            for parts in self._coordinates(bill[1] if bill else what, text):
                if not 2 <= len(parts) <= 4 or "$" in "".join(parts):
                    raise self._computed(text)
                found_one = jvm.artifact(self._file, *parts, is_bill=bool(bill))
                (self.project.managed if bill else self.project.wanted).append(found_one)
        return None

    def _coordinates(self, what: str, statement: str) -> list[list[str]]:
        what = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda found: self._values.get(found[1] or found[2], "$"), what)
        if found := re.fullmatch(rf"kotlin\({_TEXT}\)", what):
            return [["org.jetbrains.kotlin", f"kotlin-{found[1]}"]]
        if re.fullmatch(rf"{_TEXT}(, ?{_TEXT})*", what):
            texts = re.findall(_TEXT, what)
            return [text.split(":") for text in texts] if ":" in texts[0] else [texts]
        if re.fullmatch(rf"(\w+ ?[:=] ?{_TEXT},? ?)+", what):
            named = dict(re.findall(rf"(\w+) ?[:=] ?{_TEXT}", what))
            return [[named.get(key, "") for key in ("group", "name", "version", "classifier")]]
        try:
            alias = re.sub(r"\Alibs\.", "", what, count=1)
            is_bundle = alias.startswith("bundles.")
            names = self._entry("bundles", alias.removeprefix("bundles.")) if is_bundle else [alias]
            return [self._library(self._entry("libraries", name)) for name in names[:MAX_MODULES]]
        except (AttributeError, KeyError, TypeError):
            raise self._computed(statement) from None

    def _entry(self, table: str, alias: str) -> Any:
        return {re.sub("[-_]", ".", key): value for key, value in self._catalog[table].items()}[
            re.sub("[-_]", ".", alias)
        ]

    def _library(self, entry: Any) -> list[str]:
        if isinstance(entry, str):
            return entry.split(":")
        version = entry.get("version", "")
        version = version if isinstance(version, str) else self._catalog["versions"][version["ref"]]
        return ":".join((entry.get("module") or f"{entry['group']}:{entry['name']}", version)).split(":")

    def _computed(self, statement: str) -> RefusalError:
        return RefusalError(
            f"{self._file} computes its dependencies, in {quoted(statement, 100)}, and is never run. "
            'Write each as implementation("group:name:version"), or hand in a jar that holds its libraries.'
        )


def _plan(folder: Path, workshop: Workshop) -> Plan:
    reader, scripts = _Reader(folder), sorted(_RECIPE.build_files(folder), key=lambda name: name.count("/"))
    if len(scripts) > MAX_MODULES:
        raise RefusalError(f"It has more than {MAX_MODULES} Gradle scripts. Leave some out.")
    for name in scripts:
        if name.startswith(("buildSrc/", "build-logic/")):
            reader.project.notes.append(
                f"{quoted(name)} is not run, so no dependency that it adds is fetched."
            )
        else:
            reader.read(name)
    return jvm.plan(reader.project, folder, workshop)


_RECIPE = Recipe(
    _plan,
    _SCRIPTS,
    "gradle build",
    r"gradlew?(\.bat)?( .*)?",
    replaces=(".gradle", ".kotlin", "build"),
)

LANGUAGE = Language(compilers={}, suffixes=jvm.SUFFIXES, recipes=(_RECIPE,))
