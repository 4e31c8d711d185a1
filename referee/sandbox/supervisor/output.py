"""Drains a bot's output, and keeps a bounded part of it."""

import contextlib
import os

_GULP = 1 << 20  # no less than a pipe holds


class Output:
    """Past the limit it keeps the beginning and the end, where a crash leaves its last words."""

    def __init__(self, limit: int) -> None:
        self._pipes: list[int] = []
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def follow(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self._pipes.insert(0, pipe)  # standard error comes first and is read last, as it has the last words

    def drain(self) -> list[int]:
        """Empty the pipes. Return those to which nobody can write any more."""
        ended = []
        for pipe in self._pipes:
            with contextlib.suppress(BlockingIOError):
                self.add(data := os.read(pipe, _GULP))
                if not data:
                    ended.append(pipe)
        return ended

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = self._limit // 2 - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: max(0, len(self._head) + len(self._tail) - self._limit)]

    def take(self) -> bytes:
        """What was written since the last call, in at most `limit` bytes."""
        self.drain()
        if self._size > self._limit:
            notice = f"\n[... cut here: {self._size:,} bytes were written in all ...]\n".encode()
            self._tail[: len(notice)] = notice[: len(self._tail)]
        kept = bytes(self._head + self._tail)
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        return kept
