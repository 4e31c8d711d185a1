"""The viewer of one game: as one file that works offline, and as the scripts that feed a site's viewer."""

import base64
import hashlib
from collections.abc import Mapping, Sequence

import msgspec
from markupsafe import Markup

from referee.replay.endings import USUAL_EFFORT
from referee.replay.lines import Replay
from referee.replay.overruling import Overruling
from referee.replay.sight import EVERYTHING, Sight
from referee.web.rendering import VIEWER_SCRIPTS, VIEWER_STYLES, joined, render
from referee.web.storyboard import ruled_verdict, storyboard


def viewer_page(
    replay: Replay,
    sight: Sight = EVERYTHING,
    *,
    step: int = 0,
    overruling: Overruling | None = None,
    warnings: Sequence[str] = (),
) -> str:
    """A whole HTML page, which loads nothing. Raises ValueError if the rules refuse one of the moves."""
    style, script = joined(*VIEWER_STYLES), joined(*VIEWER_SCRIPTS)
    board, ruled = storyboard(replay, sight, USUAL_EFFORT), ruled_verdict(overruling) if overruling else None
    return render(
        "viewer-alone.html",
        bots=board.bots,
        warnings=warnings,
        style=Markup(style),
        script=Markup(script),
        style_hash=_policy_hash(style),
        script_hash=_policy_hash(script),
        content=Markup(_json({"game": board, "ruled": ruled, "step": step})),
    )


def game_script(replay: Replay) -> str:
    """A script, because a page that is opened from a disk may load scripts but may not fetch."""
    return f"deliver({_json(storyboard(replay))});\n"


def rulings_script(overrulings: Mapping[str, Overruling]) -> str:
    """By game. It is apart from the games' scripts because those never change, and may be kept for ever."""
    return f"deliver({_json({game: ruled_verdict(each) for game, each in overrulings.items()})});\n"


def _json(value: object) -> str:
    """With no `<`, so that no name or note can end the element that holds it."""
    return msgspec.json.encode(value).decode().replace("<", "\\u003c")


def _policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
