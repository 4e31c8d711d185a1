"""An organiser's commands that `referee.api` has no function for. Each runs the real command."""

from pathlib import Path
from types import SimpleNamespace

from tests.command import referee_json


def invite(league, name):
    return referee_json("invite", name, "--league", league.folder)["token"]


def invite_organiser(league):
    return referee_json("invite", "--organiser", "--league", league.folder)["token"]


def revoke(league, name):
    referee_json("invite", name, "--revoke", "--league", league.folder)


def rebuild(league):
    return referee_json("rebuild", "--league", league.folder)


def publish(league, site):
    """Returns the site's folder. It takes a second, so where sites are many, tests call `write_site`."""
    return Path(referee_json("site", site, "--league", league.folder)["front_page"]).parent


def export_night(night, out, *flags):
    """Returns the fields of its JSON, as attributes."""
    fields = referee_json("export", night, "--out", out, *flags)
    return SimpleNamespace(**fields | {"path": Path(fields["path"])})
