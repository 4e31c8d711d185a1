"""Runs in a guest. For each script that comes down the port, it sends back the lines and then the status."""

import glob
import json
import subprocess

(port,) = glob.glob("/dev/vport*")
with open(port, "r+b", buffering=0) as wire:

    def send(message):
        unsent = json.dumps(message).encode() + b"\n"
        while unsent:
            unsent = unsent[wire.write(unsent) :]

    send(0)
    for order in open(wire.fileno(), closefd=False):  # noqa: SIM115 (the port opens only once)
        with subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", json.loads(order)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as script:
            for line in script.stdout:
                send(line)
        send(script.returncode)
