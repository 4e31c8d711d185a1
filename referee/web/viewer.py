"""The viewer of one game: as one file that works offline, and as the script that feeds a site's viewer."""

import base64
import hashlib

import msgspec
from markupsafe import Markup

from referee.replay.lines import Replay
from referee.web.rendering import assets, render
from referee.web.storyboard import storyboard

STYLES = ("base.css", "cards.css", "viewer.css")
SCRIPTS = ("elements.js", "cards.js", "felt.js", "time-plot.js", "viewer.js")


def viewer_page(replay: Replay) -> str:
    """A whole HTML page, which loads nothing. Raises ValueError if the rules refuse one of the moves."""
    style, script = ("\n".join(assets()[name] for name in names) for names in (STYLES, SCRIPTS))
    return render(
        "viewer-alone.html",
        names=replay.header.names,
        style=Markup(style),
        script=Markup(script),
        style_hash=_policy_hash(style),
        script_hash=_policy_hash(script),
        storyboard=Markup(_json(replay)),
    )


def game_script(replay: Replay) -> str:
    """A script, because a page that is opened from a disk may load scripts but may not fetch."""
    return f"showGame({_json(replay)});\n"


def _json(replay: Replay) -> str:
    """With no `<`, so that no name or note can end the element that holds it."""
    return msgspec.json.encode(storyboard(replay)).decode().replace("<", "\\u003c")


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
