"""Writes games as a Parquet file, with a row for each decision. docs/reference/python.md has its columns."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from referee.base.errors import InputError
from referee.base.files import require_replaceable, writing_atomically
from referee.learn.analysis import games_beneath
from referee.learn.outcome import outcome_of
from referee.records.formats import plain
from referee.records.lines import Replay
from referee.sdk.encoding import OBSERVATION_SIZE, action_of, observation
from referee.table.game import requests_in

_ROWS_AT_ONCE = 10_000
_TEXTS = pa.list_(pa.string())
_FLAGS = [(name, pa.bool_()) for name in ("opened", "attacks", "defends", "is_partner")]
_SEAT = pa.struct([("hand_size", pa.int8()), ("known_cards", _TEXTS), *_FLAGS, ("went_out", pa.int8())])
_RULES = pa.struct(
    [
        *((name, pa.string()) for name in ("beats", "ending")),
        *((name, pa.int8()) for name in ("attack_limit", "players")),
        *((name, pa.bool_()) for name in ("pile_on", "teams", "transfer")),
    ]
)
_SCHEMA = pa.schema(
    [
        *((name, pa.int32()) for name in ("game_id", "move_number", "seat")),
        *((name, pa.string()) for name in ("replay", "bot", "trump_card")),
        ("rules", _RULES),
        *((name, _TEXTS) for name in ("hand", "attacks", "defences", "discards", "legal_moves")),
        *((name, pa.int8()) for name in ("stock_size", "idle_bouts")),
        *((name, pa.bool_()) for name in ("attacking", "defender_takes")),
        ("seats", pa.list_(_SEAT)),
        ("observation", pa.list_(pa.int8(), OBSERVATION_SIZE)),
        ("move", pa.string()),
        ("action", pa.int8()),
        ("place", pa.int8()),
        ("outcome", pa.float32()),
        ("reason", pa.string()),
    ],
    metadata={"durak-referee": "1"},
)


class Dataset(NamedTuple):
    path: Path
    games: int
    rows: int


def write_dataset(paths: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str]) -> Dataset:
    """Void games are left out, and so are the moves that the referee made for a forfeiter."""
    out = Path(out)
    if out.suffix.lower() != ".parquet":
        raise InputError(f"Cannot write a data set to {out}. Name a .parquet file.")
    require_replaceable(out, "a data set as `referee dataset` writes it", _is_dataset)
    games = ((path, replay) for path, replay, is_void in games_beneath(paths) if not is_void)
    rows = (row for number, game in enumerate(games) for row in _rows(number, *game))
    count, ids = 0, set()
    with writing_atomically(out) as file, pq.ParquetWriter(file, _SCHEMA, compression="zstd") as writer:
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(pa.Table.from_pylist(batch, _SCHEMA))
            count += len(batch)
            ids |= {row["game_id"] for row in batch}
    return Dataset(out, len(ids), count)


def _is_dataset(path: Path) -> bool:
    """One to which somebody has added a column is their own work."""
    with suppress(pa.ArrowException, OSError), path.open("rb") as file:
        schema = pq.read_schema(file)
        return bool((schema.names, schema.metadata) == (_SCHEMA.names, _SCHEMA.metadata))
    return False


def _rows(number: int, path: Path, replay: Replay) -> Iterator[dict[str, object]]:
    """Each is made from the request that the seat was sent, so it can hold nothing that was hidden."""
    rules = replay.header.rules
    places = replay.game_result.places_among(rules.sides)
    for (seat, request), line in zip(requests_in(replay), replay.moves, strict=False):
        if line.by_referee:
            continue
        view = request.view
        yield plain(view._asdict() | {"seats": [each._asdict() for each in view.seats]}) | {
            "game_id": number,
            "replay": os.fsencode(path).decode(errors="replace"),
            "move_number": request.move_number,
            "seat": seat,
            "bot": replay.header.names[seat],
            "legal_moves": list(map(str, request.legal_moves)),
            "observation": list(observation(view)),
            "move": str(line.played),
            "action": action_of(line.played),
            "place": places[rules.side_of(seat)],
            "outcome": outcome_of(rules.side_of(seat), places),
            "reason": replay.result.reason.value,
        }
