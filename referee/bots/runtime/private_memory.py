"""Runs at the start of a Python bot, so that `multiprocessing` works without /dev/shm.

Bots could talk through a folder that they share. So each bot's semaphores and shared memory are files in
its own scratch folder. Nothing here confines the bot, and nothing is imported before it is needed.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_SEMAPHORE_SIZE = 32


def _path(name: str) -> str:
    return f"{_SCRATCH}/.shared-{name.lstrip('/')}"


def _semaphore_class(original: "Any") -> type:
    """Python's own semaphore, set up in memory of our choosing."""

    class SemLock(original):  # type: ignore[misc]
        name = None

        def __new__(cls, kind: int, value: int, most: int, name: str, unlink: bool) -> "Any":
            if not unlink:
                with open(_path(name), "xb") as file:
                    file.write(bytes(_SEMAPHORE_SIZE))
            return cls._rebuild(0, kind, most, None if unlink else name, value)

        @classmethod
        def _rebuild(cls, _: int, kind: int, most: int, name: str | None, value: int | None = None) -> "Any":
            import ctypes
            import mmap

            if name is None:  # only forks will share it
                memory = mmap.mmap(-1, _SEMAPHORE_SIZE)
            else:
                with open(_path(name), "r+b") as file:
                    memory = mmap.mmap(file.fileno(), _SEMAPHORE_SIZE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            if value is not None and ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value):
                raise ValueError("a semaphore's value is out of range")
            semaphore = super()._rebuild(address, kind, most, None)
            semaphore.name, semaphore.memory = name, memory
            return semaphore

    return SemLock


def _adapt_context(context: "Any") -> None:
    semaphores: Any = __import__("_multiprocessing")
    memory: Any = __import__("_posixshmem")
    semaphores.SemLock = _semaphore_class(semaphores.SemLock)
    semaphores.sem_unlink = memory.shm_unlink = lambda name: os.unlink(_path(name))
    memory.shm_open = lambda name, flags, mode=0o600: os.open(_path(name), flags, mode)
    # From Python 3.14 the default is a fork server, to which a bot could not connect.
    context._default_context._default_context = context._concrete_contexts["fork"]


def _adapt_heap(heap: "Any") -> None:
    heap.Arena._dir_candidates = []


class _Adapter:
    """Adapts a module straight after it is imported."""

    def find_spec(self, name: str, path: "Any", target: object = None) -> "ModuleSpec | None":
        adapt = {"multiprocessing.context": _adapt_context, "multiprocessing.heap": _adapt_heap}.get(name)
        if adapt is None:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), adapt(module))
        return spec  # type: ignore[no-any-return]


_SCRATCH = os.environ.get("TMPDIR", "")
# Only glibc lets Python close a semaphore that it did not open by name.
if __name__ == "_private_memory" and "CS_GNU_LIBC_VERSION" in os.confstr_names:
    sys.meta_path.insert(0, _Adapter())
