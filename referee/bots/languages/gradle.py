"""Gradle: reads the dependencies that a script states plainly. A script is a program, and is never run."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from referee.base.errors import RefusalError
from referee.base.text import printable, quoted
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
    require_few,
)

_SCRIPTS = ("build.gradle", "build.gradle.kts", "*/build.gradle", "*/build.gradle.kts")
_CONVENTIONS = ("buildSrc", "build-logic")  # these hold scripts that the modules share
_CATALOG = "gradle/libs.versions.toml"
_MOST_LENGTH, _MOST_DEPTH, _MOST_TOKENS = 1000, 10, 30_000
_TEXT = r"""["']([^"']*)["']"""
_TOKEN = re.compile(
    r"""(?x) \"{3}(?s:.*?)(?:\"{3}|\Z) | "(?>(?:\\.|[^"\\\n])*)"? | '(?>(?:\\.|[^'\\\n])*)'?  # texts
    | //[^\n]* | /\*(?s:.*?)(?:\*/|\Z)  # comments
    | [^"'/(){};\n]+ | (?s:.)"""
)
_FOR_THE_BOT = r"(?:implementation|api|compile|runtime|compileOnly|runtimeOnly|annotationProcessor)"
_FOR_ALL = ("allprojects", "subprojects")
_ASSIGNMENT = re.compile(rf"(?:val |var |def |String |ext\.)?(\w+)(?:: String)? ?= ?{_TEXT}")
_MAIN = re.compile(rf"""(?:mainClass(?:Name)?|Main-Class["'])(?:\.set|\])? ?(?:[=:(]|to)? ?{_TEXT}""")
_USUAL_PLUGINS = re.compile("java|application|kotlin|jvm|serializ|shadow|idea|eclipse|foojay|jacoco")
_NOT_FOLLOWED = re.compile(r"\b(exclude(?=[ (]+(?:group|module))|\w*[jJ]vmArgs|args|systemProperty)\b")
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_LOMBOK = jvm.Artifact("org.projectlombok", "lombok", "1.18.42")  # which its plugin would add


def _statements(folder: Path, name: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each with the heads of the blocks around it. A head is a statement too."""
    if len(tokens := _TOKEN.findall(read_build_file(folder, name))) > _MOST_TOKENS:
        raise RefusalError(f"{quoted(name)} has more than {_MOST_TOKENS:,} parts, the limit. Shorten it.")
    heads: list[str] = []
    text, last, open_brackets = "", "", 0
    for token in (*tokens, ";"):
        open_brackets = max(open_brackets + (token == "(") - (token == ")"), 0)
        goes_on = token == "\n" and (open_brackets or text.rstrip().endswith(","))
        if goes_on or token not in ("{", "}", ";", "\n"):
            text = text if token.startswith(("//", "/*")) else (text + token)[:_MOST_LENGTH]
            continue
        if text.strip():
            last = " ".join(text.split())
            yield tuple(heads[:_MOST_DEPTH]), last
        if token == "{":
            heads.append(last[:100])
        elif token == "}" and heads:
            heads.pop()
        text, open_brackets = "", 0


def _dotted(alias: str) -> str:
    return re.sub("[-_]", ".", alias)


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.folder, self.project = folder, jvm.Project("build.gradle")
        self._file = self._base = ""
        self._passed_over: list[str] = []
        self._values: dict[str, str] = {}
        self._catalog: dict[str, dict[str, Any]] = {}
        if (folder / "gradle.properties").is_file():
            lines = (line.partition("=") for line in read_build_file(folder, "gradle.properties").split("\n"))
            self._values = {name.strip(): value.strip()[:100] for name, _, value in lines}
        if (folder / _CATALOG).is_file():
            for name, table in parse_toml(read_build_file(folder, _CATALOG), _CATALOG).items():
                if isinstance(table, dict):
                    self._catalog[name] = {_dotted(alias): entry for alias, entry in table.items()}

    def read(self, name: str) -> None:
        self._file, self._base, self._passed_over = printable(name), os.path.dirname(name), []
        plugins = []
        for all_heads, text in _statements(self.folder, name):
            heads = tuple(head for head in all_heads if head not in _FOR_ALL)
            if found := _ASSIGNMENT.fullmatch(text):
                self._assign(found[1], found[2][:100], heads)
            if "io.freefair.lombok" in text and _LOMBOK not in self.project.wanted:
                self.project.wanted.append(_LOMBOK)
            elif heads in (("dependencies",), ("dependencies", "constraints")) and not found:
                self._dependency(text, is_constraint=len(heads) > 1)
            elif heads == ("plugins",):
                plugins += [] if _USUAL_PLUGINS.search(text) else re.findall(_TEXT, text)[:1] or [text]
            elif heads[:1] != ("buildscript",) and not any(map(_is_for_tests, (*heads, text))):
                self._setting(heads, text)
        self.project.pass_over(self._file, plugins, self._passed_over)

    def _assign(self, name: str, value: str, heads: tuple[str, ...]) -> None:
        """One that is set twice, or on a condition, has no value that can be known."""
        is_plain = {*heads} <= {"buildscript", "ext", "dependencies"}
        self._values[name] = value if is_plain and self._values.get(name, value) == value else "$"

    def _setting(self, heads: tuple[str, ...], text: str) -> None:
        around = " ".join((*heads, text))
        if text == "dependencies" and heads and "shadowJar" not in around:
            raise self._computed(f"{heads[-1]} {{ {text}")
        if re.match(r"apply ?\(? ?from\b|(project\.)?dependencies\.", text):
            raise self._computed(text)
        if "repositories" in heads and "publishing" not in heads:
            for address in re.findall(r"""\b\w+://[^"']*""", text):
                jvm.require_central(self._file, address)
        self.project.mains += _MAIN.findall(text)
        self._passed_over += _NOT_FOLLOWED.findall(text)
        if "srcDir" in text and "main" in around:
            folders = self.project.resources if "resources" in around else self.project.roots
            folders += self._places(text)
            require_few(folders, self._file)

    def _places(self, text: str) -> Iterator[str]:
        for name in re.findall(_TEXT, text):
            if (place := inside(self.folder, self._base, name)) is None:
                raise not_by_name(self._file, "a library", name)
            yield place

    def _dependency(self, text: str, *, is_constraint: bool) -> None:
        found = re.fullmatch(rf"{_FOR_THE_BOT}(?: ?\( ?(.*?) ?\)| (.*))", text)
        what = (found[1] or found[2] or "") if found else ""
        if _is_for_tests(text) or text == "constraints" or re.match(r"project\(|projects\.", what):
            return
        if re.match(r"(files|fileTree) ?\(", what):  # the bot's own jars are found anyway
            list(self._places(what))
        elif found:
            bill = re.fullmatch(r"(?:platform|enforcedPlatform)\((.*)\)", what)
            artifacts = self.project.managed if bill or is_constraint else self.project.wanted
            for parts in self._coordinates(bill[1] if bill else what, text):
                if not 2 <= len(parts) <= 4 or "$" in "".join(parts):
                    raise self._computed(text)
                artifact = jvm.Artifact(*parts).checked(self._file)
                artifacts.append(artifact.as_bill() if bill else artifact)
            require_few(artifacts, self._file)
        elif re.fullmatch(rf"\w+ ?\(?{_TEXT}\)?", text) and ":" in text:  # for a tool, such as kapt
            self._passed_over.append(text)
        else:
            raise self._computed(text)

    def _coordinates(self, what: str, statement: str) -> list[list[str]]:
        what = _VARIABLE.sub(lambda found: self._values.get(found[1] or found[2], "$"), what)[:_MOST_LENGTH]
        if found := re.fullmatch(rf"kotlin\({_TEXT}(, ?{_TEXT})?\)", what):
            return [["org.jetbrains.kotlin", f"kotlin-{found[1]}"]]
        if re.fullmatch(rf"{_TEXT}(, ?{_TEXT})*", what):
            texts = re.findall(_TEXT, what)
            return [text.split(":") for text in texts] if ":" in texts[0] else [texts]
        if re.fullmatch(rf"(\w+ ?[:=] ?{_TEXT},? ?)+", what):
            named = dict(re.findall(rf"(\w+) ?[:=] ?{_TEXT}", what))
            return [[named.get(key, "") for key in ("group", "name", "version", "classifier")]]
        try:
            alias = _dotted(what.removeprefix("libs."))
            is_bundle = alias.startswith("bundles.")
            names = self._catalog["bundles"][alias.removeprefix("bundles.")] if is_bundle else [alias]
            require_few(names, _CATALOG)
            return [self._library(self._catalog["libraries"][_dotted(name)]) for name in names]
        except (AttributeError, KeyError, TypeError):
            raise self._computed(statement) from None

    def _library(self, entry: Any) -> list[str]:
        if isinstance(entry, str):
            return entry.split(":")
        version = entry.get("version", "")
        version = version if isinstance(version, str) else self._catalog["versions"][_dotted(version["ref"])]
        return ":".join((entry.get("module") or f"{entry['group']}:{entry['name']}", version)).split(":")

    def _computed(self, statement: str) -> RefusalError:
        return RefusalError(
            f"{self._file} computes its dependencies, in {quoted(statement, 100)}, and is never run. "
            'Write each as implementation("group:name:version"), or hand in a jar that holds its libraries.'
        )


def _is_for_tests(text: str) -> bool:
    return bool(re.match(r"(tasks\.\S*?)?\b[Tt]est(\b|ing\b|[A-Z])", text))


def _modules(folder: Path) -> list[str]:
    """The folders that its settings include, or else those that have a script."""
    scripted = [os.path.dirname(name) for name in _RECIPE.build_files(folder)]
    settings = (name for name in ("settings.gradle", "settings.gradle.kts") if (folder / name).is_file())
    texts = (text for name in settings for _, text in _statements(folder, name))
    included = [name for text in texts if re.match(r"include\b", text) for name in re.findall(_TEXT, text)]
    if max(len(included), len(scripted)) > MAX_MODULES:
        raise RefusalError(f"It has more than {MAX_MODULES} modules. Leave some out.")
    places = [inside(folder, "", name.strip(":").replace(":", "/")) for name in included]
    found = [place for place in places if place and (folder / place).is_dir()]
    modules = found if found and found == places else scripted
    return [name for name in dict.fromkeys(["", *modules]) if name not in _CONVENTIONS]


def _plan(folder: Path, workshop: Workshop) -> Plan:
    reader, modules = _Reader(folder), _modules(folder)
    shared = sorted(path for name in _CONVENTIONS for path in folder.glob(f"{name}/src/main/*/*.gradle*"))
    own = [folder / module / name for module in modules for name in _SCRIPTS[:2]]
    for script in filter(Path.is_file, (*shared[:MAX_MODULES], *own)):
        reader.read(script.relative_to(folder).as_posix())
    for module in modules:
        reader.project.roots += (os.path.join(module, "src/main", name) for name in ("java", "kotlin"))
        reader.project.resources.append(os.path.join(module, "src/main/resources"))
    return jvm.plan(reader.project, folder, workshop)


_LEFT = (".gradle", ".kotlin", "build")
_RECIPE = Recipe(_plan, _SCRIPTS, "gradle build", r"gradlew?(\.bat)?( .*)?", replaces=_LEFT)

LANGUAGE = Language(compilers={}, suffixes=jvm.SUFFIXES, recipes=(_RECIPE,))
