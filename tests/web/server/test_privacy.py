"""What the server says, and logs, about its host and about tokens."""

import socket
import sys
import zipfile
from pathlib import Path

from tests.command import CHECKOUT
from tests.organiser import invite, publish
from tests.web.serving import served


def test_no_page_or_answer_names_the_host_or_its_folders_and_the_log_holds_no_token(league, past, tmp_path):
    site, token = publish(league, tmp_path / "site"), invite(league, "printer")
    shown = [path.read_bytes() for path in site.rglob("*") if path.is_file()]
    for path in site.rglob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            shown += map(archive.read, archive.namelist())
    with served(league) as server:
        logs = [f"logs/{log['path']}" for log in server.ask("api/v1/logs", token).json["logs"]]
        refusal = server.verdict(token, server.upload(token, "import referee.sdk\nreferee.sdk.serve(1 / 0)"))
        assert logs and "ZeroDivisionError" in str(refusal)  # noqa: PT018
        (league.folder / "league.toml").write_text("[")
        for path in ("standings", "me", "logs", "disputes", *logs, f"uploads/{token}", f"me?token={token}"):
            shown.append(server.ask(f"api/v1/{path}", token).body)
        shown += (server.ask(page).body for page in ("index.html", "league.html", "enter.html", token))
        assert server.ask("api/v1/me", headers={"Authorization": f"Bearer {token}\0"}).status == 400
        assert token not in server.log()
    places = [tmp_path, past.folder, CHECKOUT, sys.prefix, f"{Path.home()}/"]
    if len(host := socket.gethostname()) > 8 and host != "localhost":  # a short one may be any word
        places.append(host)
    assert [place for place in places if str(place).encode() in b"".join(shown)] == []
