"""C#: a project or a solution, or loose files. It is built for the .NET that this host has.

In the sandbox only the first process can start .NET, so MSBuild could not start the compiler. The projects
are read, NuGet fetches for one of the referee's, and the compiler is run directly.
"""

import fnmatch
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from xml.etree.ElementTree import Element

from referee.base.errors import RefusalError
from referee.base.text import listed, quoted
from referee.bots.languages.description import (
    BOT,
    MAX_MODULES,
    MOST_FILES_READ,
    RELAY,
    Job,
    Language,
    Plan,
    Recipe,
    Registry,
    Tool,
    Workshop,
    as_arguments,
    inside,
    loose_sources,
    narrowed,
    not_by_name,
    read_build_file,
    read_xml,
    require_few,
    speaks_to_us,
)
from referee.bots.policy import MissingCompilerError
from referee.bots.runtime.executables import DOTNET


def _newest_sdk(dotnet: Path) -> str | None:
    releases = (compiler.parents[2].name for compiler in dotnet.parent.glob(f"sdk/*/{_COMPILER}"))
    return max(releases, key=lambda name: [*map(int, re.findall(r"\d+", name))], default=None)


_COMPILER = "Roslyn/bincore/csc.dll"
SDK = Tool(DOTNET, _newest_sdk, package="the .NET SDK", beside=DOTNET)
NUGET = Registry("nuget", "https://api.nuget.org/v3", r"\.nupkg$", "index.json")

_PROJECTS = ("*.csproj", "*/*.csproj", "src/*/*.csproj")
_SHARED = ("Directory.Build.props", "Directory.Packages.props")  # are part of each project beneath them
_PACKAGES, _ASSETS = ".nuget/packages", "restored/project.assets.json"
_RESTORE = "exec dotnet restore -m:1 -v:q -p:NuGetAudit=false -p:BaseIntermediateOutputPath=../restored/"
_PACKAGE_NAME = re.compile(r"\w[\w.-]{0,100}", re.ASCII)
_PACKAGE_VERSION = re.compile(r"[\w.*,+\[\]() -]{1,100}", re.ASCII)
_MOST_PATHS, _MOST_WILDCARDS = 1000, 30  # in one project
_USINGS = ("", ".Collections.Generic", ".IO", ".Linq", ".Net.Http", ".Threading", ".Threading.Tasks")
_OPTIONS = "-nologo -noconfig -optimize -unsafe -warn:0 -langversion:latest -deterministic -debug:embedded"


def _is_for_release(element: Element) -> bool:
    return not re.search(r"== ?'Debug", element.get("Condition", ""))


def _paths(items: Iterable[Element], *attributes: str) -> list[str]:
    return [path for each in items for name in attributes for path in each.get(name, "").split(";") if path]


class _Project:
    """With no file, it stands for loose source."""

    def __init__(self, folder: Path, file: str = "") -> None:
        self.folder, self.file, self.base = folder, file, os.path.dirname(file)
        self.root = read_xml(folder, file) if file else Element("Project")
        for name in _SHARED if file else ():
            places = (above / name for above in Path(file).parents if (folder / above / name).is_file())
            if nearest := next(places, None):
                self.root[:0] = list(read_xml(folder, str(nearest)))
        paths = _paths(self.root.iter(), "Include", "Update", "Remove")
        if len(paths) > _MOST_PATHS or sum("*" in path for path in paths) > _MOST_WILDCARDS:
            limits = f"{_MOST_PATHS:,} items, or {_MOST_WILDCARDS} with a wildcard"
            raise RefusalError(f"{quoted(file)} lists more than {limits}. List only those in use.")

    @cached_property
    def files(self) -> list[str]:
        paths = sorted((self.folder / self.base).rglob("*"))
        return [path.relative_to(self.folder).as_posix() for path in paths if path.is_file()]

    def settings(self, name: str) -> list[str]:
        """For a release. The last counts."""
        groups = filter(_is_for_release, self.root.iter("PropertyGroup"))
        found = filter(_is_for_release, (each for group in groups for each in group.findall(name)))
        return [(each.text or "").strip() for each in found]

    def setting(self, name: str) -> str:
        return "".join(self.settings(name)[-1:])

    def place(self, path: str) -> str:
        if (place := inside(self.folder, self.base, path)) is None:
            raise RefusalError(
                f"{quoted(self.file)} uses {quoted(path, 100)}, which is outside it. Hand in all of it."
            )
        return place

    def items(self, elements: Sequence[Element], *attributes: str) -> set[str]:
        """The files that they name."""
        found = set()
        for place in map(self.place, _paths(elements, *attributes)):
            names = fnmatch.filter(self.files, place.replace("**/", "*")) if "*" in place else [place]
            found |= {name for name in names if "**" in place or name.count("/") == place.count("/")}
        return {name for name in found if (self.folder / name).is_file()}

    def sources(self) -> set[str]:
        if not self.file:
            return set(loose_sources(self.folder, (".cs",)))
        listed_ones = self.root.findall(".//Compile")
        takes_all = "Sdk" in self.root.attrib and self.setting("EnableDefaultCompileItems") != "false"
        files = {name for name in self.files if takes_all and name.endswith(".cs")}
        files = (files - self.items(listed_ones, "Remove")) | self.items(listed_ones, "Include")
        return {name for name in files if not name.endswith("AssemblyInfo.cs")}

    def placed(self, elements: Sequence[Element]) -> Iterator[tuple[Element, str, str]]:
        """Each file that they name, with its element and its path within the project."""
        for each in elements:
            link = _detail(each, "TargetPath") or _detail(each, "Link")
            for name in sorted(self.items([each], "Include", "Update")):
                within = inside(self.folder, "", link) if link and "%" not in link else None
                yield each, name, within or name.removeprefix(f"{self.base}/")

    def data(self) -> list[tuple[str, str]]:
        """Each file that is to lie beside the program, and its name there."""
        when = {each: _detail(each, "CopyToOutputDirectory") for each in self.root.iter()}
        copied = [each for each in when if when[each] not in ("", "Never")]
        return [(name, within) for _, name, within in self.placed(copied)]

    def resources(self) -> Iterator[str]:
        prefix = self.setting("RootNamespace") or Path(self.file).stem.replace(" ", "_")
        for each, name, within in self.placed(self.root.findall(".//EmbeddedResource")):
            usual = f"{prefix}.{within.replace('/', '.')}"
            yield f"-resource:{name},{_detail(each, 'LogicalName') or usual}"

    def own_libraries(self) -> list[str]:
        require_few(paths := [each.text or "" for each in self.root.iter("HintPath")], quoted(self.file))
        return [self.place(path) for path in paths if "packages\\" not in path]

    def options(self, version: str) -> Iterator[str]:
        """For the compiler, if this is the program."""
        newer = [f"NET{major}_0_OR_GREATER" for major in range(5, int(version.partition(".")[0]) + 1)]
        own = re.findall(r"(?<![(\w])[A-Za-z_]\w*", " ".join(self.settings("DefineConstants")))
        yield "-define:" + ";".join(["RELEASE", "TRACE", "NET", "NETCOREAPP", *newer, *own])
        if start := self.setting("StartupObject"):
            yield f"-main:{start}"
        if self.setting("CheckForOverflowUnderflow").lower() == "true":
            yield "-checked"


def _detail(item: Element, name: str) -> str:
    return (item.get(name) or item.findtext(name) or "").strip()


def _plan(folder: Path, workshop: Workshop) -> Plan:
    wanted = _packages(folder, projects := _projects(folder))
    dotnet = workshop.require(SDK).executable.resolve()
    home, release = dotnet.parent, _newest_sdk(dotnet) or ""
    version = ".".join(release.split(".")[:2])
    if not (pack := max(home.glob(f"packs/Microsoft.NETCore.App.Ref/{version}.*"), default=None)):
        raise MissingCompilerError(DOTNET, SDK.package)
    name = projects[0].setting("AssemblyName") or Path(projects[0].file).stem  # as its resources have it
    name = name if _PACKAGE_NAME.fullmatch(name) else "bot"
    own = [path for each in projects for path in each.own_libraries()]
    libraries = [*_fetch(wanted, version, workshop), *own]
    compiler = [
        *(DOTNET, str(home / "sdk" / release / _COMPILER), f"-out:{name}.dll", *projects[0].options(version)),
        *(f"-reference:{path}" for path in (*sorted(pack.glob("ref/*/*.dll")), *libraries)),
        *(f"-analyzer:{path}" for path in sorted(pack.glob("analyzers/dotnet/cs/*.dll"))),
        *(option for each in projects for option in each.resources()),
    ]
    copies = [(path, os.path.basename(path)) for path in libraries]
    copies += (pair for each in projects for pair in each.data())
    script = [shlex.join(["install", "-D", "--", path, copy]) for path, copy in copies if path != copy]
    script.append(f'exec {shlex.join(compiler)} {_OPTIONS} -pathmap:"$HOME"=. ../usings.cs "$@"')
    framework = {"name": "Microsoft.NETCore.App", "version": f"{version}.0"}
    runtime = json.dumps({"runtimeOptions": {"framework": framework, "rollForward": "Major"}})
    workshop.write({"csc.sh": "\n".join(script), "usings.cs": _usings(projects)})
    workshop.write({f"{BOT}/{name}.runtimeconfig.json": runtime})
    targeted = [each.file for each in projects if each.root.find("Target") is not None]
    notes = tuple(f"{quoted(file)}: its own targets are not run." for file in targeted)
    files = as_arguments(sorted({file for each in projects for file in each.sources()}))
    program = {f"{name}.dll": (DOTNET, f"{name}.dll")}
    return Plan(("sh", "../csc.sh", *files), (SDK,), notes, lambda product, made: {**program})


def _projects(folder: Path) -> list[_Project]:
    """The program, and those that it uses."""
    choice = [_Project(folder, name) for name in _RECIPE.build_files(folder)[:MAX_MODULES] or [""]]
    choice = narrowed(
        choice,
        lambda each: each.setting("OutputType").lower().endswith("exe"),
        lambda each: "Test.Sdk" not in read_build_file(folder, each.file),
        lambda each: any(speaks_to_us(folder / name) for name in sorted(each.sources())[:MOST_FILES_READ]),
    )
    if choice[1:]:
        names = listed([quoted(each.file) for each in choice[:5]])
        raise RefusalError(f"It is not plain which of {names} is the bot. Hand in one.")
    for project in choice:  # which grows
        for file in map(project.place, _paths(project.root.iter("ProjectReference"), "Include")):
            if all(file != each.file for each in choice):
                choice.append(_Project(folder, file))
            if len(choice) > MAX_MODULES:
                raise RefusalError(f"It has more than {MAX_MODULES} projects. Leave some out.")
    return choice


def _usings(projects: Sequence[_Project]) -> str:
    asked = {each.setting("ImplicitUsings") if each.file else "true" for each in projects}
    names = [f"System{end}" for end in _USINGS if asked & {"enable", "true"}]
    usings = [using for each in projects for using in each.root.iter("Using")]
    for using in usings:
        alias, is_static = _detail(using, "Alias"), _detail(using, "Static").lower() == "true"
        if name := using.get("Include"):
            names.append(f"{alias} = {name}" if alias else f"static {name}" if is_static else name)
    removed = {using.get("Remove") for using in usings}
    return "".join(f"global using {name};\n" for name in dict.fromkeys(names) if name not in removed)


def _packages(folder: Path, projects: Sequence[_Project]) -> dict[str, str]:
    for config in (name for name in os.listdir(folder) if name.lower() == "nuget.config"):
        for source in read_xml(folder, config).iterfind("packageSources/add"):
            if not re.match(r"https://(api|www)\.nuget\.org/", place := source.get("value", "")):
                raise not_by_name(config, "a package", place)
    lists = (os.path.join(each.base, "packages.config") for each in projects)
    roots = [each.root for each in projects]
    roots += (read_xml(folder, name) for name in lists if (folder / name).is_file())
    elements = [each for root in roots for each in root.iter()]
    properties = {f"$({each.tag})": (each.text or "").strip() for each in elements}
    central = {each.get("Include"): each.get("Version") for each in elements if each.tag == "PackageVersion"}
    wanted: dict[str, str] = {}
    for each in elements:
        if each.tag in ("PackageReference", "package") and (name := each.get("Include") or each.get("id")):
            stated = _detail(each, "VersionOverride") or _detail(each, "Version") or each.get("version")
            version = stated or central.get(name) or ""
            version = properties.get(version, version)
            if not (_PACKAGE_NAME.fullmatch(name) and _PACKAGE_VERSION.fullmatch(version)):
                shown = quoted(f"{name} {version}", 100)
                raise RefusalError(f"{shown} is not a package and its version. Write both out.")
            wanted.setdefault(name, version)  # the program's own comes first
    require_few(wanted, "Its project")
    return wanted


def _fetch(wanted: Mapping[str, str], version: str, workshop: Workshop) -> list[str]:
    """Returns the libraries, as paths from the bot's folder."""
    if not wanted:
        return []
    references = "".join(
        f'<PackageReference Include="{name}" Version="{each}"/>' for name, each in wanted.items()
    )
    files = {
        f"{BOT}/bot.csproj": (
            f'<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net{version}</TargetFramework>'
            f"</PropertyGroup><ItemGroup>{references}</ItemGroup></Project>"
        ),
        f"{BOT}/nuget.config": (
            f'<configuration><packageSources><clear/><add key="league" value="{RELAY}/index.json" '
            'allowInsecureConnections="true"/></packageSources></configuration>'
        ),
        ".local/share/NuGet/Migrations/1": "",  # without this mark NuGet wants a lock in /tmp
    }
    kept = workshop.fetch(NUGET, SDK, Job(_RESTORE, files, (_PACKAGES, _ASSETS)))
    assets = json.loads((kept / _ASSETS).read_bytes())
    return [
        f"../{_PACKAGES}/{assets['libraries'][name]['path']}/{file}"
        for target in assets["targets"].values()
        for name, package in target.items()
        for file in package.get("runtime", ())
        if file.endswith(".dll")
    ]


_RECIPE = Recipe(
    _plan, _PROJECTS, "dotnet build", "dotnet( build.*| publish.*)?", replaces=(".vs", "bin", "obj")
)

LANGUAGE = Language(
    compilers={"C#": SDK},
    suffixes=(".cs",),
    recipes=(_RECIPE, Recipe(_plan, loose=lambda folder: loose_sources(folder, (".cs",)))),
    lone_name=lambda file: "Bot.cs",
    registry=NUGET,
    environment={
        **{
            f"DOTNET_{name}": "1"
            for name in ("CLI_TELEMETRY_OPTOUT", "NOLOGO", "SKIP_WORKLOAD_INTEGRITY_CHECK")
        },
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
    },
    advice={
        "Failed to create CoreCLR|NuGet-Migrations": 'Only the league\'s own way works here: build = "dotnet"'
    },
)
