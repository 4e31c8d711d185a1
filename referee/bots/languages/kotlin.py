"""Kotlin: loose files, or a project as an IDE lays it out. It may have Java among it."""

from pathlib import Path

from referee.bots.languages import java, jvm
from referee.bots.languages.description import Language, Recipe, loose_sources


def _sources(folder: Path) -> list[str]:
    files = loose_sources(folder, jvm.SUFFIXES, anywhere=True)
    return files if any(name.endswith(".kt") for name in files) else []


LANGUAGE = Language(
    compilers={"Kotlin": jvm.KOTLINC},
    suffixes=(".kt",),
    recipes=(Recipe(java.as_an_ide_would, usual="kotlinc", asked_by="kotlinc", loose=_sources),),
    lone_name=lambda file: "Bot.kt",
    advice={
        "incompatible version of Kotlin": "A library needs a newer Kotlin than this host has. Use an older."
    },
)
