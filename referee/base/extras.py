"""Optional parts of the install."""

from importlib.util import find_spec

from referee.base.errors import InputError


def require_extra(extra: str, *modules: str, needed_for: str) -> None:
    """Raise InputError, naming the command that installs the extra, unless all its modules are there."""
    if not all(map(find_spec, modules)):
        raise InputError(f"{needed_for} needs the `{extra}` extra. {how_to_install(extra)}")


def how_to_install(extra: str) -> str:
    return f"In the folder of durak-referee's source, run: pip install '.[{extra}]'"
