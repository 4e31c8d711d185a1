"""Turns a fork of the keeper into the bot's first process."""

import errno
import os
import signal
import socket
from typing import NoReturn

from referee.sandbox import resource_limits
from referee.sandbox.channel import Order
from referee.sandbox.supervisor import deaths
from referee.sandbox.supervisor.confinement import Confinement

SPARED_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE)
# A program that cannot be run for one of these reasons is not to blame.
_HOST_ERRORS = (errno.EAGAIN, errno.EIO, errno.ENFILE, errno.ENOMEM, errno.ETXTBSY)
_LISTENER = b"\0"


def spawn(order: Order, confinement: Confinement, streams: tuple[int, ...]) -> tuple[int, int | None]:
    """Return the process's id and the signal gate's listener. Raise OSError if it could not be confined.

    A program that cannot be run is no failure of ours: as in a shell, it says why and exits with 126 or 127.
    """
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if (pid := os.fork()) == 0:
                _become_bot(order, confinement, streams, theirs)
        if confinement.layers.landlock and confinement.layers.lists_children:
            # Landlock's rule for /proc/self is lost if the kernel drops that folder from its cache.
            os.open(f"/proc/{pid}", os.O_PATH)
        # Its end closes when the program starts. All that it says before is a listener or a complaint.
        complaint, listeners, _, _ = socket.recv_fds(ours, 4096, 1)
        complaint = complaint.removeprefix(_LISTENER) or ours.recv(4096)
    if complaint:
        os.waitpid(pid, 0)
        raise OSError(complaint.decode(errors="replace"))
    return pid, listeners[0] if listeners else None


def _become_bot(
    order: Order, confinement: Confinement, streams: tuple[int, ...], keeper: socket.socket
) -> NoReturn:
    try:
        # It stays in the launcher's session, so the kernel hangs up on a paused group that loses us both.
        os.setpgid(0, 0)
        deaths.die_with_parent()
        for number in SPARED_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        for descriptor, stream in enumerate(streams):
            os.dup2(stream, descriptor)
        os.umask(0o077)
        os.chdir(order.folder)
        if (listener := confinement.apply(order)) is not None:
            socket.send_fds(keeper, [_LISTENER], [listener])
        resource_limits.apply(order.limits)
        _execute(order)
    except Exception as error:
        keeper.send(str(error).encode(errors="replace") or b"unknown error")
    finally:
        os._exit(1)


def _execute(order: Order) -> NoReturn:
    try:
        os.execvpe(order.argv[0], order.argv, order.env)
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in _HOST_ERRORS:
            raise
        cause = error.strerror if isinstance(error, OSError) else error
        os.write(2, os.fsencode(f"cannot run {order.argv[0]}: {cause}\n"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
