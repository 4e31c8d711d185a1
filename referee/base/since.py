"""Marks the fields that stored values have gained since format 1. `records/formats.py` acts on the marks."""

from typing import Annotated, NamedTuple, TypeVar

_T = TypeVar("_T")


class Since(NamedTuple):
    format: int


Format2 = Annotated[_T, Since(2)]
"""`teams: Format2[bool] = False`. The default must mean what the field's absence meant."""

Format3 = Annotated[_T, Since(3)]
Format5 = Annotated[_T, Since(5)]
