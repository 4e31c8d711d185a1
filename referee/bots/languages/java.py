"""Java: loose files, or a project as Eclipse, IntelliJ, NetBeans or VS Code lays it out."""

import re
from pathlib import Path

from referee.bots.languages import jvm
from referee.bots.languages.description import (
    MAX_MODULES,
    Language,
    Plan,
    Recipe,
    Workshop,
    inside,
    loose_sources,
)
from referee.bots.submission.unpacking import text_of

_PUBLIC_TYPE = re.compile(
    r"^([ \t]*)public\s+(?:(?:final|abstract|sealed)\s+)*(?:class|record|enum|interface)\s+(\w{1,100})",
    re.MULTILINE,
)
# Where an IDE notes the class to start, the folders of its source, or how its files are encoded.
_NOTES = (
    *("nbproject/project.properties", ".settings/org.eclipse.core.resources.prefs", ".classpath", "*.iml"),
    *("META-INF/MANIFEST.MF", "src/META-INF/MANIFEST.MF"),
)
_MAIN = re.compile(r"(?m)^(?:main\.class=|Main-Class: )(\S+)")
_ENCODING = re.compile(r"(?m)^(?:source\.encoding|encoding/<project>)=(\w[\w-]{0,40})$")
_FOLDER = re.compile(r'(?:kind="src" path="|<sourceFolder url="file://\$MODULE_DIR\$/?)([^"]{0,200})"')


def as_an_ide_would(folder: Path, workshop: Workshop) -> Plan:
    """Every jar is a library, and what lies beside the source can be read as a resource."""
    files = [file for pattern in _NOTES for file in sorted(folder.glob(pattern))[:1] if file.is_file()]
    noted = "\n".join(map(text_of, files))
    marked = filter(None, (inside(folder, "", name) for name in _FOLDER.findall(noted)[:MAX_MODULES]))
    project = jvm.Project(
        resources=["src", "res", "resources", "src/main/resources", *marked],
        mains=_MAIN.findall(noted)[:1],
        encoding=next(iter(_ENCODING.findall(noted)), "UTF-8"),
    )
    return jvm.plan(project, folder, workshop)


def _lone_name(file: Path) -> str:
    """Java wants that of the public class."""
    found = sorted(_PUBLIC_TYPE.findall(text_of(file)), key=lambda match: len(match[0]))  # outermost first
    return f"{found[0][1] if found else 'Bot'}.java"


LANGUAGE = Language(
    compilers={"Java": jvm.JAVAC},
    suffixes=(".java",),
    recipes=(
        Recipe(
            as_an_ide_would,
            usual="javac",
            asked_by="javac",
            loose=lambda folder: loose_sources(folder, (".java",), anywhere=True),
        ),
    ),
    lone_name=_lone_name,
    advice={
        "unmappable character": "That file is not in UTF-8. Choose that in your editor, and save it again.",
        r"error: package \S+ does not exist": (
            "If that is a library, list it in pom.xml or build.gradle, or put its jar in a folder called lib."
        ),
        "preview feature|not supported in -source": "It needs a newer Java than this host has.",
    },
    programs=jvm.main_classes,
)
