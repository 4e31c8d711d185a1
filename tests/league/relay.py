"""A drand relay on the loopback, whose chain signs with a key of its own."""

import hashlib
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from py_arkworks_bls12381 import G1Point, G2Point, Scalar

TAG = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"


def signature(number, key):
    message = hashlib.sha256(number.to_bytes(8, "big")).digest()
    return (G1Point.hash_to_curve(message, TAG) * Scalar(key)).to_compressed_bytes().hex()


class Relay:
    def __init__(self, key):
        self.url, self.key = None, key
        self.info = {
            "public_key": (G2Point() * Scalar(key)).to_compressed_bytes().hex(),
            "period": 1,
            "genesis_time": 1_700_000_000,
            "hash": "ab" * 32,
            "schemeID": "bls-unchained-g1-rfc9380",
        }
        self.round = self.honest_round

    def honest_round(self, number):
        is_out = self.info["genesis_time"] + number - 1 <= time.time()
        return {"round": number, "signature": signature(number, self.key)} if is_out else None


@contextmanager
def running_relay(key=1234567):
    relay = Relay(key)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = (
                relay.info
                if self.path.endswith("/info")
                else relay.round(int(self.path.split("/public/")[1]))
            )
            self.send_response(200 if answer else 404)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        relay.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield relay
        finally:
            server.shutdown()
