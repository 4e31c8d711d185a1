"""Calls a league's HTTP API with a token."""

import re
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import quote

from httpx import Response
from msgspec import Struct

from referee.base.errors import HostError, InputError, RefereeError, RefusalError
from referee.base.http import HungUpError, first_bytes, request
from referee.base.limits import MIB
from referee.base.network import require_encrypted, web_address
from referee.base.text import quoted
from referee.league.entrants.upload_report import Purpose, Upload
from referee.records.formats import decode
from referee.web.messages import API, Account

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

    def account(self) -> Account:
        return self._call("me", Account)

    def send(self, file: Path, purpose: Purpose) -> Upload:
        route = f"uploads?purpose={purpose}&filename={quote(file.name, errors='replace')}"
        size = file.stat().st_size
        try:
            with file.open("rb") as body:
                return self._call(route, Upload, body)
        except Exception as error:
            if file.stat().st_size != size:
                raise InputError(f"{file} changed while it was being sent. Send it again.") from error
            raise

    def news_of(self, upload: Upload) -> Upload:
        return self._call(f"uploads/{quote(upload.id, safe='')}", Upload)

    def _call(self, route: str, kind: type[_T], body: IO[bytes] | None = None) -> _T:
        try:
            with request(
                f"{self.url}{API}/{route}",
                seconds_of_silence=_SECONDS_OF_SILENCE,
                authorization=f"Bearer {self._token}",
                body=body,
                most_redirects=0,
            ) as answer:
                if not answer.is_success:
                    raise self._refusal(answer)
                if value := _parsed(answer, kind):
                    return value
        except OSError as error:
            # A server that stops hangs up on whoever is still sending, and its answer may be lost.
            if body and isinstance(error, HungUpError):
                raise HostError(
                    f"The upload broke off: {self.url} may have been stopped. Send it again later."
                ) from error
            raise HostError(f"Cannot reach {self.url}: {error}. Check the address, and try again.") from error
        raise InputError(f"{self.url} does not answer as a league does. Check the address.")

    def _refusal(self, answer: Response) -> RefereeError:
        status = answer.status_code
        if answer.has_redirect_location:
            target = answer.headers["Location"].partition(API)[0]
            return InputError(
                f"{self.url} redirects to {quoted(target, 200)}, and a token follows no redirect. "
                "If you trust that address, give it to --to."
            )
        if complaint := _parsed(answer, _Complaint):
            return _ERRORS.get(status, RefusalError)(complaint.error[:1000])
        if status == 413:
            return RefusalError(f"A proxy before {self.url} finds the upload too large. Tell the organiser.")
        kind = HostError if answer.is_server_error else InputError
        return kind(f"{self.url} answers with status {status}, and not as a league. Check the address.")


def _parsed(answer: Response, kind: type[_T]) -> _T | None:
    try:
        return decode(first_bytes(answer, _MAX_ANSWER), kind)
    except ValueError:
        return None
