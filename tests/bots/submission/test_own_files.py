"""Mending and building work on a copy."""

import pytest

from referee.api import Isolation, RefusalError
from referee.bots.policy import Builder, BuildLimits
from tests.bots.submitting import ECHO, Link, folder_of, store  # noqa: F401

SCRIPT = "#!/bin/sh\r\necho hello\r\n"
TO_MEND = {"Bot.toml": 'run = "./start.sh"\n', "lib/real.sh": SCRIPT, "start.sh": Link("lib/real.sh")}
TO_BUILD = {
    **TO_MEND,
    "Bot.toml": 'run = "./bot"\nbuild = "sh make.sh"\n',
    "make.sh": "echo changed | tee start.sh shared.sh other/real.sh\r\nrm main.c\r\ncp /bin/echo bot\r\n",
    "other": Link("lib"),
    "main.c": "",
    "main.o": "stale",
    "bot": ECHO,
}


def state_of(folder):
    return {
        path: (path.lstat().st_mode, path.lstat().st_ctime_ns, path.is_file() and path.read_bytes())
        for path in folder.rglob("*")
    }


@pytest.mark.parametrize("files", [TO_MEND, TO_BUILD], ids=["mended", "built"])
def test_the_authors_files_never_change_even_through_links(store, tmp_path, files):  # noqa: F811
    home = folder_of(tmp_path / "home", {"elsewhere.sh": SCRIPT})
    bot, builder = folder_of(home / "bot", files), Builder(BuildLimits(), Isolation())
    (bot / "shared.sh").hardlink_to(home / "elsewhere.sh")
    before = state_of(home)
    stored = store.add(bot, None, builder)
    assert b"\r" not in (stored.folder / "shared.sh").read_bytes() + (stored.folder / "start.sh").read_bytes()
    assert state_of(home) == before

    (bot / "absolute.sh").symlink_to(bot / "lib/real.sh")
    before = state_of(home)
    with pytest.raises(RefusalError, match="make it a relative link"):
        store.add(bot, None, builder)
    assert state_of(home) == before
