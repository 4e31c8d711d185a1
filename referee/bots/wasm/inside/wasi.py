"""WASI preview 1 in which nothing depends on the host: three streams, a clock of fuel, and seeded chance.

`Tank` counts one game's fuel. Each public method of `Wasi` is the call of that name, and returns its error
number.
"""

import hashlib
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from wasmtime import Caller, Memory, Store

CALL_FUEL, BYTE_FUEL = 20_000, 4  # a call costs the host far more than an instruction does

_SUCCESS, _BAD_FILE, _FAULT, _INVALID, _UNSUPPORTED = 0, 8, 21, 28, 52
_STDIN, _STDOUT, _STDERR = _STREAMS = range(3)
_MAY_READ, _MAY_WRITE, _MAY_POLL = 1 << 1, 1 << 6, 1 << 27
_REAL_TIME, _CLOCKS = 0, range(4)
_YEAR_2000_NS = 946_684_800 * 10**9
_ON_CLOCK, _ON_READ = 0, 1
_SUBSCRIPTION = struct.Struct("<QB7xI4xQ8xH6x")  # its own number, kind, clock or file, time, flags
_EVENT = struct.Struct("<QHB5xQ8x")  # the subscription's number, error, kind, bytes
_MOST_BYTES, _MOST_PIECES = 2**16, 64  # in one call


class OutOfFuelError(Exception):
    pass


class Tank:
    """The store holds one unit more than the bot may use, so that an empty store means too much."""

    def __init__(self, store: Store, fuel_per_second: int) -> None:
        self._store = store
        self._rate = fuel_per_second
        self._limit = -1

    @property
    def used(self) -> int:
        return self._limit + 1 - self._store.get_fuel()

    @property
    def elapsed_ns(self) -> int:
        return self.used * 10**9 // self._rate

    def allow(self, limit: int) -> None:
        """Let it go on until it has used `limit` in all."""
        self._store.set_fuel(limit + 1 - self.used)
        self._limit = limit

    def burn(self, fuel: int) -> None:
        left = max(self._store.get_fuel() - fuel, 0)
        self._store.set_fuel(left)
        if not left:
            raise OutOfFuelError

    def sleep(self, nanoseconds: int) -> None:
        self.burn(-(-nanoseconds * self._rate // 10**9))


class ExitError(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class StarvedError(Exception):
    """It waits for input, and will get none before it answers."""


class _OutOfBoundsError(Exception):
    pass


class Wasi:
    """`on_print` gets each write to standard output, and returns when the bot is to go on."""

    def __init__(
        self, tank: Tank, seed: int, arguments: Sequence[str], on_print: Callable[[bytes], None]
    ) -> None:
        self.input = b""
        self.memory = memoryview(b"")  # as of its last call
        self._tank = tank
        self._seed = seed
        self._draws = 0
        self._arguments = [f"{argument}\0".encode() for argument in arguments]
        self._on_print = on_print
        self._export: Memory | None = None

    def __call__(self, name: str, caller: Caller, *numbers: int) -> int:
        """`name` is one of WASI's, as the compiler has made sure."""
        self._tank.burn(CALL_FUEL)
        if not (call := getattr(self, name, None)):
            return _BAD_FILE if name.startswith(("fd_", "path_", "sock_")) else _UNSUPPORTED
        self._look_at_memory(self._export or caller["memory"], caller)
        with suppress(_OutOfBoundsError):
            return int(call(*(number % 2**32 for number in numbers)))
        return _FAULT

    def args_sizes_get(self, count_at: int, size_at: int) -> int:
        self._put(count_at, "<I", len(self._arguments))
        return self._put(size_at, "<I", sum(map(len, self._arguments)))

    def args_get(self, pointers_at: int, text_at: int) -> int:
        self._tank.burn(CALL_FUEL * (len(self._arguments) - 1))
        for index, argument in enumerate(self._arguments):
            self._put(pointers_at + 4 * index, "<I", text_at)
            self._at(text_at, len(argument))[:] = argument
            text_at += len(argument)
        return _SUCCESS

    def environ_sizes_get(self, count_at: int, size_at: int) -> int:
        self._put(count_at, "<I", 0)
        return self._put(size_at, "<I", 0)

    def environ_get(self, _pointers_at: int, _text_at: int) -> int:
        return _SUCCESS

    def clock_res_get(self, clock: int, result_at: int) -> int:
        return self._put(result_at, "<Q", 1) if clock in _CLOCKS else _INVALID

    def clock_time_get(self, clock: int, _precision: int, result_at: int) -> int:
        return self._put(result_at, "<Q", self._now(clock)) if clock in _CLOCKS else _INVALID

    def random_get(self, at: int, size: int) -> int:
        place = self._at(at, size)
        self._tank.burn(BYTE_FUEL * size)
        for start in range(0, size, _MOST_BYTES):
            self._draws += 1
            piece = place[start : start + _MOST_BYTES]
            piece[:] = hashlib.shake_256(struct.pack("<QQ", self._seed, self._draws)).digest(len(piece))
        return _SUCCESS

    def fd_fdstat_get(self, file: int, result_at: int) -> int:
        rights = _MAY_POLL | (_MAY_READ if file == _STDIN else _MAY_WRITE)
        return self._put(result_at, "<8xQ8x", rights) if file in _STREAMS else _BAD_FILE

    def fd_filestat_get(self, file: int, result_at: int) -> int:
        return self._put(result_at, "<64x") if file in _STREAMS else _BAD_FILE

    def fd_read(self, file: int, pieces_at: int, count: int, result_at: int) -> int:
        if file != _STDIN:
            return _BAD_FILE
        pieces, unread = self._pieces(pieces_at, count), self.input
        if any(pieces) and not unread:
            raise StarvedError
        for piece in pieces:
            taken, self.input = self.input[: len(piece)], self.input[len(piece) :]
            piece[: len(taken)] = taken
        size = len(unread) - len(self.input)
        self._tank.burn(BYTE_FUEL * size)
        return self._put(result_at, "<I", size)

    def fd_write(self, file: int, pieces_at: int, count: int, result_at: int) -> int:
        if file not in (_STDOUT, _STDERR):
            return _BAD_FILE
        data = b""
        for piece in self._pieces(pieces_at, count):
            data += piece[: _MOST_BYTES - len(data)]
        self._tank.burn(BYTE_FUEL * len(data))
        self._put(result_at, "<I", len(data))
        if file == _STDOUT:
            self._on_print(data)
        else:
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()
        return _SUCCESS

    def poll_oneoff(self, subscriptions_at: int, events_at: int, count: int, result_at: int) -> int:
        """Waiting takes no real time. It moves the clock on, by burning fuel."""
        if not 0 < count <= _MOST_PIECES:
            return _INVALID
        subscriptions = list(
            _SUBSCRIPTION.iter_unpack(self._at(subscriptions_at, count * _SUBSCRIPTION.size))
        )
        waits = [self._wait_for(*subscription[1:]) for subscription in subscriptions]
        shortest = min((wait for wait in waits if wait is not None), default=None)
        if shortest is None:
            raise StarvedError
        self._tank.sleep(shortest)
        events = b"".join(
            _EVENT.pack(number, _SUCCESS, kind, len(self.input) if kind == _ON_READ else 0)
            for (number, kind, *_), wait in zip(subscriptions, waits, strict=True)
            if wait == shortest
        )
        self._at(events_at, len(events))[:] = events
        return self._put(result_at, "<I", len(events) // _EVENT.size)

    def sched_yield(self) -> int:
        return _SUCCESS

    def proc_exit(self, status: int) -> int:
        raise ExitError(status % 256)

    def _look_at_memory(self, export: object, caller: Caller) -> None:
        assert isinstance(export, Memory)
        if export.data_len(caller) != len(self.memory):  # it never moves, but it grows
            self._export, self.memory = export, memoryview(export.get_buffer_ptr(caller)).cast("B")

    def _wait_for(self, kind: int, subject: int, time_ns: int, is_absolute: int) -> int | None:
        if kind == _ON_CLOCK:
            return max(time_ns - self._now(subject), 0) if is_absolute & 1 else time_ns
        return None if (kind, subject) == (_ON_READ, _STDIN) and not self.input else 0

    def _now(self, clock: int) -> int:
        return (self._tank.elapsed_ns + (_YEAR_2000_NS if clock == _REAL_TIME else 0)) % 2**64

    def _pieces(self, at: int, count: int) -> list[memoryview]:
        listed = self._at(at, 8 * min(count, _MOST_PIECES))
        return [self._at(*piece) for piece in struct.iter_unpack("<II", listed)]

    def _put(self, at: int, layout: str, *values: int) -> int:
        struct.pack_into(layout, self._at(at, struct.calcsize(layout)), 0, *values)
        return _SUCCESS

    def _at(self, at: int, size: int) -> memoryview:
        if at + size > len(self.memory):
            raise _OutOfBoundsError
        return self.memory[at : at + size]
