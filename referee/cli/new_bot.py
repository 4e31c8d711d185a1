"""`referee new-bot`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from referee.cli.options import Json
from referee.cli.output import command, print_json, say, short_path


def new_bot(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder. The bot is named after it.")
    ],
    language: Annotated[
        str,
        typer.Option(
            "--language", "-l", metavar="NAME", help="python, go, rust, c, cpp, java or typescript."
        ),
    ] = "python",
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="lines, which needs no library, or grpc. The default is grpc, and for c lines.",
        ),
    ] = None,
    wasm: Annotated[
        bool, typer.Option("--wasm", help="Build it as WebAssembly. For rust, go and c.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a starter bot that plays its cheapest card."""
    from referee.bots.starters import write_starter

    starter = write_starter(folder, language, protocol, wasm=wasm)
    if as_json:
        print_json(
            {
                "name": starter.name,
                "language": starter.language,
                "protocol": starter.protocol,
                "folder": str(folder),
                "files": starter.files,
            }
        )
        return
    shown = short_path(folder)
    say(f"Wrote a {starter.language} bot. Start with {Path(shown, 'README.md')}, then:")
    if starter.needs_build:
        say(f"  make -C {shlex.quote(shown)}")
    say(f"  {command('check', folder)}")
    say(f"  {command('submit', folder)}")
