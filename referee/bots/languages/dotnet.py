"""C#: a project or a solution, or loose files. It is built for the .NET that this host has.

In the sandbox only the first process can start .NET, so MSBuild could not start the compiler. The projects
are read, NuGet fetches for one of the referee's, and the compiler is run directly.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree.ElementTree import Element

from referee.base.errors import RefusalError
from referee.base.text import listed, quoted
from referee.bots.languages.description import (
    BOT,
    MAX_MODULES,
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
_PACKAGES, _ASSETS = ".nuget/packages", "restored/project.assets.json"
_RESTORE = "exec dotnet restore -m:1 -v:q -p:NuGetAudit=false -p:BaseIntermediateOutputPath=../restored/"
_USINGS = ("", ".Collections.Generic", ".IO", ".Linq", ".Net.Http", ".Threading", ".Threading.Tasks")
_OPTIONS = "-nologo -noconfig -optimize -unsafe -warn:0 -langversion:latest -deterministic -debug:embedded"


class _Project:
    """With no file, it stands for loose source."""

    def __init__(self, folder: Path, file: str = "") -> None:
        self.folder, self.file, self.base = folder, file, os.path.dirname(file)
        self.root = read_xml(folder, file) if file else Element("Project", Sdk="")
        self.files = [
            path.relative_to(folder).as_posix()
            for path in sorted((folder / self.base).rglob("*"))
            if path.is_file()
        ]

    def setting(self, name: str) -> str:
        return (self.root.findtext(f".//{name}") or "").strip()

    def place(self, path: str) -> str:
        if (place := inside(self.folder, self.base, path)) is None:
            raise RefusalError(
                f"{quoted(self.file)} uses {quoted(path, 100)}, which is outside it. Hand in all of it."
            )
        return place

    def items(self, elements: Sequence[Element], *attributes: str) -> set[str]:
        """The files that they name."""
        patterns = [
            path for each in elements for name in attributes for path in each.get(name, "").split(";") if path
        ]
        require_few(patterns, quoted(self.file))
        places = [self.place(pattern).replace("**/", "*") for pattern in patterns]
        named = {place for place in places if (self.folder / place).is_file()}
        return named | {
            name for place in places if "*" in place for name in self.files if fnmatchcase(name, place)
        }

    def sources(self) -> set[str]:
        listed_ones = self.root.findall(".//Compile")
        takes_all = "Sdk" in self.root.attrib and self.setting("EnableDefaultCompileItems") != "false"
        files = self.items(listed_ones, "Include") | {
            name for name in self.files if takes_all and name.endswith(".cs")
        }
        return {
            name for name in files - self.items(listed_ones, "Remove") if not name.endswith("AssemblyInfo.cs")
        }

    def data(self) -> Iterator[tuple[str, str]]:
        """Each file that is to lie beside the program, and its name there."""
        copied = [
            each
            for each in self.root.iter()
            if (each.findtext("CopyToOutputDirectory") or each.get("CopyToOutputDirectory", "Never"))
            != "Never"
        ]
        for name in sorted(self.items(copied, "Include", "Update")) if self.base else ():
            yield name, name.removeprefix(f"{self.base}/")

    def resources(self) -> Iterator[str]:
        prefix = self.setting("RootNamespace") or Path(self.file).stem
        for name in sorted(self.items(self.root.findall(".//EmbeddedResource"), "Include")):
            yield f"-resource:{name},{prefix}.{name.removeprefix(f'{self.base}/').replace('/', '.')}"


def _plan(folder: Path, workshop: Workshop) -> Plan:
    wanted = _packages(folder, projects := _projects(folder))
    dotnet = workshop.require(SDK).executable.resolve()
    home, release = dotnet.parent, _newest_sdk(dotnet) or ""
    version = ".".join(release.split(".")[:2])
    packs = sorted(home.glob(f"packs/Microsoft.NETCore.App.Ref/{version}.*"))
    if not packs:
        raise MissingCompilerError(DOTNET, SDK.package)
    libraries = [
        *_fetch(wanted, version, workshop),
        *(
            each.place(path.text or "")
            for each in projects
            for path in each.root.iter("HintPath")
            if "packages\\" not in (path.text or "")
        ),
    ]
    options = [
        *(f"-reference:{path}" for path in (*sorted(packs[-1].glob("ref/*/*.dll")), *libraries)),
        *(f"-analyzer:{path}" for path in sorted(packs[-1].glob("analyzers/dotnet/cs/*.dll"))),
        *(option for each in projects for option in each.resources()),
        "-define:"
        + ";".join(
            [
                "RELEASE",
                "NET",
                *re.findall(
                    r"(?<![(\w])[A-Za-z_]\w*",
                    "" if "DEBUG" in (own := projects[0].setting("DefineConstants")) else own,
                ),
            ]
        ),
    ]
    copies = [
        *((path, os.path.basename(path)) for path in libraries),
        *(pair for each in projects for pair in each.data()),
    ]
    script = [
        f"mkdir -p {shlex.quote(f'./{os.path.dirname(copy)}')}; cp {shlex.join([f'./{path}', f'./{copy}'])}"
        for path, copy in copies
        if path != copy
    ]
    compiler = shlex.join([DOTNET, str(home / "sdk" / release / _COMPILER), *options])
    script.append(f'exec {compiler} {_OPTIONS} -pathmap:"$PWD"=. -out:bot.dll ../usings.cs "$@"')
    runtime = {
        "tfm": f"net{version}",
        "framework": {"name": "Microsoft.NETCore.App", "version": f"{version}.0"},
        "rollForward": "Major",
    }
    workshop.write(
        {
            "csc.sh": "\n".join(script),
            "usings.cs": _usings(projects),
            f"{BOT}/bot.runtimeconfig.json": json.dumps({"runtimeOptions": runtime}),
        }
    )
    notes = [
        f"{quoted(each.file)}: its own targets are not run."
        for each in projects
        if each.root.find("Target") is not None
    ]
    files = as_arguments(sorted({name for each in projects for name in each.sources()}))
    return Plan(
        ("sh", "../csc.sh", *files),
        (SDK,),
        tuple(notes),
        lambda product, made: {"bot.dll": (DOTNET, "bot.dll")},
    )


def _projects(folder: Path) -> list[_Project]:
    """The program, and those that it uses."""
    choice = [_Project(folder, name) for name in _RECIPE.build_files(folder)[:MAX_MODULES]] or [
        _Project(folder)
    ]
    for fits in (
        lambda each: each.setting("OutputType").lower().endswith("exe"),
        lambda each: "Test.Sdk" not in read_build_file(folder, each.file),
        lambda each: any(speaks_to_us(folder / name) for name in sorted(each.sources())[:200]),
    ):
        choice = (list(filter(fits, choice)) if choice[1:] else []) or choice
    if choice[1:]:
        names = listed([quoted(each.file) for each in choice[:5]])
        raise RefusalError(f"It is not plain which of {names} is the bot. Hand in one.")
    for project in choice:  # which grows
        for file in (
            project.place(each.get("Include", "")) for each in project.root.iter("ProjectReference")
        ):
            if all(file != each.file for each in choice) and len(choice) < MAX_MODULES:
                choice.append(_Project(folder, file))
    return choice


def _usings(projects: Sequence[_Project]) -> str:
    is_implicit = any(
        not each.file or each.setting("ImplicitUsings") in ("enable", "true") for each in projects
    )
    named = (
        using.get("Include", "")
        for each in projects
        for using in each.root.iter("Using")
        if len(using.attrib) == 1
    )
    return "".join(
        f"global using {name};\n"
        for name in (*(f"System{end}" for end in _USINGS if is_implicit), *filter(None, named))
    )


def _packages(folder: Path, projects: Sequence[_Project]) -> dict[str, str]:
    for config in (name for name in os.listdir(folder) if name.lower() == "nuget.config"):
        for source in read_xml(folder, config).iterfind("packageSources/add"):
            if not re.match(r"https://(api|www)\.nuget\.org/", place := source.get("value", "")):
                raise not_by_name(config, "a package", place)
    others = (
        "Directory.Build.props",
        "Directory.Packages.props",
        *(os.path.join(each.base, "packages.config") for each in projects),
    )
    roots = (
        *(each.root for each in projects),
        *(read_xml(folder, name) for name in others if (folder / name).is_file()),
    )
    elements = [each for root in roots for each in root.iter()]
    properties = {f"$({each.tag})": (each.text or "").strip() for each in elements}
    central = {each.get("Include"): each.get("Version") for each in elements if each.tag == "PackageVersion"}
    wanted = {}
    for each in elements:
        if each.tag in ("PackageReference", "package") and (name := each.get("Include") or each.get("id")):
            version = (
                each.get("Version")
                or each.get("version")
                or each.findtext("Version")
                or central.get(name)
                or ""
            )
            wanted[name] = version = properties.get(version, version)
            if not (
                re.fullmatch(r"\w[\w.-]{0,100}", name, re.ASCII)
                and re.fullmatch(r"[\w.*,+\[\]() -]{1,100}", version, re.ASCII)
            ):
                raise RefusalError(
                    f"{quoted(f'{name} {version}', 100)} is not a package and its version. Write both out."
                )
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
