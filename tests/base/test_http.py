"""What holds for every request. Each host and proxy here is a server of the test's own, on the loopback."""

import base64
import gzip
import ipaddress
import logging
import os
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from referee.base.http import HungUpError, NoAnswerError, first_bytes, request
from tests.command import referee
from tests.league.staging import make_league

ELSEWHERE = "127.1"  # the system takes it for the loopback, and the referee for another machine
OK = b"HTTP/1.0 200 OK\r\n\r\nhello"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self)
        with suppress(ConnectionError):
            self.wfile.write(self.server.answers.get(self.path, OK))
        if self.path == "/unfinished":
            self.server.is_over.wait(60)

    do_CONNECT = do_GET  # noqa: N815


@pytest.fixture
def serve(monkeypatch):
    """Starts a server, which has the bytes for each path in `answers` and keeps what it is `asked`."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ExitStack() as stack:

        def start(tls=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Handler))
            server.answers, server.asked, server.is_over = {}, [], threading.Event()
            server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
            server.far_url = server.url.replace("127.0.0.1", ELSEWHERE)
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            stack.callback(server.is_over.set)
            return server

        yield start


def get(url, limit=1000, seconds_of_silence=30, **options):
    with request(url, seconds_of_silence=seconds_of_silence, **options) as answer:
        return first_bytes(answer, limit) if answer.is_success else answer.status_code


def redirect(target):
    return f"HTTP/1.0 302 Found\r\nSet-Cookie: a=b\r\nLocation: {target}\r\n\r\n".encode()


def test_a_login_goes_to_its_own_address_and_along_no_redirect(serve):
    first, second = serve(), serve()
    first.answers = {"/a": redirect("/b"), "/b": redirect(f"{second.url}/c")}
    assert get(f"{first.url}/a", authorization="Basic eA==") == b"hello"
    sent = [(each.headers["Authorization"], each.headers["Cookie"]) for each in first.asked + second.asked]
    assert sent == [("Basic eA==", None), (None, None), (None, None)]


def test_no_login_comes_from_an_address_or_a_netrc_and_no_address_is_logged(
    serve, tmp_path, monkeypatch, caplog
):
    host = serve()
    (tmp_path / ".netrc").write_text("default login me password hunter2\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    caplog.set_level(logging.DEBUG)
    assert get(f"{host.url}/hunter2") == get(host.url.replace("//", "//me:hunter2@")) == b"hello"
    assert [each.headers["Authorization"] for each in host.asked] == [None, None]
    assert (bool(caplog.text), "hunter2" in caplog.text) == (True, False)


def test_a_redirect_beyond_the_limit_is_the_answer(serve):
    host = serve()
    host.answers["/"] = redirect("/")
    assert (get(host.url), len(host.asked)) == (302, 11)


def test_a_redirect_leads_to_no_file(serve, tmp_path):
    host = serve()
    (tmp_path / "decoy").write_text("private")
    host.answers["/"] = redirect((tmp_path / "decoy").as_uri())
    with pytest.raises(NoAnswerError, match="protocol"):
        get(host.url)


def test_neither_a_redirects_body_nor_what_is_beyond_the_limit_is_waited_for(serve):
    host = serve()
    for host.answers["/unfinished"] in (redirect("/"), OK):
        assert get(f"{host.url}/unfinished", limit=4) == b"hell"
    with pytest.raises(NoAnswerError, match="timed out"):
        get(f"{host.url}/unfinished", seconds_of_silence=0.05)


def test_a_packed_body_is_not_asked_for_and_not_unpacked(serve):
    host, packed = serve(), gzip.compress(bytes(100_000))
    host.answers["/"] = b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + packed
    assert (get(host.url), host.asked[0].headers["Accept-Encoding"]) == (packed, "identity")


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"", "disconnected"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n{", "broke off"),
        (b"\x1b[2J\r\n\r\n", "illegal"),
    ],
)
def test_a_host_that_gives_no_whole_answer_has_hung_up(serve, sent, cause):
    host = serve()
    host.answers["/"] = sent
    with pytest.raises(HungUpError, match=cause) as error:
        get(host.url)
    assert str(error.value).isprintable()


def test_a_port_where_nobody_listens_is_named_as_the_cause():
    with socket.socket() as deaf, pytest.raises(NoAnswerError, match="Connection refused"):  # noqa: PT012
        deaf.bind(("127.0.0.1", 0))
        get(f"http://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(
    "url", ["http://[", "http://127.0.0.1:x", "http://127.0.0.999", "http://xn--", "http://\x1b"]
)
def test_an_odd_address_gets_a_cause_whether_it_is_given_or_redirected_to(serve, monkeypatch, url):
    host = serve()
    host.answers["/"] = redirect(url)

    def look_up(name, *rest, real=socket.getaddrinfo):
        if name != "127.0.0.1":
            raise socket.gaierror("no such host")
        return real(name, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for address in (url, host.url):
        with pytest.raises(NoAnswerError, match=r"^[ -~]+$"):
            get(address)


def test_a_proxy_is_used_for_other_machines_only_also_after_a_redirect(serve, monkeypatch):
    host, proxy = serve(), serve()
    monkeypatch.setenv("http_proxy", f"me:a/b#c@127.0.0.1:{proxy.server_port}")
    proxy.answers[f"{host.far_url}/a"] = redirect(f"{host.url}/b")
    assert get(host.url) == get(f"{host.far_url}/a") == b"hello"
    assert [(each.path, each.headers["Proxy-Authorization"]) for each in host.asked + proxy.asked] == [
        ("/", None),
        ("/b", None),
        (f"{host.far_url}/a", f"Basic {base64.b64encode(b'me:a/b#c').decode()}"),
    ]


@pytest.mark.parametrize(
    ("exceptions", "is_used"),
    [("", True), ("[::1],fd00::/8", True), ("*", False), (f"x, .{ELSEWHERE}", False)],
)
def test_no_proxy_is_read_as_people_write_it(serve, monkeypatch, exceptions, is_used):
    host, proxy = serve(), serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", exceptions)
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks"))  # as desktops set it
    assert (get(host.far_url), bool(proxy.asked), bool(host.asked)) == (b"hello", is_used, not is_used)


def test_a_proxy_sees_no_token_for_https_and_is_named_if_it_fails(serve, monkeypatch):
    host, proxy = serve(), serve()
    place = f"{ELSEWHERE}:{host.server_port}"
    proxy.answers[place] = b"HTTP/1.0 407 Who are you\r\n\r\n"
    for named, cause in (
        (proxy.url, "the proxy answers 407"),
        (proxy.url.replace("http", "socks5"), "https_proxy names a proxy that is neither"),
    ):
        monkeypatch.setenv("https_proxy", named)
        with pytest.raises(NoAnswerError, match=cause):
            get(f"https://{place}", authorization="Bearer durak_1")
    assert [(each.command, each.headers["Authorization"]) for each in proxy.asked] == [("CONNECT", None)]


def own_authority(file):
    """A server's side of TLS, with a certificate that only `file` vouches for."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "a school")])
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(loopback, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, key_file = serialization.Encoding.PEM, file.with_suffix(".key")
    file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file, key_file)
    return context


def test_an_authority_is_trusted_if_ssl_cert_file_or_the_system_has_it(serve, tmp_path, monkeypatch):
    host = serve(own_authority(file := tmp_path / "school.pem"))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent"))
    with pytest.raises(NoAnswerError, match="certificate verify failed"):
        get(host.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    assert get(host.url) == b"hello"
    with pytest.raises(NoAnswerError, match="mismatch"):
        get(host.far_url)
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setattr(
        ssl.SSLContext, "load_default_certs", lambda self, _: self.load_verify_locations(file)
    )
    assert get(host.url) == b"hello"


def test_only_what_uses_the_network_loads_httpx(serve, tmp_path):
    make_league(tmp_path / "league", "greedy", "random", points=1)
    prelude = "import atexit, sys, referee.api; atexit.register(lambda: print('httpx' in sys.modules))"
    night = referee("night", cwd=tmp_path, prelude=prelude)
    assert (night.returncode, night.stdout.split()[-1]) == (0, "False")
    assert referee("verify", serve().url, prelude=prelude).stdout.split()[-1] == "True"
