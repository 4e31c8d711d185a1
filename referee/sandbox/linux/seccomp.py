"""Compiles rules about system calls into a seccomp filter, and installs it."""

import ctypes
import errno
import os
import struct
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from referee.sandbox.linux import libc

ALLOW = 0x7FFF0000
ASK_KEEPER = 0x7FC00000
PRETEND = 0x00050000  # an "error" of 0

_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_ALL_BITS = 0xFFFFFFFF
_SET_MODE_FILTER = 1
_NEW_LISTENER = 1 << 3

_Instruction = tuple[int, int, int, int]  # code, skip if true, skip if false, operand


@dataclass(frozen=True)
class Architecture:
    name: str
    audit_code: int
    seccomp_call: int


ARCHITECTURES = (Architecture("x86_64", 0xC000003E, 317), Architecture("aarch64", 0xC00000B7, 277))


@dataclass(frozen=True)
class Argument:
    """True if the argument's bits under `mask` equal `value`. Only its low 32 bits are seen."""

    position: int
    value: int
    mask: int = _ALL_BITS


@dataclass(frozen=True)
class Case:
    """The verdict on a call for which all the conditions are true."""

    verdict: int
    conditions: tuple[Argument, ...] = ()


def fail(number: int) -> int:
    """The verdict that makes a call fail with this error. None kills: runtimes probe for what they lack."""
    return PRETEND | number


def host_architecture() -> Architecture | None:
    machine = os.uname().machine if sys.maxsize > 2**32 else None
    return next((known for known in ARCHITECTURES if known.name == machine), None)


def compile_filter(architecture: Architecture, rules: Mapping[int, Sequence[Case]]) -> bytes:
    """`rules` holds the cases for each call's number. The first that fits decides; the last fits always."""
    unknown = [(_RETURN, 0, 0, fail(errno.ENOSYS))]
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 1, 0, architecture.audit_code),
        *unknown,
        (_LOAD, 0, 0, _NUMBER_OFFSET),
    ]
    # Neighbours with the same rule share one block, which all higher numbers jump over.
    for number in range(max(rules) + 1):
        cases = rules.get(number)
        if cases != rules.get(number + 1):
            block = [step for case in cases for step in _compile_case(case)] if cases else unknown
            program += [(_JUMP_IF_AT_LEAST, len(block), 0, number + 1), *block]
    return b"".join(struct.pack("<HBBI", *instruction) for instruction in program + unknown)


def _compile_case(case: Case) -> list[_Instruction]:
    code = [(_RETURN, 0, 0, case.verdict)]
    for condition in reversed(case.conditions):
        load = [(_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * condition.position)]
        if condition.mask != _ALL_BITS:
            load.append((_AND, 0, 0, condition.mask))
        code = [*load, (_JUMP_IF_EQUAL, 0, len(code), condition.value), *code]
    return code


def install(architecture: Architecture, program: bytes, *, listen: bool) -> int | None:
    """Filter this process's calls. With `listen`, return the descriptor on which ASK_KEEPER asks."""
    code = ctypes.create_string_buffer(program, len(program))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    flags = _NEW_LISTENER if listen else 0
    listener = libc.call("syscall", architecture.seccomp_call, _SET_MODE_FILTER, flags, header)
    return listener if listen else None
