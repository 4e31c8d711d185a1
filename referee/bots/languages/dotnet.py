"""C#: a project or a solution, or loose files. It is built for the .NET that this host has."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from referee.base.errors import RefusalError
from referee.base.text import listed, printable, quoted
from referee.bots.languages.description import (
    BOT,
    MAX_MODULES,
    RELAY,
    Command,
    Job,
    Language,
    Plan,
    Recipe,
    Registry,
    Tool,
    Workshop,
    inside,
    loose_sources,
    not_by_name,
    read_build_file,
    read_xml,
    require_few,
    speaks_to_us,
)
from referee.bots.runtime.executables import DOTNET

SDK = Tool(DOTNET, package="the .NET SDK", beside=DOTNET)
NUGET = Registry("nuget", "https://api.nuget.org/v3", r"\.nupkg$", "index.json")

_PROJECTS = ("*.csproj", "*/*.csproj", "src/*/*.csproj")
_PUBLISHED, _PACKAGES = "published", ".nuget/packages"
_FRAMEWORK = re.compile(r"<TargetFrameworks?>([^<]*)</TargetFrameworks?>")
# One process, no server that stays, and nothing that would need a package besides the project's own.
_ALONE = "--disable-build-servers -m:1 --nologo -v:q -p:NuGetAudit=false -p:UseAppHost=false"
_PLAIN = "-p:PublishAot=false -p:PublishTrimmed=false -p:PublishSingleFile=false -p:SelfContained=false"
# Without this mark NuGet takes a lock in /tmp, which the sandbox forbids.
_SET_UP = {".local/share/NuGet/Migrations/1": ""}


def _plan(folder: Path, workshop: Workshop) -> Plan:
    framework = "net" + ".".join(re.findall(r"\d+", workshop.version(SDK))[:2])
    program = _program_among(_RECIPE.build_files(folder), folder)
    projects = _with_references(program, folder) if program else {}
    notes, wanted = [], _packages(folder, projects)
    workshop.write(_SET_UP)
    if wanted:
        files = {
            f"{BOT}/bot.csproj": _project(framework, _references(wanted)),
            f"{BOT}/nuget.config": _sources(f"{RELAY}/index.json"),
        }
        workshop.fetch(NUGET, SDK, Job(f"exec dotnet restore {_ALONE}", files, (_PACKAGES,)))
    changed = {} if program else {"bot.csproj": _project(framework)}
    for name, project in projects.items():
        text = read_build_file(folder, name)
        if "Sdk" not in project.attrib and project.find("Sdk") is None:
            changed[name] = _in_todays_form(project, framework, wanted)
            notes.append(
                f"{quoted(name)} is for the .NET Framework of Windows, and is built for {framework}."
            )
        elif (found := _FRAMEWORK.search(text)) and found[1] != framework:
            changed[name] = _FRAMEWORK.sub(f"<TargetFramework>{framework}</TargetFramework>", text)
            notes.append(f"{quoted(name)} asks for {quoted(found[1])}, and is built for {framework}.")
    if (folder / "global.json").exists():  # it would ask for its author's SDK
        changed["global.json"] = "{}"
    changed["nuget.config"] = _sources(None)
    workshop.write({f"{BOT}/{name}": text for name, text in changed.items()})
    options = (
        "-c",
        "Release",
        "-o",
        _PUBLISHED,
        "--configfile",
        "nuget.config",
        *f"{_ALONE} {_PLAIN}".split(),
    )
    return Plan(
        (DOTNET, "publish", f"./{program or 'bot.csproj'}", *options), (SDK,), tuple(notes), _programs
    )


def _program_among(names: Sequence[str], folder: Path) -> str | None:
    choice = list(names[:MAX_MODULES])
    for fits in (
        lambda name: (read_xml(folder, name).findtext(".//OutputType") or "").lower().endswith("exe"),
        lambda name: "Test.Sdk" not in read_build_file(folder, name),
        lambda name: any(
            map(speaks_to_us, sorted(filter(Path.is_file, (folder / name).parent.rglob("*.cs")))[:200])
        ),
    ):
        choice = list(filter(fits, choice)) or choice
    if len(choice) > 1:
        raise RefusalError(
            f"It is not plain which of {listed(list(map(quoted, choice[:5])))} is the bot. Hand in one."
        )
    return choice[0] if choice else None


def _with_references(program: str, folder: Path) -> dict[str, Element]:
    names, projects = [program], {}
    for name in names:  # which grows
        projects[name] = read_xml(folder, name)
        for reference in projects[name].iter("ProjectReference"):
            path = reference.get("Include", "")
            if (other := inside(folder, name.rpartition("/")[0], path)) is None:
                raise RefusalError(
                    f"{quoted(name)} uses {quoted(path, 100)}, which lies outside it. Hand in the whole solution."
                )
            if other not in names and len(names) < MAX_MODULES:
                names.append(other)
    return projects


def _packages(folder: Path, projects: dict[str, Element]) -> dict[str, str]:
    for config in (path.name for path in folder.iterdir() if path.name.lower() == "nuget.config"):
        for source in read_xml(folder, config).iterfind("packageSources/add"):
            if not re.match(r"https://(api|www)\.nuget\.org/", place := source.get("value", "")):
                raise not_by_name(config, "a package", place)
    beside = [f"{name.rpartition('/')[0] or '.'}/packages.config" for name in projects]
    shared = (
        name
        for name in ("Directory.Build.props", "Directory.Packages.props", *beside)
        if (folder / name).is_file()
    )
    elements = [
        each
        for root in (*projects.values(), *(read_xml(folder, name) for name in shared))
        for each in root.iter()
    ]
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
            if not re.fullmatch(r"\w[\w.-]{0,100} [\w.*,+\[\]() -]{1,100}", f"{name} {version}", re.ASCII):
                raise RefusalError(
                    f"{quoted(printable(f'{name} {version}'), 100)} is not a package and its version. Write both out."
                )
    require_few(wanted, "Its project")
    return wanted


def _project(framework: str, items: str = "", kind: str = "Exe", usings: str = "enable") -> str:
    return (
        f'<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><OutputType>{kind}</OutputType>'
        f"<TargetFramework>{framework}</TargetFramework><ImplicitUsings>{usings}</ImplicitUsings>"
        f"<GenerateAssemblyInfo>false</GenerateAssemblyInfo></PropertyGroup><ItemGroup>{items}</ItemGroup></Project>"
    )


def _references(wanted: dict[str, str]) -> str:
    return "".join(
        f'<PackageReference Include="{name}" Version="{version}"/>' for name, version in wanted.items()
    )


def _in_todays_form(project: Element, framework: str, wanted: dict[str, str]) -> str:
    """It keeps its kind, its packages, the projects that it uses, and its list of files."""
    used = (each for each in project.iter() if each.tag in ("Compile", "ProjectReference"))
    items = "".join(tostring(Element(each.tag, Include=each.get("Include", "")), "unicode") for each in used)
    kind = "Library" if project.findtext(".//OutputType") == "Library" else "Exe"
    return _project(framework, f'<Compile Remove="**"/>{items}{_references(wanted)}', kind, "disable")


def _sources(address: str | None) -> str:
    source = f'<add key="league" value="{address}" allowInsecureConnections="true"/>' if address else ""
    return f"<configuration><packageSources><clear/>{source}</packageSources></configuration>"


def _programs(product: Path, made: Sequence[str]) -> dict[str, Command]:
    names = (
        found[1]
        for name in made
        if (found := re.fullmatch(rf"({_PUBLISHED}/[^/]+)\.runtimeconfig\.json", name))
    )
    return {f"{name}.dll": (DOTNET, f"{name}.dll") for name in names if (product / f"{name}.dll").is_file()}


_RECIPE = Recipe(
    _plan,
    _PROJECTS,
    "dotnet",
    "dotnet( build| publish)?",
    replaces=(".vs", "bin", "obj", "*/bin", "*/obj", "src/*/bin", "src/*/obj"),
)

LANGUAGE = Language(
    compilers={"C#": SDK},
    suffixes=(".cs",),
    recipes=(_RECIPE, Recipe(_plan, loose=lambda folder: loose_sources(folder, (".cs",)))),
    lone_name=lambda file: "Bot.cs",
    registry=NUGET,
    environment={
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_NOLOGO": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "0",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK": "1",
    },
    intermediates=("*obj/Release", "*bin/Release"),
)
