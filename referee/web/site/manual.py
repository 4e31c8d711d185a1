"""Sections of the manual, as one league plays them.

A line that begins "With CONDITION, " is shown only where that holds, and then without those words.
"""

import re

from markdown_it import MarkdownIt
from markupsafe import Markup

from referee.bots.starters import shipped
from referee.league.settings import Settings

_CONDITIONAL = re.compile(r"^( *)With ([^,]+), (.*\n)", re.MULTILINE)
_LINK = re.compile(r"\[([^\]]+)\]\([^)]+\)")


def manual_section(settings: Settings, page: str, heading: str) -> Markup:
    """The text from that heading to the next. A site has no other page of the manual, so links are text."""
    text = _LINK.sub(r"\1", (shipped("docs") / "reference" / page).read_text("utf-8"))
    section = re.split("^#+ ", text.partition(f"# {heading}\n")[2], flags=re.MULTILINE)[0]
    holding = _conditions(settings)

    def as_played(line: re.Match[str]) -> str:
        indent, condition, rest = line.groups()
        number = holding.get(condition)
        return indent + re.sub(r"\bN\b", str(number), rest[0].upper() + rest[1:]) if number else ""

    return Markup(MarkdownIt("commonmark", {"html": False}).render(_CONDITIONAL.sub(as_played, section)))


def _conditions(settings: Settings) -> dict[str, int | None]:
    """In the manual's words: whether each holds, or the number that N stands for."""
    rules = settings.conditions.rules
    return {
        f'`beats = "{rules.beats}"`': True,
        f'`ending = "{rules.ending}"`': True,
        f'`point = "{settings.point}"`': True,
        **{f"`{key} = {getattr(rules, key)}`".lower(): True for key in ("pile_on", "teams", "transfer")},
        "`attack_limit = N`": rules.attack_limit,
        "`points = N`": None if settings.schedule.is_exam else settings.points,
        "two sides": rules.sides == 2,
        "three or more players": rules.players > 2,
    }
