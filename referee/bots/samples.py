"""Finds the sample bots and the protocol's files, in a checkout or in an installed wheel."""

import os
from pathlib import Path

import referee
from referee.base.errors import InputError
from referee.base.text import quoted, suggestion


class NoSuchBotError(InputError):
    def __init__(self, name_or_path: str, advice: str) -> None:
        super().__init__(
            f"There is no file, folder or sample bot called {quoted(name_or_path, 200)}. {advice}"
        )
        self.advice = advice


def sample_names() -> list[str]:
    return sorted(manifest.parent.name for manifest in _shipped("sample_bots").glob("*/bot.toml"))


def sample_path(name: str) -> Path:
    names = sample_names()
    for sample in names:
        if sample.casefold() == name.casefold():
            return _shipped("sample_bots") / sample
    raise InputError(f"There is no sample bot called {quoted(name)}. {suggestion(name, names)}")


def proto_path() -> Path:
    """The folder that holds `durak/v1/`."""
    return _shipped("proto")


def find_bot(name_or_path: str) -> Path:
    """The file or folder of that name if there is one, and otherwise the sample bot."""
    if name_or_path and os.path.exists(name_or_path):
        return Path(name_or_path)
    try:
        return sample_path(name_or_path)
    except InputError:
        is_path = Path(name_or_path).name != name_or_path or "." in name_or_path
        advice = "Check the path." if is_path else suggestion(name_or_path, sample_names())
        raise NoSuchBotError(name_or_path, advice) from None


def _shipped(folder: str) -> Path:
    package = Path(referee.__file__).resolve().parent
    in_wheel = package / "shipped" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder
