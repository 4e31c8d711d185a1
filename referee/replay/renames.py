"""What a league's signed renames say of who is who."""

from collections.abc import Iterable, Mapping

from referee.replay.records import Rename


def latest_names(renames: Iterable[Rename]) -> dict[str, str]:
    """Each name in these renames, which come oldest first, with the last that its entrant took."""
    taken: dict[str, str] = {}  # each name with the one after it; the last of an entrant has itself

    def last(name: str) -> str:
        while taken.setdefault(name, name) != name:
            taken[name] = taken[taken[name]]  # a long row of renames is walked only once
            name = taken[name]
        return name

    for rename in renames:
        for name in (last(rename.old), last(rename.new), rename.new):
            taken[name] = rename.new
    return {name: last(name) for name in taken}


def two_names_of_one(latest: Mapping[str, str], night: Iterable[str]) -> tuple[str, str] | None:
    """Two of one night's names that the renames give to one entrant, which cannot be true."""
    seen: dict[str, str] = {}
    for name in night:
        if (other := seen.setdefault(latest.get(name, name), name)) != name:
            return other, name
    return None
