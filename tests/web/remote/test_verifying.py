"""`referee verify URL`, against the live server and against a static host that may misbehave."""

import json
import tempfile
import threading
import zipfile
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from referee.api import HostError, InputError, verify
from referee.web.remote import verifying
from referee.web.site.writing import write_site
from tests.command import referee, referee_json
from tests.processes import wait_until
from tests.records.staging import enter, league_of, play, rule
from tests.web.leagues import copy_of
from tests.web.serving import served

SHORT = "series.points=1"

CATALOGUE = "nights/index.json"


def zip_of(night):
    return f"nights/{night}/{night}.zip"


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        with suppress(ConnectionError):
            self.server.instead.get(self.path, SimpleHTTPRequestHandler.do_GET)(self)

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def league(tmp_path):
    league = league_of(tmp_path, ["ann", "bob"])
    play(league, SHORT)
    return league


@pytest.fixture
def host(league, tmp_path):
    """Has the league's site under /club/. `instead` holds the paths at which it does something else."""
    folder = write_site(league, tmp_path / "www/club").front_page.parent
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder.parent)) as server:
        server.instead, server.asked, server.folder = {}, [], folder
        server.url = f"http://127.0.0.1:{server.server_port}/club/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def redirect_to(target):
    def answer(handler):
        handler.send_response(302)
        handler.send_header("Location", target)
        handler.end_headers()

    return answer


def test_any_page_leads_to_its_night_or_to_the_league_and_nothing_stays_behind(league, host, tmp_path):
    receipt = enter(league, "cat")
    second, third = play(league, SHORT).name, play(league, SHORT).name
    write_site(league, host.folder)
    for page in (
        "",
        "index.html#night",
        f"bots/{next(host.folder.glob('bots/ann-*.html')).name}",
        "league.html",
    ):
        assert len(verify([host.url + page]).nights) == 3
    for page in (
        f"nights/{second}",
        f"nights/{second}/round-robin-1-1/index.html",
        f"game.html?{second}/round-robin-1-1/game-1#move=3",
        zip_of(second),
    ):
        report = verify([host.url + page], key=league.vault.fingerprint())
        assert (report.ok, [(night.night, night.whole) for night in report.nights]) == (
            True,
            [(second, True)],
        )

    (scratch := tmp_path / "scratch").mkdir()
    url, env = f"{host.url}nights/{third}/index.html", {"TMPDIR": str(scratch)}
    done = referee("verify", url, "--receipt", receipt, cwd=scratch, env=env)
    assert (done.returncode, f"the earlier night {second}, which kept it" in done.stdout) == (0, True)
    assert list(scratch.iterdir()) == []


def test_a_forged_replay_is_named_by_its_address(league, host):
    night = league.night_folder().name
    path = host.folder / zip_of(night)
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content.replace(b'"ann"', b'"eve"') if name.endswith("l") else content)
    (finding,) = referee_json("verify", host.url, status=1)["findings"]
    assert (finding["path"], finding["kind"]) == (
        f"{host.url}nights/{night}/round-robin-1-1/game-1.jsonl",
        "edited",
    )
    path.write_text("no zip")
    assert verify([host.url]).problems[0].finding.kind == "unreadable"


def test_a_zip_is_packed_again_after_a_ruling_only_and_an_old_one_hides_no_ruling(league, host):
    path = host.folder / zip_of(league.night_folder().name)
    before, inode = path.read_bytes(), path.stat().st_ino
    write_site(league, host.folder)
    assert path.stat().st_ino == inode
    rule(league, "disqualify", bot="ann")
    write_site(league, host.folder)
    assert verify([path]).nights[0].rulings == 1
    path.write_bytes(before)
    assert verify([host.url]).nights[0].rulings == 1


def test_the_live_server_gives_each_night_that_is_over(past, tmp_path):
    league = copy_of(past, tmp_path)
    first, second = (folder.name for folder in league.night_folders())
    with served(league) as server:
        report = verify([server.url])
        assert (report.ok, report.unfinished, len(report.nights)) == (True, 1, 1)
        with pytest.raises(InputError, match=f"Night {second} is not over"):
            verify([f"{server.url}nights/{second}/"])
        assert server.ask(zip_of(second)).status == 404
        assert server.ask(f"nights/{first}").headers["Location"] == f"{first}/"

        zipped = server.ask(zip_of(first))
        (path := tmp_path / "night.zip").write_bytes(zipped.body)
        assert [name for name in zipfile.ZipFile(path).namelist() if name.endswith(".log")] == []
        known = {"If-None-Match": zipped.headers["ETag"]}
        assert server.ask(zip_of(first), headers=known).status == 304


def test_the_live_zip_follows_a_ruling(league, tmp_path):
    address = zip_of(league.night_folder().name)
    with served(league) as server:
        known = {"If-None-Match": server.ask(address).headers["ETag"]}
        rule(league, "disqualify", bot="ann")
        (path := tmp_path / "night.zip").write_bytes(
            wait_until(lambda: server.ask(address, headers=known).body)
        )
    assert verify([path]).nights[0].rulings == 1


def test_a_redirect_is_followed_on_its_own_host_and_port_and_only_so_often(host):
    catalogue = f"/club/{CATALOGUE}"
    host.instead[catalogue] = redirect_to(f"{catalogue}?moved")
    assert verify([host.url]).ok
    host.instead[catalogue] = redirect_to(catalogue)
    with pytest.raises(InputError, match="redirects more than 5 times"):
        verify([host.url])
    # The same server under another name, so it would see the request.
    for target in (f"http://localhost:{host.server_port}{catalogue}?moved", (host.folder / "x").as_uri()):
        host.instead[catalogue], host.asked = redirect_to(target), []
        with pytest.raises(InputError, match="another host or port"):
            verify([host.url])
        assert host.asked == [catalogue]
    host.instead[catalogue] = redirect_to("http://[")
    with pytest.raises(InputError, match="leads to something that is no address"):
        verify([host.url])


def test_a_catalogue_has_a_limit_of_its_own(host):
    path = host.folder / CATALOGUE
    path.write_bytes(path.read_bytes().ljust(4 * 2**20))
    assert verify([host.url]).ok
    path.write_bytes(path.read_bytes() + b" ")
    with pytest.raises(InputError, match="is over 4 MiB"):
        verify([host.url])


def test_a_catalogue_cannot_name_a_file_outside_the_temporary_folder(host, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    path = host.folder / CATALOGUE
    sound = json.loads(path.read_text())
    for change in (
        {"records": ["nights/../../../decoy.json"]},
        {"nights": ["../../../decoy"]},
        {"format": 2},
    ):
        path.write_text(json.dumps(sound | change))
        with pytest.raises(InputError, match="is not a league's site"):
            verify([host.url])
    assert list(scratch.iterdir()) == []


def test_size_is_limited_as_it_comes_and_as_it_is_unpacked(league, host, monkeypatch):
    packed = (host.folder / zip_of(league.night_folder().name)).stat().st_size
    for room in (packed // 2, packed * 2):
        monkeypatch.setattr(verifying, "MOST_BYTES", room)
        with pytest.raises(InputError, match=r"\.zip the files take over"):
            verify([host.url])


def test_a_host_that_drips_or_breaks_off_is_not_called_a_cheat(host, monkeypatch):
    given_up = threading.Event()

    def drip(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nX: ")
        while not given_up.wait(0.02):
            handler.wfile.write(b"x")

    catalogue = f"/club/{CATALOGUE}"
    host.instead[catalogue] = lambda handler: handler.wfile.write(
        b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n{"
    )
    with pytest.raises(HostError, match="broke off"):
        verify([host.url])
    host.instead[catalogue] = drip
    monkeypatch.setattr(verifying, "MOST_SECONDS", 0.1)
    try:
        with pytest.raises(HostError, match="is still coming"):
            verify([host.url])
    finally:
        given_up.set()


def test_a_wrong_address_gets_one_sentence(league, host):
    for url, words in (
        (f"{host.url}elsewhere/", "is not a league's site"),
        (f"{host.url}nights/009-2030-01-01/", "is not there"),
        ("https://", "is no address"),
    ):
        with pytest.raises(InputError, match=words):
            verify([url])


def test_an_address_serves_for_a_receipt_of_any_night_also_after_a_late_ruling(league, host):
    receipts = [enter(league, "cat")]
    second, third = play(league, SHORT).name, play(league, SHORT).name
    receipts.append(enter(league, "dan"))
    play(league, SHORT)
    rule(league, "disqualify", second, bot="ann")
    write_site(league, host.folder)
    for night in (second, third):
        for receipt in receipts:
            done = referee("verify", "--receipt", receipt, f"{host.url}nights/{night}/index.html")
            assert done.returncode == 0
            assert "--receipt checks" not in done.stdout
            assert "was not given" not in done.stdout


def test_a_page_on_a_disk_stands_for_its_night_or_its_league(league, tmp_path):
    receipt, night = enter(league, "cat"), play(league, SHORT).name
    site = write_site(league, tmp_path / "my сайт #1").front_page.parent
    page, key = site / "nights" / night / "index.html", league.vault.fingerprint()
    game = f"{site.as_uri()}/game.html?{night}/round-robin-1-1/game-1#move=3"
    for address in (page, f"{page.as_uri()}#rulings", game):
        report = verify([address], receipts=[receipt])
        assert (report.ok, [(each.night, each.whole) for each in report.nights]) == (True, [(night, True)])
    for address in ("league.html", (site / "league.html").as_uri(), next(site.glob("bots/*.html"))):
        assert len(referee_json("verify", "--key", key, address, cwd=site)["nights"]) == 2
    with pytest.raises(InputError, match="There is no file or folder file:///"):
        verify([(site / "nope.html").as_uri()])
    with pytest.raises(InputError, match="has no night 009-2030-01-01"):
        verify([game.replace(night, "009-2030-01-01")])


def test_a_lone_page_in_a_leagues_folder_is_not_called_verified(league):
    (page := league.folder / "game.html").write_text("<p>ann wins</p>")
    assert not verify([page]).ok
