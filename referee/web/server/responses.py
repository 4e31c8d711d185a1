"""The API's answers, as responses."""

from fastapi import Response

from referee.replay.codec import encode_line


def json_response(value: object, status: int = 200) -> Response:
    return Response(encode_line(value), status, media_type="application/json")
