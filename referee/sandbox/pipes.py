"""A program's standard input and output, which tell what it printed before it had read its input.

A bot is paused wherever it stands, so the rest of what it meant to print comes on its next turn, and its
answer may follow before the referee looks. So each pipe is made to hold one write at a time, and epoll,
which lists events in the order in which they came, says which was first: the read or the write.
"""

import contextlib
import errno
import fcntl
import os
import select
import sys
from collections.abc import Callable

_PAGE = os.sysconf("SC_PAGE_SIZE")
_GULP = 16 * _PAGE  # all that a pipe holds


class Pipes:
    """Nothing that the program does blocks `send`, or ends `receive`. Any thread may `interrupt`."""

    def __init__(self) -> None:
        with contextlib.ExitStack() as descriptors:
            self._stdin, self._input = _pipe(descriptors)
            self._output, self._stdout = _pipe(descriptors)
            self._interrupted, self._interrupt = _pipe(descriptors)
            self._descriptors = descriptors.pop_all()
        os.set_blocking(self._input, False)
        os.set_blocking(self._output, False)
        if sys.platform == "linux":
            _shrink(self._input)
        self._ordered: select.epoll | None = None
        self._unordered = select.poll()
        for source in (self._output, self._interrupted):
            self._unordered.register(source, select.POLLIN)
        self._unsent = b""
        self.was_read = True  # all that was sent

    @property
    def for_keeper(self) -> tuple[int, int, int]:
        """The program's input and output, and the end from which that output is read."""
        return self._stdin, self._stdout, self._output

    def keep_order(self, spill: Callable[[bytes], None]) -> None:
        """Before the first `send`. Output that is waiting goes to `spill`.

        Without this, and where pipes cannot keep writes apart, as on macOS, input counts as read once sent.
        """
        if sys.platform != "linux":
            return
        try:
            # That also undoes O_NONBLOCK, with which Node would put off a line that finds the pipe full.
            fcntl.fcntl(self._stdout, fcntl.F_SETFL, os.O_DIRECT)
        except OSError:
            return
        spill(self.read())
        while not _shrink(self._output):
            spill(self.read())
        events = self._ordered = self._descriptors.enter_context(select.epoll())
        events.register(self._input, select.EPOLLOUT | select.EPOLLET)
        events.poll(0)  # that it is empty now is no news
        events.register(self._output, select.EPOLLIN | select.EPOLLET)
        events.register(self._interrupted, select.EPOLLIN)

    def send(self, data: bytes) -> None:
        """What does not fit in the pipe follows during `receive`."""
        self._unsent, self.was_read = data, False
        if self._ordered:
            self._write()
        else:
            self._unordered.register(self._input, select.POLLOUT)

    def receive(self, wait: float | None = None) -> tuple[bytes, bool]:
        """Some output or none, and whether the input had been read by then. EOFError once interrupted."""
        if self._ordered and wait is None and not self._unsent:
            self._unordered.poll()  # to be woken by the program's read would only take the core from it
        events = self._ordered.poll(wait, 3) if self._ordered else self._unordered.poll(wait and wait * 1000)
        output, is_after_input = b"", False
        for source, _ in events:
            if source == self._output:
                output, is_after_input = self.read(), self.was_read
            elif source == self._interrupted:
                raise EOFError
            elif self._unsent:
                self._write()
            else:
                self.was_read = True
        return output, is_after_input

    def read(self) -> bytes:
        """Output that is waiting."""
        try:
            return os.read(self._output, _GULP)
        except BlockingIOError:
            return b""

    def interrupt(self) -> None:
        os.write(self._interrupt, b"!")

    def close(self) -> None:
        """The program then finds its input at an end."""
        self._descriptors.close()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            return
        if not (self._ordered or self._unsent):
            self._unordered.unregister(self._input)
            self.was_read = True


def _pipe(descriptors: contextlib.ExitStack) -> tuple[int, int]:
    reading, writing = os.pipe()
    descriptors.callback(os.close, reading)
    descriptors.callback(os.close, writing)
    return reading, writing


def _shrink(pipe: int) -> bool:
    """To a single page. False while it holds more than that."""
    try:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PAGE)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True
