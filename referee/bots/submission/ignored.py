"""What systems and tools leave in a folder. It is never stored, so it never changes a digest."""

_NAMES = {
    *(".git", ".hg", ".svn", ".idea", ".vscode", ".ipynb_checkpoints"),
    *("__pycache__", ".venv", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
    *("__macosx", ".ds_store", "thumbs.db", "desktop.ini"),
}

# A folder that holds one of these is a virtual environment or a league, whatever its name.
# A league's secrets must not become part of a bot that is submitted from the folder above it.
FOLDER_MARKS = ("pyvenv.cfg", "league.toml")


def is_ignored(name: str) -> bool:
    return name.lower() in _NAMES or name.startswith("._") or name.endswith(":Zone.Identifier")
