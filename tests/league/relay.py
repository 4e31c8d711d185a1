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
        self.asked = []

    def honest_round(self, number):
        is_out = self.info["genesis_time"] + number - 1 <= time.time()
        return {"round": number, "signature": signature(number, self.key)} if is_out else None


@contextmanager
def running_relay(key=1234567):
    relay = Relay(key)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            relay.asked.append(self.path)
            is_v2, info = self.path.startswith("/v2/"), dict(relay.info)
            if is_v2:
                info["chain_hash"], info["scheme"] = info.pop("hash"), info.pop("schemeID")
            number = self.path.partition("/rounds/" if is_v2 else "/public/")[2]
            answer = relay.round(int(number)) if number else self.path.endswith("/info") and info
            is_welcome = self.headers["User-Agent"].startswith("durak-referee/")
            self.send_response(403 if not is_welcome else 200 if answer else 404)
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
