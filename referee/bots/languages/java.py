"""Java: loose files, or a project as Eclipse, IntelliJ, NetBeans or VS Code lays it out."""

import re
from pathlib import Path

from referee.bots.languages import jvm
from referee.bots.languages.description import Language, Plan, Recipe, Workshop, loose_sources
from referee.bots.submission.unpacking import text_of

_PUBLIC_TYPE = re.compile(
    r"^([ \t]*)public\s+(?:(?:final|abstract)\s+)*(?:class|record|enum|interface)\s+(\w{1,100})", re.MULTILINE
)
# Where an IDE notes the class to start, or how its files are encoded.
_NOTES = (
    *("nbproject/project.properties", ".settings/org.eclipse.core.resources.prefs"),
    *("META-INF/MANIFEST.MF", "src/META-INF/MANIFEST.MF"),
)


def as_an_ide_would(folder: Path, workshop: Workshop) -> Plan:
    """Every jar is a library, and what lies beside the source can be read as a resource."""
    noted = "\n".join(text_of(folder / name) for name in _NOTES if (folder / name).is_file())
    main = re.search(r"(?m)^(?:main\.class=|Main-Class: )(\S+)", noted)
    encoding = re.search(r"(?m)^(?:source\.encoding|encoding/<project>)=(\w[\w-]{0,40})$", noted)
    project = jvm.Project(
        resources=["src", "res", "resources", "src/main/resources"],
        main=main[1] if main else None,
        encoding=encoding[1] if encoding else "UTF-8",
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
