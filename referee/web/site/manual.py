"""Sections of the manual, as one league plays them."""

import re
from collections.abc import Mapping

from markdown_it import MarkdownIt
from markupsafe import Markup

from referee.bots.starters import shipped


def manual_section(page: str, heading: str, holding: Mapping[str, int | None]) -> Markup:
    """A line that begins "With X, " or "In X, " stays if X holds, less those words. Its N is the value."""

    def as_played(line: re.Match[str]) -> str:
        indent, condition, rest = line.groups()
        value = holding.get(condition)
        return indent + re.sub(r"\bN\b", str(value), rest[0].upper() + rest[1:]) if value else ""

    text = (shipped("docs") / "reference" / page).read_text("utf-8").partition(f"# {heading}\n")[2]
    text = re.sub(r"\[([^\]]+)\]\([^)]+\)", r"\1", re.split("(?m)^#+ ", text)[0])  # a site has no manual
    text = re.sub(r"(?m)^( *)(?:With|In) ([^,]+), (.*\n)", as_played, text)
    return Markup(MarkdownIt("commonmark", {"html": False}).render(text))
