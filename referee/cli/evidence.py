"""`referee replay` and `verify`, which need nothing but the files, and run on Windows too.

What only --request, --html or an address needs is slow to load, and so is imported late.
"""

import json
from collections.abc import Callable
from pathlib import Path

from referee.base.errors import InputError
from referee.base.files import require_replaceable, write_atomically
from referee.base.limits import MIB
from referee.base.text import counted, printable, quoted, suggestion, without_places
from referee.bots.names import name_key
from referee.cli.options import argument, option
from referee.cli.output import Lines, Result, warn
from referee.durak import View, view_of
from referee.records.documents import Announcement, RenameRecord
from referee.records.formats import Finding
from referee.records.history import Overruling, overruling_beside
from referee.records.lines import Replay
from referee.records.playback import Sight, positions
from referee.records.transcript import Transcript, explain, summary
from referee.scoring.series import Reason
from referee.verify.game import playable_replay
from referee.verify.paths import is_address
from referee.verify.paths import verify as verify_files
from referee.verify.report import CheckedNight, Claim, Verification

REPLAY_FILE = argument("FILE", "A game's replay.")

_RULINGS_UNKNOWN = (
    "Apart from its night, a replay does not show rulings. The game's page and the night's zip do."
)


def replay(
    file: Path = REPLAY_FILE,
    move: int | None = option("--move N", "Show the position that move N was made in.", min=1),
    seat: str | None = option("--seat N|BOT", "Show only what this seat could see."),
    request: bool = option("--request", "Print the request for --move, or the forfeited one, as JSON."),
    protocol: str | None = option(
        "--protocol lines|grpc",
        "With --request: the line that a lines bot reads, or JSON for grpcurl (the default).",
    ),
    html: Path | None = option("--html OUT", "Write a viewer, as one file that works offline."),
) -> Result:
    """Show a game bout by bout, and explain its verdict."""
    if request and (html or seat):
        raise InputError("--request prints one request and nothing else, so it goes only with --move.")
    if protocol is not None and not request:
        raise InputError("--protocol says how to print a request, so it goes only with --request.")
    warnings: list[str] = []
    game, signer = read_game(file, warnings.append)
    overruling = None if request else overruling_of(file, game, warnings.append)
    for warning in warnings:
        warn(warning)
    viewer = seat_in(game, seat)
    if move is not None and move > len(game.moves) + 1:
        raise InputError(f"This game has {counted(len(game.moves), 'move')}, so there is no move {move}.")
    if request:
        return _request(game, move, (protocol or "grpc").lower())
    if html:
        # The page is handed on, so it does not say where its replay lay.
        warnings = [without_places(warning.replace(str(file), file.name)) for warning in warnings]
        return _write_viewer(game, html, move, viewer, overruling, warnings)
    transcript = Transcript(game, viewer)
    text = list(transcript.whole() if move is None else transcript.at(move))
    ruled = None
    if overruling:
        text += ["", *overruling.sentences()]
        ruled = {
            "rulings": overruling.rulings,
            "winner": overruling.stands.winner,
            "reason": overruling.stands.reason,
        }
    is_alone = game.header.night and file.resolve().parent.name != game.header.series
    remarks = [_RULINGS_UNKNOWN] if is_alone else []
    fields = {"signer": signer, "overruled": ruled, **_game_fields(game, move, viewer)}
    return Result(fields, text, remarks=remarks)


def read_game(file: Path, tell: Callable[[str], None] = warn) -> tuple[Replay, str | None]:
    """A game that is by the rules, and who signed it. A broken seal is only a warning here."""
    game, seal = playable_replay(file)
    if isinstance(seal, Finding):
        tell(f"{seal.at(file)} So it proves nothing.")
        return game, None
    return game, seal.signer


def overruling_of(file: Path, game: Replay, tell: Callable[[str], None] = warn) -> Overruling | None:
    try:
        return overruling_beside(file, game.header)
    except InputError as error:
        tell(f"The night has rulings, which may bear on this game. {error}")
        return None


def seat_in(game: Replay, text: str | None) -> int | None:
    if text is None:
        return None
    names = game.header.names
    if name_key(text) in map(str, range(len(names))):
        return int(name_key(text))
    for name in names:
        if name_key(name) == name_key(text):
            return game.seat_of(name)
    choices = (f"{seat} or {quoted(name)}" for seat, name in enumerate(names))
    raise InputError(f"--seat is {', or '.join(choices)}, and not {quoted(text)}.")


def _request(game: Replay, move: int | None, protocol: str) -> Result:
    from referee.bots.submission.manifest import PROTOCOLS
    from referee.protocol.lines import request_text
    from referee.table.game import requests_in

    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol called {quoted(protocol)}. {suggestion(protocol, PROTOCOLS)}")
    requests = requests_in(game)
    forfeited = [
        game.forfeited_move(seat)
        for seat, fault in enumerate(game.result.faults)
        if fault and fault.reason is not Reason.NO_START
    ]
    if (move := move or min(forfeited, default=None)) is None:
        raise InputError("No move of this game was forfeited, so say which request to print with --move N.")
    if move > len(requests):
        raise InputError(f"This game records {counted(len(requests), 'request')}, so none for move {move}.")
    if move not in forfeited and any(line.by_referee for line in game.moves[move - 1 : move]):
        raise InputError(
            f"The referee made move {move} for a bot that had forfeited, so no request was sent."
        )
    seat, request = requests[move - 1]
    text = request_text(request, protocol)
    return Result({"move": request.move_number, "seat": seat, "request": json.loads(text)}, text)


def _write_viewer(
    game: Replay,
    out: Path,
    move: int | None,
    seat: int | None,
    overruling: Overruling | None,
    warnings: list[str],
) -> Result:
    from referee.web.steps import step_before
    from referee.web.viewer import viewer_page

    if out.is_dir() or out.suffix.lower() in (".jsonl", ".json"):
        raise InputError(f"Cannot write the viewer to {out}. Name a file such as game.html.")
    require_replaceable(out, "a viewer", _is_viewer)
    step = None if move is None else step_before(game, move)
    page = viewer_page(game, Sight(seat), step=step or 0, overruling=overruling, warnings=warnings)
    write_atomically(out, page.encode(), durable=False)
    place = "&".join(
        f"{name}={value}" for name, value in (("move", step), ("seat", seat)) if value is not None
    )
    link = out.resolve().as_uri() + (f"#{place}" if place else "")
    return Result({"html": out, "link": link}, f"Wrote {out}. Open {link}")


def _is_viewer(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(MIB)
    return b'<meta name="generator" content="durak-referee ' in start and b' id="storyboard">' in start


def _game_fields(game: Replay, move: int | None, seat: int | None) -> dict[str, object]:
    states = positions(game) if move is None else positions(game)[move - 1 : move]
    if seat is not None:
        return {"seat": seat, "views": [_view_fields(view_of(state, seat)) for state in states]}
    fields: dict[str, object] = {"game": game.header, "moves": game.moves, "result": game.result}
    fields |= {"summary": summary(game), "verdict": explain(game)}
    if move is not None:
        state = states[0]
        piles = {"hands": list(map(sorted, state.hands)), "discards": sorted(state.discards)}
        fields["position"] = state._asdict() | piles | {"picked_up": sorted(state.picked_up)}
    return fields


def _view_fields(view: View) -> dict[str, object]:
    fields = {name: value for name, value in view._asdict().items() if name != "listed_seats"}
    return fields | {"seats": [seat._asdict() for seat in view.seats]}


def verify(
    paths: list[str] = argument(
        "PATH...",
        "Replays, exports, receipts, folders of series, nights, leagues or matches, or the "
        "address of a night or a league on the web.",
    ),
    key: str | None = option("--key FINGERPRINT", "Accept only files that this key signed."),
    receipts: list[Path] | None = option(
        "--receipt FILE", "Check that the night kept this receipt or announcement. Repeatable."
    ),
) -> Result:
    """Check games and nights from their files alone.

    It checks the seals, deals again from the seeds, plays each move through the rules, and repeats the
    clock's arithmetic, the scores and the standings. Each finding is one line, and makes the exit status 1.
    """
    verify_paths = verify_files
    if any(map(is_address, paths)):
        from referee.web.remote.verifying import verify as verify_paths
    report = verify_paths(paths, key=key, receipts=receipts or ())
    return Result(_verification_fields(report), _verification_text(report), status=0 if report.ok else 1)


def _verification_fields(report: Verification) -> dict[str, object]:
    return {
        "ok": report.ok,
        "findings": [{"path": path, **finding._asdict()} for path, finding in report.problems],
        "replays": report.replays,
        "replays_alone": report.replays_alone,
        "unsigned": report.unsigned,
        "receipts": report.receipts,
        "signers": list(report.signers),
        "nights": report.nights,
        "notes": report.notes,
        "notices": list(report.notices.values()),
        "unfinished": report.unfinished,
        "proved": report.proved,
        "on_trust": report.on_trust,
    }


def _verification_text(report: Verification) -> Lines:
    yield from map(str, report.problems)
    if not report.ok:
        yield from (f"Signed by {signer}." for signer in report.signers)
        yield f"FAILED: {counted(len(report.problems), 'finding')}, after checking {_extent(report)}."
        return
    yield from map(_night_line, report.nights)
    for notice in report.notices.values():
        if not isinstance(notice, Announcement):  # its night's line has it, or else a note
            reason = "" if isinstance(notice, RenameRecord) else f" The organiser's reason: {notice.reason}"
            yield printable(f"{notice.describe()}.{reason}")
    yield from report.notes
    if report.replays_alone:
        yield "A replay alone shows that its game fits its seed. Only its night shows that the seed is fair."
    if report.unsigned:
        yield f"{counted(report.unsigned, 'replay')} unsigned: anyone could have written such a file."
    for signer in report.signers:
        yield f"Signed by {signer}" + ("." if report.pinned else ". Pin the league's key with --key.")
    yield from _claim_lines("Proved:", report.proved, report)
    yield from _claim_lines("Taken on trust:", report.on_trust, report)
    whole = {night.last_record for night in report.nights if night.whole}
    is_partial = report.unfinished or any(night.last_record not in whole for night in report.nights)
    yield f"Verified {_extent(report)}{', but NOT a whole night' if is_partial else ''}."


def _claim_lines(heading: str, claims: list[Claim], report: Verification) -> Lines:
    if claims:
        yield heading
    for claim in claims:
        numbers = ", ".join(night.partition("-")[0].lstrip("0") for night in claim.nights)
        is_general = len(claim.nights) in (0, len({night.night for night in report.nights}))
        only = f" ({'Night' if len(claim.nights) == 1 else 'Nights'} {numbers})"
        yield f"  {claim.sentence}{'' if is_general else only}"


def _night_line(night: CheckedNight) -> str:
    series = counted(night.series, "series", "series")
    extent = f"all of its {series}" if night.status != "abandoned" else f"what was played of its {series}"
    if night.only_series:
        extent = f"PARTIAL: only {night.only_series}, of {series}"
    elif night.lost:
        extent += f", but for {counted(night.lost, 'LOST replay')}"
    elif not night.whole:
        extent = "PARTIAL: its records only, and no replay"
    facts = [night.status, extent, "committed deals" if night.committed else "deals NOT committed"]
    if night.beacon:
        facts.append(f"announced for {night.beacon.describe()}")
    if night.rulings:
        facts.append(counted(night.rulings, "ruling"))
    return f"Night {night.night}: {'; '.join(facts)}; last record {night.last_record[:16]}."


def _extent(report: Verification) -> str:
    records = [(len(report.nights), "night's record", "nights' records"), (report.receipts, "receipt", None)]
    return ", ".join([counted(report.replays, "replay"), *(counted(*each) for each in records if each[0])])
