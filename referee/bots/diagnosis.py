"""Names the likely cause of a bot's failure, from how it ended and what it printed."""

import mmap
import platform
import re
import signal
from pathlib import Path

from referee.base.limits import KIB
from referee.base.text import printable
from referee.bots.record import stored_entries
from referee.sandbox.program import Program
from referee.sandbox.tree import Ending

_READ_AT_EACH_END = 16 * KIB
_LISTEN = "Listen on the Unix socket whose path is in the environment variable DURAK_SOCKET."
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
    r"No module named '([\w.]{1,80})'": (
        'It imports "{0}", which is not installed. If that is a package, list it under "dependencies" in '
        "bot.toml. If it is a file of the bot's, submit the whole folder."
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
    r"multiprocessing/(?:synchronize|shared_memory|heap)\.py|sem_open|shm_open|/dev/shm": (
        "It needs shared memory, as process pools do, and the sandbox has none to give. "
        "A bot has one core anyway, so do the work in one process."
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
_FIRST_CLASS_VERSION = 44  # Java N writes class files of version N + 44


def likely_cause(
    program: Program, ending: Ending | None, output: bytes, *, listened: bool = False
) -> str | None:
    """A sentence or two for the bot's author, or None if nothing stands out.

    `ending` is None for a bot that still runs. `listened` says that it did open its socket.
    """
    if len(output) > 2 * _READ_AT_EACH_END:
        output = output[:_READ_AT_EACH_END] + b"\n" + output[-_READ_AT_EACH_END:]
    text = output.decode(errors="replace")
    if not listened and re.search(_TCP, text):
        return f"It listens on TCP, but bots have no network. {_LISTEN}"
    if cause := _cause_in_output(text):
        return cause
    for name, cause in _SIGNALS.items():
        if ending and ending.signal == getattr(signal, name):
            return cause
    if listened or (ending and ending.exit_status != 0):
        return None
    if not any(_may_know_the_socket(path) for _, path in stored_entries(program.folder)):
        return f"None of its files mentions DURAK_SOCKET, so it may be listening on TCP. {_LISTEN}"
    if ending:
        return "It ended by itself. Start the server, and keep it running until the referee stops it."
    return None


def _cause_in_output(text: str) -> str | None:
    for pattern, cause in _SIGNS.items():
        if found := re.search(pattern, text):
            named = [printable(group) for group in found.groups()]
            java = int(named[0]) - _FIRST_CLASS_VERSION if "{java}" in cause else None
            return cause.format(*named, java=java, host=f"{platform.system()} on {platform.machine()}")
    return None


def _may_know_the_socket(path: Path) -> bool:
    if path.suffix == ".jar":  # compressed, so it cannot be searched
        return True
    if path.is_symlink() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return any(content.find(word) >= 0 for word in (b"DURAK_SOCKET", b"from referee", b"import referee"))
