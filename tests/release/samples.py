"""Where the stored leagues lie. Opening one changes it, so a test works on a copy."""

from pathlib import Path

HERE = Path(__file__).parent
STORED_LEAGUE = HERE / "league-1"
TERM = HERE / "format-2/term"  # a class, with its list, its download, and every token in tokens.json
