"""`referee replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from referee.base.errors import InputError
from referee.base.text import counted, quoted
from referee.cli.options import Json
from referee.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from referee.replay.lines import Replay

ReplayFile = Annotated[Path, typer.Argument(metavar="FILE", help="A game's replay.")]


def replay(
    file: ReplayFile,
    move: Annotated[
        int | None,
        typer.Option("--move", metavar="N", min=1, help="Show the position that move N was made in."),
    ] = None,
    seat: Annotated[
        str | None, typer.Option("--seat", metavar="0|1|BOT", help="Show only what this seat could see.")
    ] = None,
    request: Annotated[
        bool,
        typer.Option(
            "--request", help="Print the request for --move, or the forfeited one, as JSON for grpcurl."
        ),
    ] = False,
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="OUT", help="Write a viewer, as one file that works offline."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a game bout by bout, and explain its verdict."""
    from referee.replay.transcript import Transcript

    if request and (html or seat):
        raise InputError("--request prints one request and nothing else, so it goes only with --move.")
    game, signer = opened(file)
    viewer = seat_in(game, seat)
    if move is not None and move > len(game.moves) + 1:
        raise InputError(f"This game has {counted(len(game.moves), 'move')}, so there is no move {move}.")
    if request:
        _print_request(game, move, as_json)
    elif html:
        _write_viewer(game, html, file, move, viewer, as_json)
    elif as_json:
        print_json({"signer": signer, **_fields(game, move, viewer)})
    else:
        transcript = Transcript(game, viewer)
        say("\n".join(transcript.whole() if move is None else transcript.at(move)))
        _tell_of_a_ruling(file, game)


def opened(file: Path) -> tuple["Replay", str | None]:
    """A game that is by the rules, and who signed it. A broken seal is only a warning here."""
    from referee.replay.findings import Finding
    from referee.replay.verify.replay_file import playable_replay

    game, seal = playable_replay(file)
    if isinstance(seal, Finding):
        warn(f"{seal.at(file)} So it proves nothing.")
        return game, None
    return game, seal.signer


def _tell_of_a_ruling(file: Path, game: "Replay") -> None:
    """A replay is never rewritten, so only the records beside it show that its verdict has been set aside."""
    from referee.replay.history import listed_games, read_records
    from referee.replay.layout import EXCERPT_RECORDS, replay_name, ruling_name

    night, header = file.resolve().parent.parent, game.header
    name = str(replay_name(header.series, header.game, header.attempt))
    if file.resolve() != night / name:
        return
    for folder in (night, night / EXCERPT_RECORDS):
        if not (folder / ruling_name(1)).exists():
            continue
        try:
            games = listed_games(read_records(folder).values())
        except InputError as error:
            warn(f"The night has rulings, which may bear on this game. {error}")
        else:
            for ruling in (listed.ruling for listed in games if listed.replay == name and listed.ruling):
                say(f"\nOverruled: {ruling.describe()}. {ruling.reason}")


def seat_in(game: "Replay", text: str | None) -> int | None:
    from referee.bots.names import name_key

    if text is None:
        return None
    for spellings in (("0", "1"), tuple(map(name_key, game.header.names))):
        if name_key(text) in spellings:
            return spellings.index(name_key(text))
    first, second = map(quoted, game.header.names)
    raise InputError(f"--seat is 0 or {first}, or 1 or {second}, and not {quoted(text)}.")


def _print_request(game: "Replay", move: int | None, as_json: bool) -> None:
    import json

    from referee.protocol.requests import request_as_json
    from referee.table.game import requests_in

    requests = requests_in(game)
    if move is None and not game.result.ended_on_a_request:
        raise InputError("No move of this game was forfeited, so say which request to print with --move N.")
    if move is not None and move > len(requests):
        raise InputError(f"This game records {counted(len(requests), 'request')}, so none for move {move}.")
    seat, request = requests[-1 if move is None else move - 1]
    if as_json:
        print_json(
            {"move": request.move_number, "seat": seat, "request": json.loads(request_as_json(request))}
        )
    else:
        say(request_as_json(request))


def _write_viewer(
    game: "Replay", out: Path, file: Path, move: int | None, seat: int | None, as_json: bool
) -> None:
    from referee.base.files import write_atomically
    from referee.web.viewer import viewer_page

    if out.is_dir() or not out.parent.is_dir() or out.suffix.lower() in (".jsonl", ".json"):
        raise InputError(
            f"Cannot write the viewer to {out}. Name a file such as game.html, in a folder that exists."
        )
    if out.exists() and out.samefile(file):
        raise InputError(f"{out} is the replay itself. Give --html another name.")
    write_atomically(out, viewer_page(game).encode(), durable=False)
    place = "&".join(
        f"{name}={value}" for name, value in (("move", move), ("seat", seat)) if value is not None
    )
    link = out.resolve().as_uri() + (f"#{place}" if place else "")
    if as_json:
        print_json({"html": out, "link": link})
    else:
        say(f"Wrote {out}. Open {link}")


def _fields(game: "Replay", move: int | None, seat: int | None) -> dict[str, object]:
    from referee.durak import view_of
    from referee.replay.playback import positions
    from referee.replay.verdict import explain, summary

    states = positions(game) if move is None else positions(game)[move - 1 : move]
    if seat is not None:
        return {"seat": seat, "views": [view_of(state, seat)._asdict() for state in states]}
    fields: dict[str, object] = {"game": game.header, "moves": game.moves, "result": game.result}
    fields |= {"summary": summary(game), "verdict": explain(game)}
    if move is not None:
        state = states[0]
        piles = {"hands": list(map(sorted, state.hands)), "discards": sorted(state.discards)}
        fields["position"] = state._asdict() | piles | {"picked_up": sorted(state.picked_up)}
    return fields
