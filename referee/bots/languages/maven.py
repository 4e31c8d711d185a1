"""Maven: reads what a `pom.xml` and its modules depend on, and where their source is."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

from referee.base.errors import RefusalError
from referee.base.text import printable, quoted
from referee.bots.languages import jvm
from referee.bots.languages.description import (
    MAX_MODULES,
    Language,
    Plan,
    Recipe,
    Workshop,
    inside,
    not_by_name,
    read_xml,
    require_few,
)

_POM = "pom.xml"
_MOST_LENGTH, _MOST_PROPERTIES = 500, 16
_ENCODING = re.compile(r"\w[\w-]{0,40}")
# These plugins only compile, test, pack or start, which the league does in its own way.
_USUAL = re.compile(r"maven-(?!antrun).*|(exec|kotlin|jacoco|spotless)-maven-plugin")
_NOT_FOLLOWED = (
    *("profiles/profile/dependencies", "dependencies/dependency/exclusions"),
    *("build/resources/resource/filtering[.='true']", "build/resources/resource/targetPath"),
    *(f"build/plugins//{tag}" for tag in ("compilerArgs", "arguments", "commandlineArgs", "systemProperty")),
)
_ROOTS = ("build/sourceDirectory", "build/plugins/plugin/executions/execution[id='compile']//sourceDir")


class _Pom:
    def __init__(self, folder: Path, base: str, above: dict[str, str]) -> None:
        self.folder, self.base = folder, base
        self.file = printable(f"{base}/{_POM}".removeprefix("./"))
        self.root = read_xml(folder, f"{base}/{_POM}")
        own = {each.tag: (each.text or "").strip() for each in self.root.iterfind("properties/*")}
        for tag in ("groupId", "artifactId", "version"):
            own[f"project.parent.{tag}"] = inherited = self.root.findtext(f"parent/{tag}", "").strip()
            own[f"project.{tag}"] = self.root.findtext(tag, inherited).strip()
        self.properties = above | own | {"project.basedir": ".", "basedir": "."}

    def text(self, element: Element, path: str = ".") -> str:
        return self.fill((element.findtext(path) or "").strip()[:_MOST_LENGTH])

    def fill(self, text: str) -> str:
        for _ in range(_MOST_PROPERTIES):  # a property may name another, or itself
            if found := re.search(r"\$\{([^{}]*)\}", text):
                value = self.properties.get(found[1], found[0])[:_MOST_LENGTH]
                text = text.replace(found[0], value, 1)[:_MOST_LENGTH]
        return text

    def texts(self, *paths: str) -> list[str]:
        return [self.text(each) for path in paths for each in self.root.findall(path)[:MAX_MODULES]]

    def places(self, texts: Sequence[str]) -> Iterator[str]:
        for text in texts:
            if (place := inside(self.folder, self.base, text)) is None:
                shown = quoted(text, 100)
                raise RefusalError(f"{self.file}: {shown} lies outside the bot's folder. Hand that in too.")
            yield place

    def artifacts(self, path: str, own: set[tuple[str, ...]]) -> Iterator[jvm.Artifact]:
        require_few(elements := self.root.findall(path), self.file)
        for element in elements:
            found = jvm.Artifact(*(self.text(element, tag) for tag in jvm.TAGS))
            if found.scope == "system":  # the bot's own jars are found anyway
                if inside(self.folder, self.base, place := self.text(element, "systemPath")) is None:
                    raise not_by_name(self.file, found.name, place)
            elif (found.group, found.name) not in own:  # Maven would not hand over what is "provided"
                yield replace(found, scope=found.scope.replace("provided", "compile"))

    def add_to(self, project: jvm.Project, own: set[tuple[str, ...]]) -> None:
        for address in self.texts("repositories/repository/url"):
            jvm.require_central(self.file, address)
        wanted = self.artifacts("dependencies/dependency", own)
        project.wanted += (each.checked(self.file) for each in wanted if each.scope != "test")
        # Maven minds a version that it cannot make out only if the library is wanted.
        managed = self.artifacts("dependencyManagement/dependencies/dependency", own)
        project.managed += (each.checked(self.file) for each in managed if "${" not in each.version)
        project.managed += (each.as_bill().checked(self.file) for each in self.artifacts("parent", own))
        project.roots += self.places([*self.texts(*_ROOTS), "src/main/java", "src/main/kotlin"])
        resources = self.texts("build/resources/resource/directory")
        project.resources += self.places(resources or ["src/main/resources"])
        project.mains += self.texts(".//mainClass", ".//Main-Class", "properties/exec.mainClass")
        encodings = self.texts("properties/project.build.sourceEncoding")
        project.encoding = next((each for each in encodings if _ENCODING.fullmatch(each)), project.encoding)
        plugins = self.texts("build/plugins/plugin/artifactId")
        settings = [path.partition("[")[0] for path in _NOT_FOLLOWED if self.root.find(path) is not None]
        project.pass_over(self.file, [name for name in plugins if not _USUAL.fullmatch(name)], settings)


def _poms(folder: Path) -> list[_Pom]:
    poms = [_Pom(folder, ".", {})]
    for pom in poms:  # which grows
        for base in pom.places(pom.texts("modules/module")):
            if len(poms) == MAX_MODULES:
                raise RefusalError(f"It has more than {MAX_MODULES} modules. Leave some out.")
            if all(base != each.base for each in poms):
                poms.append(_Pom(folder, base, pom.properties))
    return poms


def _plan(folder: Path, workshop: Workshop) -> Plan:
    poms, project = _poms(folder), jvm.Project(_POM)
    own = {tuple(pom.fill(f"${{project.{tag}}}") for tag in jvm.TAGS[:2]) for pom in poms}
    for pom in poms:
        pom.add_to(project, own)
    return jvm.plan(project, folder, workshop)


LANGUAGE = Language(
    compilers={"Maven, Gradle": jvm.MAVEN},
    suffixes=jvm.SUFFIXES,
    recipes=(Recipe(_plan, (_POM,), "mvn package", r"mvnw?(\.cmd)?( .*)?", replaces=("target",)),),
    registry=jvm.CENTRAL,
    leftovers=lambda folder: [mark.parent.name for mark in folder.glob("*/maven-status")],
)
