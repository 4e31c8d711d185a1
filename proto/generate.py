"""Generates the committed Python stubs from the protocol. `make stubs` runs it, and a test compares them."""

import sys
import tempfile
from pathlib import Path

from grpc_tools import protoc

PROTO = Path(__file__).resolve().parent
DESTINATIONS = {
    "bot_pb2.py": ["referee/protocol", "sample_bots/bare/durak/v1"],
    "bot_pb2.pyi": ["referee/protocol"],
    "bot_pb2_grpc.py": ["sample_bots/bare/durak/v1"],
}


def stubs() -> dict[Path, bytes]:
    """Each committed file, with what it should hold."""
    with tempfile.TemporaryDirectory() as out:
        outputs = [f"--{kind}_out={out}" for kind in ("python", "pyi", "grpc_python")]
        if protoc.main(["protoc", f"-I{PROTO}", *outputs, "durak/v1/bot.proto"]):
            sys.exit("The protocol does not compile.")
        return {
            PROTO.parent / folder / name: Path(out, "durak/v1", name).read_bytes()
            for name, folders in DESTINATIONS.items()
            for folder in folders
        }


if __name__ == "__main__":
    for path, content in stubs().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
