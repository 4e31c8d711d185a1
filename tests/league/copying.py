"""A league that a test may change, without the cost of playing its nights again."""

import shutil

from referee.api import League


def stand_in(folder, place):
    """A copy that passes for the original, as a disk that is rolled back does, so it keeps its secret."""
    league = League(shutil.copytree(folder, place, symlinks=True))
    (league.private_folder / "next.identity").write_text(league.vault._identity())
    return league
