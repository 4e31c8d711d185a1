"""What a dishonest entrant can do to a file, and what a dishonest organiser can do with the key."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from referee.api import verify
from referee.records.lines import encode_body
from referee.records.seal import make_seal, seal_line
from referee.verify.game import check_file

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
OTHER_KEY = Ed25519PrivateKey.from_private_bytes(bytes(range(32)))


def sealed(body, key=KEY, kind="replay"):
    return body + seal_line(kind, make_seal(kind, body, key))


def file_of(replay, key=KEY):
    return sealed(encode_body(replay), key)


def lines_of(data):
    return [json.loads(line) for line in data.splitlines()]


def joined(lines):
    return b"".join(compact(line) + b"\n" for line in lines)


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


@contextmanager
def resealing_record(path, key):
    """Gives the record's JSON to be changed, and signs what it becomes."""
    record = json.loads(path.read_bytes())
    del record["seal"]
    yield record
    path.write_bytes(sealed(compact(record)[:-1] + b",\n", key, "record"))


@contextmanager
def resealing_game(path, key, *, relist=True):
    """Gives the replay's lines to be changed, signs them, and has the night's record list the new digest."""
    *lines, old_seal = lines_of(path.read_bytes())
    yield lines
    path.write_bytes(sealed(joined(lines), key))
    if relist:
        with resealing_record(path.parents[1] / "night.json", key) as record:
            for game in (game for series in record["series"] for game in series["games"]):
                if game["sha256"] == old_seal["sha256"]:
                    game["sha256"] = lines_of(path.read_bytes())[-1]["sha256"]


def fields_of(value, place=()):
    """The place of every value that holds no other."""
    if isinstance(value, dict | list) and value:
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from fields_of(value[step], (*place, step))
    else:
        yield place


def change(value, place, new=None):
    """Put `new` at `place`, or else a near miss of what is there."""
    for step in place[:-1]:
        value = value[step]
    value[place[-1]] = _near_miss(value[place[-1]]) if new is None else new


def _near_miss(old):
    if isinstance(old, bool):
        return not old
    if isinstance(old, int):
        return 1 - old if old in (0, 1) else old + 1
    if isinstance(old, str):
        return ("7" if old.startswith("6") else "6") + old[1:]
    return 1


def findings(*paths, **options):
    """As (kind, file name), in order."""
    return [(finding.kind, path.name) for path, finding in verify(paths, **options).problems]


def all_findings(*paths, **options):
    """As `file name:line: kind: sentence.`, in order."""
    return [finding.at(path.name) for path, finding in verify(paths, **options).problems]


def only_finding(*paths, **options):
    [finding] = all_findings(*paths, **options)
    return finding


def check_content(data):
    """What the verifier finds in a replay that holds these bytes."""
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        return check_file(Path(file.name))
