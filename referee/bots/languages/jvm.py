"""What Java, Kotlin, Maven and Gradle share: fetching jars, compiling, and finding the class to start.

A project's own build would need its plugins, and those the network. So its files are only read, Maven fetches
for a project of the referee's, and the compilers are run directly.
"""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from referee.base.errors import RefusalError
from referee.base.limits import MIB
from referee.base.text import listed, quoted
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
    in_turn,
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
TAGS = ("groupId", "artifactId", "version", "classifier", "type", "scope")  # of an Artifact, in a pom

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
_IS_JUNIT_TEST = re.compile(rb"(?s)(?=.*import org\.junit\.).*@Test")  # an IDE keeps these among the source
_KOTLIN, _SERIALIZER = "org.jetbrains.kotlin", "kotlinx-serialization-compiler-plugin.jar"
# How a class file spells the name and the type of `main`.
_MAIN, _ARGUMENTS = b"\x00\x04main", b"([Ljava/lang/String;)V"
_IN_A_METHOD = b"\x00\x0fEnclosingMethod"  # a class that is declared within `main` spells them too


@dataclass(frozen=True)
class Artifact:
    group: str
    name: str
    version: str = ""  # empty leaves it to a bill of materials
    classifier: str = ""
    type: str = ""
    scope: str = ""

    def checked(self, file: str) -> "Artifact":
        """Only such text may be part of the project that fetches."""
        names = (self.group, self.name, *filter(None, (self.classifier, self.type, self.scope)))
        is_version = re.fullmatch(_VERSION, self.version or "1", re.ASCII) and not self.version.endswith("+")
        if not (is_version and all(re.fullmatch(_NAME, each, re.ASCII) for each in names)):
            shown = quoted(f"{self.group}:{self.name}:{self.version}", 100)
            raise RefusalError(
                f"{file}: {shown} is not a library's group, name and version. Write each of them out."
            )
        return self

    def as_bill(self) -> "Artifact":
        return replace(self, type="pom", scope="import")


@dataclass
class Project:
    """Of all its modules, which are compiled together."""

    file: str = ""
    wanted: list[Artifact] = field(default_factory=list)
    managed: list[Artifact] = field(default_factory=list)  # versions, for what is wanted without one
    roots: list[str] = field(default_factory=list)  # of its source. If they hold none, that is anywhere
    resources: list[str] = field(default_factory=list)
    mains: list[str] = field(default_factory=list)  # the classes that it says to start
    encoding: str = "UTF-8"
    notes: list[str] = field(default_factory=list)

    def pass_over(self, file: str, plugins: Sequence[str], settings: Sequence[str]) -> None:
        """Tell of what would have made a difference to its author's build."""
        for names, sentence in ((plugins, "no plugin is run, so neither is"), (settings, "not followed:")):
            if shown := [quoted(name) for name in dict.fromkeys(names)][:5]:
                self.notes.append(f"{file}: {sentence} {listed(shown)}.")


def require_central(file: str, address: str) -> None:
    if not _IS_CENTRAL.fullmatch(address):
        raise not_by_name(file, "a library", address)


def plan(project: Project, folder: Path, workshop: Workshop) -> Plan:
    files = _sources(project, folder)
    java = [name for name in files if name.endswith(".java")]
    has_kotlin = files != java
    tools = (*([KOTLINC] if has_kotlin else []), *([JAVAC] if java else []))
    for tool in tools:  # before anything is fetched in vain
        workshop.require(tool)
    own = _own_jars(folder)
    fetched = _fetch_for_kotlin(project, workshop) if has_kotlin else _fetch(project, workshop)
    libraries = ":".join([*own, *fetched])
    steps: list[Command] = []
    javac: Command = ("javac", "-encoding", project.encoding, "-d", _CLASSES)
    if has_kotlin:
        plugin = [f"-Xplugin=../{_SERIALIZER}"] if "kotlinx-serialization" in libraries else []
        kotlinc = ("kotlinc", "-nowarn", "-d", _CLASSES, *plugin, "-cp", libraries, *files)
        steps += [("sh", "../libraries.sh"), kotlinc]
    if libraries:  # from Java 23, Lombok and its like run only if they are asked for
        javac += ("-cp", f"{_CLASSES}:{libraries}", "-processorpath", libraries)
    steps += [(*javac, *java)] if java else []
    resources = [name for name in dict.fromkeys(project.resources) if (folder / name).is_dir()]
    class_path = [*resources, *own, *([f"{_FETCHED}/*"] if fetched else [])]
    programs = partial(main_classes, further=class_path, named=project.mains)
    return Plan(in_turn(steps), tools, tuple(project.notes), programs)


def _sources(project: Project, folder: Path) -> list[str]:
    """Beneath a root nothing is a test, not even a package that is so called."""
    roots = tuple(f"{root}/" for root in project.roots)
    paths = (path for path in sorted(folder.rglob("[!.]*")) if path.suffix in SUFFIXES and path.is_file())
    names = [name for path in paths if (name := path.relative_to(folder).as_posix()).startswith(roots)]
    if not names:
        loose = as_arguments(loose_sources(folder, SUFFIXES, anywhere=True))
        names = [name for name in loose if not _IS_JUNIT_TEST.match(start_of(folder / name, MIB))]
    if not names:
        raise RefusalError("It has no source but tests. Hand in the bot's own too.")
    return as_arguments([name for name in names if "module-info." not in name])


def _fetch_for_kotlin(project: Project, workshop: Workshop) -> list[str]:
    """Kotlin's own libraries are those of the compiler that is used, whichever version the project names."""
    home = workshop.require(KOTLINC).executable.resolve().parents[1] / "lib"
    asked = ["kotlin-stdlib", *(each.name for each in project.wanted if each.group == _KOTLIN)]
    own = [name for name in dict.fromkeys(asked) if (home / f"{name}.jar").is_file()]
    wanted = [each for each in project.wanted if each.name not in own]
    managed = [each for each in project.managed if each.group != _KOTLIN]
    fetched = _fetch(replace(project, wanted=wanted, managed=managed), workshop)
    doubles = [jar for jar in fetched if any(f"-{name}-" in jar for name in own)]
    script = [
        shlex.join(["rm", "-f", *doubles]),
        f"mkdir -p {_FETCHED}",
        *(shlex.join(["cp", f"{home}/{name}.jar", _FETCHED]) for name in own),
        shlex.join(["ln", "-s", f"{home}/{_SERIALIZER}", ".."]),
    ]
    workshop.write({"libraries.sh": " && ".join(script)})
    return [*(f"{_FETCHED}/{name}.jar" for name in own), *(jar for jar in fetched if jar not in doubles)]


def _own_jars(folder: Path) -> list[str]:
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*.jar")) if path.is_file())
    return [name.as_posix() for name in names if not _PRODUCTS & {*name.parts} and ":" not in str(name)][:300]


def _fetch(project: Project, workshop: Workshop) -> list[str]:
    wanted = [*dict.fromkeys(project.wanted)]
    require_few([*wanted, *project.managed], project.file)
    if not wanted:
        return []
    pom = (
        "<project><modelVersion>4.0.0</modelVersion><groupId>league</groupId><artifactId>bot</artifactId>"
        f"<version>1</version><dependencyManagement>{_as_xml(project.managed)}</dependencyManagement>"
        f"{_as_xml(wanted)}</project>"
    )
    files = {f"{BOT}/pom.xml": pom, "settings.xml": _SETTINGS, "copy.sh": _COPY}
    job = Job(_FETCH, files, (f"{BOT}/{_FETCHED}",), tuple(project.notes))
    kept = workshop.fetch(CENTRAL, MAVEN, job) / BOT
    return [path.relative_to(kept).as_posix() for path in sorted(kept.glob(f"{_FETCHED}/*.jar"))]


def _as_xml(artifacts: Sequence[Artifact]) -> str:
    pairs = (zip(TAGS, astuple(each), strict=True) for each in artifacts)
    texts = ("".join(f"<{tag}>{text}</{tag}>" for tag, text in each if text) for each in pairs)
    return f"<dependencies>{''.join(f'<dependency>{text}</dependency>' for text in texts)}</dependencies>"


def main_classes(
    product: Path, made: Sequence[str], further: Sequence[str] = (), named: Sequence[str] = ()
) -> dict[str, Command]:
    """Those that the project has `named`, or else all. From Java 25 a `main` needs no arguments."""
    classes = ((name, start_of(product / name, MIB)) for name in made if name.endswith(".class"))
    mains = {name: _ARGUMENTS in code for name, code in classes if _MAIN in code and _IN_A_METHOD not in code}
    commands = {name: _command(name, product, further) for name in mains}
    chosen = {name: command for name, command in commands.items() if command[-1] in named}
    with_arguments = {name: command for name, command in commands.items() if mains[name]}
    return chosen or with_arguments or commands


def _command(name: str, product: Path, further: Sequence[str]) -> Command:
    """A class file holds its own name, package and all. What its path has before that is the class path."""
    parts = name.removesuffix(".class").split("/")
    content = start_of(product / name, MIB)
    tails = ("/".join(parts[depth:]).encode() for depth in range(len(parts)))
    depth = next((at for at, tail in enumerate(tails) if len(tail).to_bytes(2) + tail in content), 0)
    return (JAVA, "-cp", ":".join(["/".join(parts[:depth]) or ".", *further]), ".".join(parts[depth:]))
