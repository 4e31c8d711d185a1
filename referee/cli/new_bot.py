"""`referee new-bot`."""

import shlex
from pathlib import Path

from referee.bots.starters import write_starter
from referee.cli.options import argument, option
from referee.cli.output import Result, command, short_path


def new_bot(
    folder: Path = argument("DIR", "A new or empty folder. The bot is named after it."),
    language: str = option(
        "--language -l NAME",
        "python, go, rust, c, cpp, csharp, java, kotlin or typescript.",
        default="python",
    ),
    protocol: str | None = option(
        "--protocol NAME",
        "lines, which is simpler, or grpc. The default is grpc, but c, csharp and kotlin have only lines.",
    ),
    wasm: bool = option("--wasm", "Build it as WebAssembly. For rust, go and c."),
) -> Result:
    """Write a starter bot that plays its cheapest card."""
    starter, shown = write_starter(folder, language, protocol, wasm=wasm), short_path(folder)
    fields = {"name": starter.name, "language": starter.language, "protocol": starter.protocol}
    text = [f"Wrote a {starter.language} bot. Start with {Path(shown, 'README.md')}, then:"]
    if starter.needs_build:
        text.append(f"  make -C {shlex.quote(shown)}")
    text += [f"  {command('check', folder)}", f"  {command('submit', folder)}"]
    return Result({**fields, "folder": str(folder), "files": starter.files}, text)
