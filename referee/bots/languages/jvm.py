"""What Java, Kotlin, Maven and Gradle share: fetching jars, compiling, and finding the class to start.

A project's own build would need its plugins, and those the network. So its files are only read, Maven fetches
for a project of the referee's, and the compilers are run directly.
"""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import quoted
from referee.bots.languages.description import (
    BOT,
    RELAY,
    Command,
    Job,
    Plan,
    Registry,
    Tool,
    Workshop,
    as_arguments,
    loose_sources,
    not_by_name,
    require_few,
)
from referee.bots.runtime.executables import JAVA
from referee.bots.submission.unpacking import start_of


def _version_in(jar: str, tool: Path) -> str | None:
    with (
        suppress(OSError, BadZipFile, KeyError, StopIteration),
        ZipFile(next(tool.parents[1].glob(f"lib/{jar}"))) as file,
    ):
        found = re.search(rb"Implementation-Version: ([\d.]+)", file.read("META-INF/MANIFEST.MF"))
        return found[1].decode() if found else None
    return None


# That of the Java which will run the bot, since an older one refuses the classes of a newer.
JAVAC = Tool("javac", "-version", "a JDK, as the Java that runs bots", beside=JAVA)
KOTLINC = Tool(
    "kotlinc",
    partial(_version_in, "kotlin-stdlib.jar"),
    places=("~/.sdkman/candidates/kotlin/current/bin",),
    parts=("lib/kotlin-compiler.jar", "lib", "bin"),
)
MAVEN = Tool(
    "mvn",
    partial(_version_in, "maven-core-*.jar"),
    package="Maven",
    places=("~/.sdkman/candidates/maven/current/bin",),
    parts=("bin/m2.conf", "bin", "boot", "lib", "conf/logging", "conf/toolchains.xml"),  # not its logins
)
_PLUGIN = "org/codehaus/mojo/exec-maven-plugin/3.5.1/exec-maven-plugin-3.5.1.pom"  # which _FETCH needs
_RELEASED = r"^(?!.*SNAPSHOT).*\.(jar|pom)(\.sha1)?$"
CENTRAL = Registry("maven", "https://repo.maven.apache.org/maven2", _RELEASED, _PLUGIN)
SUFFIXES = (".java", ".kt")

_CLASSES, _FETCHED = "classes", "fetched"
_PRODUCTS = {"build", "dist", "out", "target", "gradle", ".mvn"}  # a jar there is no library
_NAME, _VERSION = r"\w[\w.-]{0,200}", r"[\w\[(][\w.,+\[\]()-]{0,100}"
_IS_CENTRAL = re.compile(r"https?://repo(1\.maven|\.maven\.apache)\.org/maven2/?")
# Of the plugins that have Maven resolve a class path, this one is a tenth the size of the dependency plugin.
_FETCH = (
    "mvn --batch-mode --quiet -s ../settings.xml -gs ../settings.xml "
    "org.codehaus.mojo:exec-maven-plugin:3.5.1:exec -Dexec.executable=sh '-Dexec.args=../copy.sh %classpath'"
)
_COPY = f"""mkdir {_FETCHED}; IFS=:; n=0
for jar in $1; do
    case $jar in */.m2/*.jar) n=$((n + 1)); cp "$jar" "{_FETCHED}/$n-${{jar##*/}}" || exit; esac
done
"""
# As the mirror of all, the registry also stands in for any that a library names.
_SETTINGS = (
    f"<settings><mirrors><mirror><id>league</id><mirrorOf>*</mirrorOf><url>{RELAY}</url></mirror></mirrors>"
    "</settings>"
)
_KOTLIN_HOME = 'lib="$(dirname "$(command -v kotlinc)")/../lib"'
# How a class file spells the name and the type of `main`.
_MAIN, _ARGUMENTS = b"\x00\x04main", b"([Ljava/lang/String;)V"


@dataclass(frozen=True)
class Artifact:
    group: str
    name: str
    version: str = ""  # empty leaves it to a bill of materials
    classifier: str = ""
    is_bill: bool = False


@dataclass
class Project:
    """Of all its modules, which are compiled together."""

    file: str = ""
    wanted: list[Artifact] = field(default_factory=list)
    managed: list[Artifact] = field(default_factory=list)  # versions, for what is wanted without one
    roots: list[str] = field(default_factory=list)  # of its source. With none, that is anywhere
    resources: list[str] = field(default_factory=list)
    main: str | None = None
    encoding: str = "UTF-8"
    notes: list[str] = field(default_factory=list)


def artifact(
    file: str, group: str, name: str, version: str = "", classifier: str = "", *, is_bill: bool = False
) -> Artifact:
    names = (group, name, classifier or "none")
    if (
        not all(re.fullmatch(_NAME, each, re.ASCII) for each in names)
        or version.endswith("+")
        or not re.fullmatch(_VERSION, version or "1", re.ASCII)
    ):
        raise RefusalError(
            f"{file}: {quoted(f'{group}:{name}:{version}', 100)} is not a library's group, name and version. "
            "Write each of them out."
        )
    return Artifact(group, name, version, classifier, is_bill)


def require_central(file: str, address: str) -> None:
    if not _IS_CENTRAL.fullmatch(address):
        raise not_by_name(file, "a library", address)


def plan(project: Project, folder: Path, workshop: Workshop) -> Plan:
    everything = [
        name for name in loose_sources(folder, SUFFIXES, anywhere=True) if "module-info." not in name
    ]
    in_roots = [name for name in everything if name.startswith(tuple(f"{root}/" for root in project.roots))]
    if not (files := as_arguments(in_roots or everything)):
        raise RefusalError("It has no source but tests. Hand in the bot's own too.")
    java, is_kotlin = (
        [name for name in files if name.endswith(".java")],
        any(name.endswith(".kt") for name in files),
    )
    tools = (*([KOTLINC] if is_kotlin else []), *([JAVAC] if java else []))
    for tool in tools:  # before anything is fetched in vain
        workshop.require(tool)
    own, fetched = _own_jars(folder), _fetch(project, workshop)
    libraries = ":".join([*own, *fetched])
    javac = ["javac", "-encoding", project.encoding, "-d", _CLASSES]
    javac += ["-processorpath", libraries] if any("lombok" in name for name in (*own, *fetched)) else []
    javac += (
        ["-cp", ":".join(filter(None, (_CLASSES * is_kotlin, libraries)))] if libraries or is_kotlin else []
    )
    command = (
        _with_kotlin(project, files, libraries, [*javac, *java] if java else [])
        if is_kotlin
        else (*javac, *java)
    )
    resources = [name for name in project.resources if (folder / name).is_dir()]
    class_path = [*resources, *own, *([f"{_FETCHED}/*"] if fetched or is_kotlin else [])]
    return Plan(
        command, tools, tuple(project.notes), partial(main_classes, further=class_path, main=project.main)
    )


def _with_kotlin(project: Project, files: Sequence[str], libraries: str, javac: Sequence[str]) -> Command:
    """Kotlin's own libraries are those of the compiler that is used, whichever version the project names."""
    kotlinc = shlex.join(
        ["kotlinc", "-nowarn", "-d", _CLASSES, *(["-cp", libraries] if libraries else []), *files]
    )
    if any("kotlinx-serialization" in each.name for each in project.wanted):
        kotlinc += ' -Xplugin="$lib/kotlinx-serialization-compiler-plugin.jar"'
    names = ["kotlin-stdlib", *{each.name for each in project.wanted} & {"kotlin-reflect"}]
    copies = " ".join(f'"$lib/{name}.jar"' for name in names)
    # The class path has the fetched folder before Java is compiled against it.
    steps = [
        kotlinc,
        f"mkdir -p {_FETCHED}",
        f"rm -f {_FETCHED}/*-kotlin-stdlib*",
        f"cp {copies} {_FETCHED}",
    ]
    if javac:
        at = javac.index("-cp") + 1
        steps.append(shlex.join([*javac[:at], f"{javac[at]}:{_FETCHED}/*", *javac[at + 1 :]]))
    return ("sh", "-c", f"{_KOTLIN_HOME}; {' && '.join(steps)}")


def _own_jars(folder: Path) -> list[str]:
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*.jar")) if path.is_file())
    return [name.as_posix() for name in names if not _PRODUCTS & {*name.parts} and ":" not in str(name)][:300]


def _fetch(project: Project, workshop: Workshop) -> list[str]:
    wanted = [each for each in dict.fromkeys(project.wanted) if each.group != "org.jetbrains.kotlin"]
    require_few([*wanted, *project.managed], project.file)
    if not wanted:
        return []
    pom = (
        "<project><modelVersion>4.0.0</modelVersion><groupId>league</groupId><artifactId>bot</artifactId>"
        f"<version>1</version><dependencyManagement>{_as_xml(project.managed)}</dependencyManagement>"
        f"{_as_xml(wanted)}</project>"
    )
    files = {f"{BOT}/pom.xml": pom, "settings.xml": _SETTINGS, "copy.sh": _COPY}
    kept = workshop.fetch(CENTRAL, MAVEN, Job(_FETCH, files, (f"{BOT}/{_FETCHED}",))) / BOT
    return [path.relative_to(kept).as_posix() for path in sorted(kept.glob(f"{_FETCHED}/*.jar"))]


def _as_xml(artifacts: Sequence[Artifact]) -> str:
    def element(each: Artifact) -> str:
        parts = {"groupId": each.group, "artifactId": each.name, "version": each.version}
        parts |= {"type": "pom", "scope": "import"} if each.is_bill else {"classifier": each.classifier}
        return "".join(f"<{tag}>{text}</{tag}>" for tag, text in parts.items() if text)

    elements = "".join(f"<dependency>{element(each)}</dependency>" for each in artifacts)
    return f"<dependencies>{elements}</dependencies>"


def main_classes(
    product: Path, made: Sequence[str], further: Sequence[str] = (), main: str | None = None
) -> dict[str, Command]:
    """`main` is the one that the project names. From Java 25 a `main` needs no arguments."""
    classes = [name for name in made if name.endswith(".class") and _MAIN in start_of(product / name, MIB)]
    classes = [name for name in classes if _ARGUMENTS in start_of(product / name, MIB)] or classes
    commands = {name: _command(name, product, further) for name in classes}
    return {name: command for name, command in commands.items() if command[-1] == main} or commands


def _command(name: str, product: Path, further: Sequence[str]) -> Command:
    """A class file holds its own name, package and all. What its path has before that is the class path."""
    parts = name.removesuffix(".class").split("/")
    content = start_of(product / name, MIB)
    tails = ("/".join(parts[depth:]).encode() for depth in range(len(parts)))
    depth = next((at for at, tail in enumerate(tails) if len(tail).to_bytes(2) + tail in content), 0)
    return (JAVA, "-cp", ":".join(["/".join(parts[:depth]) or ".", *further]), ".".join(parts[depth:]))
