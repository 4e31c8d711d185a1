"""Calls a league's HTTP API with a token."""

import re
from http.client import HTTPException
from pathlib import Path
from typing import IO, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import Request

from msgspec import Struct

from referee.base.errors import HostError, InputError, RefereeError, RefusalError
from referee.base.limits import MIB
from referee.base.network import require_encrypted
from referee.base.text import quoted
from referee.league.upload import Purpose, Upload
from referee.replay.codec import decode
from referee.web.messages import API, Account
from referee.web.remote.reaching import opener_for, web_address

_T = TypeVar("_T")
_MAX_ANSWER = 4 * MIB
_SECONDS_OF_SILENCE = 120
_ERRORS: dict[int, type[RefereeError]] = {
    400: InputError,
    401: InputError,
    404: InputError,
    500: HostError,
    503: HostError,
}


class _Complaint(Struct):
    error: str


class Connection:
    def __init__(self, url: str, token: str | None, *, unencrypted: bool = False) -> None:
        address = web_address(url)
        if address is None:
            raise InputError(f"--to {quoted(url)}: write the league's whole address, with https:// in front.")
        path = re.sub(r"/[^/]*\.html$", "", address.path)  # people paste the address of the page they are on
        self.url = f"{address.scheme}://{address.netloc}{path.rstrip('/')}"
        if not token or not token.strip():
            raise InputError("--to needs the token that the organiser gave you. Put it in REFEREE_TOKEN.")
        self._token = token.strip().strip("\"'")
        if not re.fullmatch(r"[!-~]{1,200}", self._token):
            raise InputError("That is not a token. Copy it again: it is one word that starts with durak_.")
        if not unencrypted:
            require_encrypted(address, "others could read your token and your bot", "Use https://")
        self._opener = opener_for(address)  # the token is for the address that its holder gave, and no other

    def account(self) -> Account:
        return self._call(Request(f"{self.url}{API}/me"), Account)

    def send(self, file: Path, purpose: Purpose) -> Upload:
        address = f"{self.url}{API}/uploads?purpose={purpose}&filename={quote(file.name, errors='replace')}"
        headers = {"Content-Length": str(file.stat().st_size), "Content-Type": "application/octet-stream"}
        with file.open("rb") as body:
            return self._call(Request(address, body, headers), Upload)

    def news_of(self, upload: Upload) -> Upload:
        return self._call(Request(f"{self.url}{API}/uploads/{quote(upload.id, safe='')}"), Upload)

    def _call(self, request: Request, kind: type[_T]) -> _T:
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            try:
                with self._opener.open(request, timeout=_SECONDS_OF_SILENCE) as response:
                    answer = _parsed(response, kind)
            except HTTPError as error:
                with error:
                    raise self._refusal(error) from None
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise HostError(f"Cannot reach {self.url}: {cause}. Check the address, and try again.") from error
        if answer is None:
            raise InputError(f"{self.url} does not answer as a league does. Check the address.")
        return answer

    def _refusal(self, error: HTTPError) -> RefereeError:
        if 300 <= error.code < 400:
            target = error.headers.get("Location", "").partition(API)[0]
            return InputError(
                f"{self.url} redirects to {quoted(target, 200)}, and a token follows no redirect. "
                "If you trust that address, give it to --to."
            )
        if complaint := _parsed(error.fp, _Complaint):
            return _ERRORS.get(error.code, RefusalError)(complaint.error[:1000])
        if error.code == 413:
            return RefusalError(f"A proxy before {self.url} finds the upload too large. Tell the organiser.")
        kind = HostError if error.code >= 500 else InputError
        return kind(f"{self.url} answers with status {error.code}, and not as a league. Check the address.")


def _parsed(response: IO[bytes], kind: type[_T]) -> _T | None:
    try:
        return decode(response.read(_MAX_ANSWER), kind)
    except ValueError:
        return None
