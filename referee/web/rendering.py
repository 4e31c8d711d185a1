"""Templates and assets. Whatever a template prints is escaped, and has its control characters spelled out."""

from datetime import UTC, datetime
from functools import cache
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from referee import __version__
from referee.base.text import counted, printable
from referee.base.units import format_duration, format_size

VIEWER_STYLES = ("base.css", "game/cards.css", "game/viewer.css")
VIEWER_SCRIPTS = (
    "elements.js",
    *(f"game/{name}.js" for name in ("cards", "felt", "move-list", "time-plot", "viewer")),
)

_ENTRANT_SCRIPTS = ("editor", "draft", "session", "standing", "games", "editing", "tries", "sending", "start")
_ORGANISER_SCRIPTS = ("desk", "work", "people", "class-list", "settings", "disputes", "grades", "start")

_ASSETS = resources.files(__package__) / "assets"


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def assets() -> dict[str, str]:
    """A site's style sheets, scripts and icon, by file name.

    Those of a game's page are joined. Under a policy in a <meta>, Chromium fetches one script at a time.
    """
    names = [file.name for file in _ASSETS.iterdir() if file.name.endswith((".css", ".js", ".svg"))]
    return {name: joined(name) for name in names} | {
        "game.css": joined(*VIEWER_STYLES),
        "game.js": joined(*VIEWER_SCRIPTS, "game/proof.js"),
        "enter.js": joined(*(f"entrant/{name}.js" for name in _ENTRANT_SCRIPTS)),
        "organiser.js": joined(*(f"organiser/{name}.js" for name in _ORGANISER_SCRIPTS)),
    }


def joined(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _moment(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _signed(number: float) -> str:
    return f"{round(number):+}".replace("-", "−") if round(number) else "0"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("referee.web"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["version"] = __version__
    environment.filters.update(
        counted=counted, duration=format_duration, size=format_size, moment=_moment, signed=_signed
    )
    return environment
