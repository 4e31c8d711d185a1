"""Drains a bot's output, and keeps a bounded part of it."""

import os

_GULP = 1 << 20  # no less than a pipe holds


class Output:
    """Past the limit it keeps the beginning and the end, where a crash leaves its last words."""

    def __init__(self, pipe: int, limit: int) -> None:
        os.set_blocking(pipe, False)
        self.pipe = pipe
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def drain(self) -> bool:
        """Empty the pipe. False once nobody can write to it any more."""
        try:
            data = os.read(self.pipe, _GULP)
        except BlockingIOError:
            return True
        self._size += len(data)
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._head) + len(self._tail) - self._limit)]
        return bool(data)

    def take(self) -> bytes:
        """What was written since the last call, in at most `limit` bytes."""
        self.drain()
        if self._size > self._limit:
            notice = f"\n[... cut here: {self._size:,} bytes were written in all ...]\n".encode()
            self._tail[: len(notice)] = notice[: len(self._tail)]
        kept = bytes(self._head + self._tail)
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        return kept
