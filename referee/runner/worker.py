"""The process behind one local table. It plays the jobs that come over its connection."""

import os
import sys
import threading
from multiprocessing.connection import Connection

from referee.runner.capacity import pin_to


def _exit_with_coordinator(lifeline: int) -> None:
    """Nothing is ever written to this pipe, so the read ends when the coordinator does, however it dies."""
    os.read(lifeline, 1)
    os._exit(1)  # the sandbox then ends the bots


def main(connection: Connection, lifeline: int) -> None:
    name, store, isolation, core, folder = connection.recv()
    pin_to(core)  # before any thread starts, so that gRPC's all inherit it
    threading.Thread(target=_exit_with_coordinator, args=(lifeline,), daemon=True).start()

    from referee.runner.table import Table

    with Table(name, store, isolation, core) as table:
        while order := connection.recv():
            ticket, job = order
            for event in table.play(ticket, job, folder):
                connection.send(event)


if __name__ == "__main__":
    try:
        main(Connection(int(sys.argv[1])), int(sys.argv[2]))
    except (EOFError, ConnectionError):
        sys.exit(1)
