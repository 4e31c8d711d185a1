"""Removes a scratch folder, whatever a bot made of it."""

import itertools
import os


def remove_scratch(path: str) -> None:
    """Call it once nothing runs in the folder any more.

    Unlike shutil.rmtree it copes with folders nested thousands deep, by moving each up to the top before
    emptying it, and with folders that have lost their permissions.
    """
    # Once it is gone, any user may take its name.
    if os.path.islink(path) or not os.path.isdir(path) or os.lstat(path).st_uid != os.geteuid():
        return
    os.chmod(path, 0o700)
    lifted = (os.path.join(path, f"{os.urandom(8).hex()}-{count}") for count in itertools.count())
    pending = [path]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry, 0o700)
                pending.append(next(lifted))
                os.rename(entry, pending[-1])
            else:
                os.unlink(entry)
        if folder != path:
            os.rmdir(folder)
    os.rmdir(path)
