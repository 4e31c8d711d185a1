"""Takes one person's files out of a download, under the names that the person gave them."""

import re
import shutil
from pathlib import Path

from referee.base.errors import RefusalError
from referee.base.text import quoted
from referee.bots.submission.door import AUTHORED_SUFFIXES, extras_in, left_out, locate_bot
from referee.bots.submission.unpacking import ARCHIVE_SUFFIXES, TreeWriter, path_parts, text_of
from referee.league.entrants.download import HandIn

_LATER_ATTEMPT = re.compile(r"-\d{1,3}(?=(\.tar)?\.[^.]+$|$)")


def assemble(hand_in: HandIn, scratch: Path) -> tuple[Path, list[str]]:
    """The file or folder to submit, within `scratch`, and a sentence for each thing that was decided.

    A later import knows the hand-in again by this content, so it is the bot alone: unpacked, with no report.
    """
    if not hand_in.files:
        raise RefusalError("It is text or a link, with no file. Hand in the bot as a file.")
    writer = TreeWriter(files := scratch / "files")
    for file in hand_in.files:
        file.write(path_parts(file.path), writer)
    notes = writer.finish() + _restore_names(hand_in, files)
    bot, decided = locate_bot(files, scratch, scratch)
    if bot.is_dir():
        decided += left_out(extras := extras_in(bot))
        for extra in extras:
            shutil.rmtree(extra) if extra.is_dir() else extra.unlink()
        if len(inside := list(bot.iterdir())) == 1 and inside[0].is_file():
            bot = inside[0]
    # The store notes what a submission was called, and people call their files after themselves.
    (ready := scratch / "ready").mkdir()
    return bot.rename(ready / f"bot{bot.suffix if bot.is_file() else ''}"), notes + decided


def _restore_names(hand_in: HandIn, folder: Path) -> list[str]:
    """Canvas adds -1, -2 to a name that the person has used before, and the bot knows nothing of that."""
    uploaded = [each.path for each in sorted(hand_in.files, key=lambda each: each.order) if each.order]
    texts = [text_of(file) for file in folder.iterdir() if file.is_file()] if uploaded else []
    names = {name: _LATER_ATTEMPT.sub("", name, count=1) or name for name in uploaded}
    notes = []
    for name, own in names.items():
        is_alone = list(names.values()).count(own) == 1
        is_versioned = Path(own).suffix.lower() in (*AUTHORED_SUFFIXES, *ARCHIVE_SUFFIXES)
        if name != own and (is_alone or is_versioned) and not any(name in text for text in texts):
            if (folder / own).exists():
                notes.append(f"{quoted(name)} is taken for the later version of {quoted(own)}.")
            if (folder / name).is_file():
                (folder / name).replace(folder / own)
    return notes
