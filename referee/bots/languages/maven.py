"""Maven: reads what a `pom.xml` and its modules depend on, and where their source is."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from referee.base.errors import RefusalError
from referee.base.text import listed, printable, quoted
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
)

_POM = "pom.xml"
_MOST_LENGTH = 500
# These only compile, test, pack or start, which the league does in its own way.
_USUAL_PLUGINS = re.compile(r"maven-(?!antrun).*|(exec|kotlin|jacoco|spotless)-maven-plugin")


class _Pom:
    def __init__(self, folder: Path, base: str, above: dict[str, str]) -> None:
        self.folder, self.base = folder, base
        self.file = printable(f"{base}/{_POM}".removeprefix("./"))
        self.root = read_xml(folder, f"{base}/{_POM}")
        self.properties = above | {
            each.tag: (each.text or "").strip() for each in self.root.iterfind("properties/*")
        }
        for tag in ("groupId", "artifactId", "version"):
            self.properties[f"project.{tag}"] = (
                self.root.findtext(tag) or self.root.findtext(f"parent/{tag}") or ""
            ).strip()
        self.properties |= {"project.basedir": ".", "basedir": "."}

    def text(self, element: Element, path: str = ".") -> str:
        text = (element.findtext(path) or "").strip()[:_MOST_LENGTH]
        for _ in range(8):  # a property may name another, or itself
            text = re.sub(
                r"\$\{([^{}]*)\}", lambda found: self.properties.get(found[1], found[0])[:_MOST_LENGTH], text
            )
            text = text[:_MOST_LENGTH]
        return text

    def texts(self, path: str) -> list[str]:
        return [self.text(each) for each in self.root.findall(path)[:MAX_MODULES]]

    def places(self, path: str, usual: tuple[str, ...] = ()) -> list[str]:
        found = {text: inside(self.folder, self.base, text) for text in self.texts(path) or usual}
        for text in (text for text, place in found.items() if place is None):
            raise RefusalError(
                f"{self.file}: {quoted(text, 100)} lies outside the bot's folder. Hand that in too."
            )
        return list(filter(None, found.values()))

    def artifacts(self, path: str, own: set[tuple[str, str]]) -> Iterator[jvm.Artifact]:
        for each in self.root.iterfind(path):
            group, name, scope = (self.text(each, tag) for tag in ("groupId", "artifactId", "scope"))
            if scope == "system":  # the bot's own jars are found anyway
                if inside(self.folder, self.base, place := self.text(each, "systemPath")) is None:
                    raise not_by_name(self.file, name, place)
            elif scope != "test" and (group, name) not in own:
                rest = (self.text(each, "version"), self.text(each, "classifier"))
                yield jvm.artifact(
                    self.file, group, name, *rest, is_bill=scope == "import" or path == "parent"
                )


def _poms(folder: Path) -> list[_Pom]:
    poms = [_Pom(folder, ".", {})]
    for pom in poms:  # which grows
        for base in pom.places("modules/module"):
            if len(poms) == MAX_MODULES:
                raise RefusalError(f"It has more than {MAX_MODULES} modules. Leave some out.")
            if all(base != each.base for each in poms):
                poms.append(_Pom(folder, base, pom.properties))
    return poms


def _plan(folder: Path, workshop: Workshop) -> Plan:
    poms, project = _poms(folder), jvm.Project(_POM)
    own = {(pom.properties["project.groupId"], pom.properties["project.artifactId"]) for pom in poms}
    for pom in poms:
        for address in pom.texts("repositories/repository/url"):
            jvm.require_central(pom.file, address)
        project.wanted += pom.artifacts("dependencies/dependency", own)
        project.managed += pom.artifacts("dependencyManagement/dependencies/dependency", own)
        project.managed += pom.artifacts("parent", own)
        project.roots += pom.places("build/sourceDirectory") + pom.places(
            "-", ("src/main/java", "src/main/kotlin")
        )
        project.resources += pom.places("build/resources/resource/directory", ("src/main/resources",))
        named = (*pom.texts(".//mainClass"), *pom.texts("properties/exec.mainClass"))
        project.main = project.main or next(iter(named), None)
        if re.fullmatch(r"\w[\w-]{0,40}", encoding := pom.properties.get("project.build.sourceEncoding", "")):
            project.encoding = encoding
        plugins = [
            name
            for name in pom.texts("build/plugins/plugin/artifactId")
            if not _USUAL_PLUGINS.fullmatch(name)
        ]
        if plugins:
            project.notes.append(
                f"{pom.file}: no plugin is run, so neither is {listed(list(map(quoted, plugins[:5])))}."
            )
        if pom.root.find("profiles/profile/dependencies") is not None:
            project.notes.append(f"{pom.file}: the dependencies in its profiles are not fetched.")
    return jvm.plan(project, folder, workshop)


LANGUAGE = Language(
    compilers={"Maven, Gradle": jvm.MAVEN},
    suffixes=jvm.SUFFIXES,
    recipes=(Recipe(_plan, (_POM,), "mvn package", r"mvnw?(\.cmd)?( .*)?", replaces=("target",)),),
    registry=jvm.CENTRAL,
    leftovers=lambda folder: [mark.parent.name for mark in folder.glob("*/maven-status")],
)
