import pytest

from tests.league.staging import make_league
from tests.organiser import invite
from tests.web.serving import served

pytestmark = pytest.mark.browser

# The loopback, in a spelling that a browser takes for another machine.
ELSEWHERE = "[::ffff:127.0.0.1]"


@pytest.mark.parametrize("flags", [[], ["--unencrypted"]], ids=["default", "asked"])
def test_a_page_sends_no_token_over_plain_http_unless_the_organiser_asks(page, tmp_path, flags):
    from playwright.sync_api import expect

    league, sent = make_league(tmp_path / "league"), set()
    token = invite(league, "ada")
    page.on("request", lambda request: sent.add(request.headers.get("authorization")))
    with served(league, *flags) as server:
        page.goto(f"http://{ELSEWHERE}:{server.port}/enter.html")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        if flags:
            expect(page.locator("#heading")).to_have_text("ada")
        else:
            expect(page.get_by_role("alert")).to_contain_text("your token was not sent")
    assert (f"Bearer {token}" in sent) == bool(flags)
