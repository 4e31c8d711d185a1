"""What an author is told of a bot's failure: its likely cause, from how it ended and what it printed.

The host's paths are taken out of that output before the author reads it.
"""

import contextlib
import mmap
import os
import platform
import re
import signal
import sys
from pathlib import Path

import referee
from referee.base.errors import InputError
from referee.base.limits import KIB
from referee.base.text import printable, quoted
from referee.bots.record import stored_files
from referee.bots.submission.door import IS_POINTER, is_pointer
from referee.bots.submission.manifest import MANIFEST, read_manifest
from referee.protocol import GREETING
from referee.records.lines import Fault
from referee.sandbox.isolation import Program
from referee.sandbox.tree import Ending

HINT = "[referee] Hint: "  # begins the line of a bot's log that gives the likely cause
KILLED_BY_HOST = "The host ran out of memory, and killed a bot that was within its limit."
HOW_TO_FLUSH = (
    "flush standard output after each line, or the line never leaves the program. That is fflush(stdout) "
    "in C, std::endl in C++, flush() on a writer in Java or Go, $| = 1 in Perl, STDOUT.flush in Ruby."
)

_GREET = f'Print the line "{GREETING}" to standard output before reading anything.'
_LISTEN = "Listen on the Unix socket whose path is in the environment variable DURAK_SOCKET."
_GOROUTINES = (
    "It printed nothing. In WebAssembly, a goroutine that waits for input stops all the others, so read "
    "and answer in the same one. If it does, call Flush() on any bufio.Writer after each line."
)
_BAD_SYNTAX = "a syntax error, or uses syntax that is newer than this host's interpreter."

_TCP = (
    r"listen tcp|(?:[Bb]ind|[Ll]isten|[Ss]erving|No address added)[^\n]{0,80}?"
    r"(?:\[::1?\]|0\.0\.0\.0|127\.0\.0\.1|localhost|port )[:/ ]?\d{1,5}"
)

# The first sign that is found decides. `{0}` and `{1}` stand for what the pattern's groups matched.
_SIGNS = {
    r"No module named '((?:referee|grpc|google\.protobuf)\.[\w.]{1,80})'": (
        'It imports "{0}", which the referee\'s packages do not have. Check the name.'
    ),
    r"named 'google\.colab'|name '(?:display|get_ipython)' is not": "It needs Colab or Jupyter itself.",
    r"No module named '([\w.]{1,80})'": (
        'It imports "{0}", which is not installed. If that is a package, list it under "dependencies" in '
        "bot.toml, or %pip install it in a notebook. If it is a file of the bot's, submit the whole folder."
    ),
    r"Cannot find (?:module|package) '([^'\n]{1,200})'": (
        'Node cannot find "{0}". Submit a folder that holds node_modules, or bundle the bot into one file.'
    ),
    r"(?:NoClassDefFoundError|ClassNotFoundException): (?!Could not init)([\w./$]{1,160})": (
        'Java cannot find the class "{0}". Build one .jar that holds the bot and all its libraries.'
    ),
    "no main manifest attribute": "Its .jar names no Main-Class. Add one to the manifest when you build it.",
    "Invalid or corrupt jarfile": "Its .jar is damaged, or is not a jar. Build and send it again.",
    r"only recognizes class file versions up to (\d{2,3})": (
        "It is built for a newer Java than this host has. Build it with --release {java}."
    ),
    r"version `((?:GLIBC|GLIBCXX|CXXABI)_[\d.]{1,12})' not found": (
        "It needs {0}, which is newer than this host's. Link it statically, or build it on an older Linux."
    ),
    r"([\w.+-]{1,80}): cannot open shared object file": (
        'It needs the shared library "{0}", which this host lacks. Link it statically, or put the library '
        "in the bot's folder."
    ),
    "Exec format error|invalid ELF header|wrong ELF class": (
        "One of its files is built for another system or processor. Build it for {host}."
    ),
    "Protobuf Gencode|Descriptors cannot (?:not )?be created|depends on grpcio>=|name 'runtime_version'": (
        "Generated stubs do not suit the protobuf or grpcio that it runs with. Generate its stubs again, "
        'or list the versions that they need under "dependencies" in bot.toml.'
    ),
    r"multiprocessing/forkserver\.py": (
        'It uses a fork server, to which a bot cannot connect. Use the start method "fork" or "spawn".'
    ),
    r"multiprocessing/managers\.py": (
        "It uses a multiprocessing Manager, to which a bot cannot connect. Use a Queue, Pipe or Value."
    ),
    r"multiprocessing/(?:synchronize|shared_memory|heap)\.py\", line \d+[^\n]*\n(?: [^\n]*\n){0,2}Permission"
    "|sem_open|shm_open|/dev/shm": (
        "It needs the shared memory in /dev/shm, through which bots could talk. Only the host's own Python "
        "is given a stand-in. Use threads and their locks, or map a file in the folder that TMPDIR names."
    ),
    "DURAK_SOCKET[^\n]{0,20}(?:not set|unset|undefined|missing)": (
        "The referee did set DURAK_SOCKET, so the bot's runtime or a wrapper has lost the environment. Bun "
        "1.3.11 and earlier do that in a sandbox: use 1.3.13 or later."
    ),
    "You must install (?:or update )?\\.NET": (
        "It needs a version of .NET that this host lacks. Publish it with --self-contained."
    ),
    "name resolution|Name or service not known|getaddrinfo|dial tcp|UnknownHostException|urlopen error": (
        "It tries to reach the network, which bots cannot. Put all that it needs in its folder."
    ),
    r"([\w.+-]{1,60}): (?:command )?not found": 'Its script calls "{0}", which this host lacks.',
    "MemoryError|out of memory|bad_alloc|memory allocation of": (
        "It ran out of memory. Keep less in memory, or ask the organiser for the limit."
    ),
    "can't start new thread|unable to create native thread|failed to create new OS thread": (
        "It starts more threads or processes than the league allows. A bot has one core, so use few."
    ),
    "No space left|File too large|Disk quota exceeded": "Its scratch folder is full. Write less.",
    "Too many open files": "It holds more files open than the league allows. Close them after use.",
    r"SyntaxError: (?:Non-UTF-8 code|\(unicode error\) 'utf-8' codec)": (
        "One of its source files is not UTF-8. Save it again, and choose UTF-8 as the encoding."
    ),
    r'/([^/"\n]{1,80})", line (\d{1,7})\n(?: [^\n]{0,500}\n){0,2}(?:Syntax|Indentation|Tab)Error: ': (
        f'Line {{1}} of "{{0}}" has {_BAD_SYNTAX}'
    ),
    r"\n(?:Syntax|Indentation|Tab)Error: ": f"Its source has {_BAD_SYNTAX}",
    r"(?:No such file or directory:|ENOENT: no such file or directory, \w{1,12}) '([^'\n]{1,200})'": (
        'It cannot find "{0}". Put the file in the bot\'s folder, and open it by a relative path.'
    ),
    "PermissionError|[Pp]ermission denied|[Rr]ead-only file system|EACCES|EROFS|[Oo]peration not permitted": (
        "It tries something that the sandbox refuses. A bot may read its own folder, write only in the "
        f"folder that TMPDIR names, and use no network. {_LISTEN}"
    ),
}
_SIGNALS = {
    "SIGILL": "It uses an instruction that this processor lacks, or hit a trap. Build without -march=native.",
    "SIGSEGV": "It touched memory that is not its own, or overflowed its stack.",
    "SIGXFSZ": "It wrote a file that is larger than its scratch folder may be. Write less.",
}
_UNREADABLE = re.compile(
    "invalid|corrupt|pars|decod|pickle|header|magic|format|not a|version https", re.IGNORECASE
)
_MISSING = re.compile("No such file|ENOENT|not ?found|NoSuchFile", re.IGNORECASE)
_READ_AT_EACH_END = 16 * KIB
_FIRST_CLASS_VERSION = 44  # Java N writes class files of version N + 44

# Whatever store the bot ran from: the league may have moved since, or played on a cluster.
_BOT_FOLDER = re.compile(rb"""(?<![^\s"'(=])(?:file://)?/[^\s"']{0,400}?/[0-9a-f]{64}/files/(?:\./)?""")


def likely_cause(
    program: Program, ending: Ending | None, output: bytes, *, listened: bool = False
) -> str | None:
    """A sentence or two for the bot's author, or None if nothing stands out.

    `ending` is None for a bot that still runs. `listened` says that it did greet, or open its socket.
    """
    if len(output) > 2 * _READ_AT_EACH_END:
        output = output[:_READ_AT_EACH_END] + b"\n" + output[-_READ_AT_EACH_END:]
    text = output.decode(errors="replace")
    if HINT in text:
        return printable(text.rpartition(HINT)[2].partition("\n")[0])
    if not listened and re.search(_TCP, text):
        return f"It listens on TCP, but bots have no network. {_LISTEN}"
    if cause := _cause_in_files(program.folder, text) or _cause_in_output(text):
        return cause
    for name, cause in _SIGNALS.items():
        if ending and ending.signal == getattr(signal, name):
            return cause
    if ending and ending.exit_status != 0:
        return None
    if listened:
        return "It ended by itself. One process plays a whole series, so keep answering." if ending else None
    return _why_not_ready(program.folder, text, has_ended=ending is not None)


def _why_not_ready(folder: Path, output: str, *, has_ended: bool) -> str | None:
    protocol = _declared_protocol(folder)
    if protocol != "grpc" and GREETING in output.lower():
        return f"Its greeting went to standard error, or is not a line of its own. {_GREET}"
    if protocol != "grpc" and not has_ended and _mentions(folder, GREETING.encode()):
        return f'Its "{GREETING}" never arrived. Print it before reading anything, and {HOW_TO_FLUSH}'
    if protocol == "lines":
        return f"It did not greet. {_GREET} Then {HOW_TO_FLUSH}"
    may_listen = any(folder.rglob("*.jar"))  # compressed, so it cannot be searched
    if not (may_listen or _mentions(folder, b"DURAK_SOCKET", b"from referee", b"import referee")):
        on_tcp = f"None of its files mentions DURAK_SOCKET, so it may be listening on TCP. {_LISTEN}"
        return on_tcp if protocol else f"It did not greet. {_GREET} Or is it a gRPC server? {on_tcp}"
    if has_ended:
        return "It ended by itself. Start the server, and keep it running until the referee stops it."
    return None if protocol else f"It neither greeted nor listened. {_GREET} Or, for gRPC: {_LISTEN}"


def _declared_protocol(folder: Path) -> str | None:
    with contextlib.suppress(InputError, OSError):
        return read_manifest(folder / MANIFEST).protocol
    return None


def _cause_in_files(folder: Path, output: str) -> str | None:
    """Files that were spoilt on their way here. They do no harm unless the bot fails over one."""
    for name, path in stored_files(folder):
        if _MISSING.search(output) and (meant := _as_cyrillic(name)) and Path(meant).name in output:
            return (
                f"The names in its zip are not UTF-8, so {quoted(meant)} arrived as {quoted(name)}. Pack it "
                "again as a tar (tar -cf bot.tar FOLDER), or with 7-Zip and the parameter cu=on."
            )
        if not path.is_symlink() and is_pointer(path) and _UNREADABLE.search(output):
            return f"{quoted(name)} {IS_POINTER}"
    return None


def _as_cyrillic(name: str) -> str | None:
    """A name that a zip does not mark as UTF-8 is read as CP437. Russian Windows writes CP866."""
    with contextlib.suppress(UnicodeError):
        return None if name.isascii() else name.encode("cp437").decode("cp866")
    return None


def _cause_in_output(text: str) -> str | None:
    for pattern, cause in _SIGNS.items():
        if found := re.search(pattern, text):
            named = [printable(group) for group in found.groups()]
            java = int(named[0]) - _FIRST_CLASS_VERSION if "{java}" in cause else None
            return cause.format(*named, java=java, host=f"{platform.system()} on {platform.machine()}")
    return None


def _mentions(folder: Path, *words: bytes) -> bool:
    for _, path in stored_files(folder):
        if path.is_symlink() or not path.stat().st_size:
            continue
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if any(content.find(word) >= 0 for word in words):
                return True
    return False


class Remarks:
    """What the referee adds to a bot's private log, after what the bot printed."""

    def __init__(self, wasm_folder: Path | None = None) -> None:
        self.text, self._wasm = b"", wasm_folder

    def hint(self, hint: str | None) -> None:
        if hint and HOW_TO_FLUSH in hint and self._wasm and _mentions(self._wasm, b"runtime.gopark"):
            hint = _GOROUTINES
        if hint:
            self.text += f"{HINT}{hint}\n".encode()

    def bad_answer(self, reply: bytes, fault: Fault) -> None:
        self.hint(f"It answered {quoted(reply.decode(errors='replace').strip())}, but {fault.detail}.")

    def take_after(self, output: bytes) -> bytes:
        text, self.text = self.text, b""
        return output + b"\n" + text if text and output[-1:] not in b"\n" else output + text


def without_host_paths(output: bytes, store: Path) -> bytes:
    """Names the bot's files as its author knows them, and starts the referee's own with an ellipsis."""
    output = re.sub(re.escape(os.fsencode(store)) + rb"/[0-9a-f]{64}/files/(?:\./)?", b"", output)
    output = _BOT_FOLDER.sub(b"", output)
    folders = {str(store), str(Path(referee.__file__).parents[1]), sys.prefix, sys.base_prefix}
    for folder in sorted(folders - {"/", "/usr"}, key=len, reverse=True):
        output = output.replace(os.fsencode(folder + os.sep), "…/".encode())
    return output
