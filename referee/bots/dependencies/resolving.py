"""Asks uv which wheels meet a bot's requirements on this host. Nothing is built or installed."""

import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from packaging.tags import sys_tags
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from referee.base.errors import HostError, RefusalError
from referee.base.text import printable, quoted
from referee.bots.dependencies.terms import DependencyPolicy

_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Offer:
    """A wheel in an index."""

    file: str
    url: str
    sha256: str | None  # not every index gives one


def resolve(requirements: Sequence[str], policy: DependencyPolicy) -> list[Offer]:
    # In an empty folder, uv can find no project, settings or file of the entrant's.
    with tempfile.TemporaryDirectory() as empty:
        lock = tomllib.loads(_run_uv(requirements, policy, Path(empty)))
        return [_best_wheel(package, Path(empty)) for package in lock.get("packages", [])]


def preference(file: str) -> int | None:
    """How well a wheel suits this host's Python: 0 is best, and None is not at all."""
    tags = parse_wheel_filename(file)[3]
    return next((rank for rank, tag in enumerate(sys_tags()) if tag in tags), None)


def _run_uv(requirements: Sequence[str], policy: DependencyPolicy, folder: Path) -> str:
    command = [
        *(find_uv_bin(), "pip", "compile", "-", "--format=pylock.toml", "--no-build", "--no-config"),
        *("--no-cache", "--quiet", "--color=never", "--no-python-downloads", f"--python={sys.executable}"),
        *(f"--index={index}" for index in policy.indexes),
    ]
    # Trust the certificates and the mirror that the rest of the host does. uv's own variables come first.
    environment = {"UV_NATIVE_TLS": "1", **os.environ}
    if mirror := os.environ.get("PIP_INDEX_URL"):
        environment.setdefault("UV_DEFAULT_INDEX", mirror)
    try:
        done = subprocess.run(
            [*command, "--output-file=pylock.toml"],
            input="\n".join(requirements).encode(),
            capture_output=True,
            cwd=folder,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise RefusalError(
            f"Its dependencies were not resolved within {_TIMEOUT_SECONDS} s. Give their exact versions."
        ) from error
    if done.returncode == 0:
        return (folder / "pylock.toml").read_text(encoding="utf-8")
    raise _failure(printable(" ".join(done.stderr.decode(errors="replace").split())))


def _failure(said: str) -> RefusalError | HostError:
    reason = said.partition("hint:")[0].removeprefix("error:").strip()[:800]
    if any(sign in said for sign in ("Failed to fetch", "Failed to download", "Request failed")):
        return HostError(f"The package index cannot be reached. Check the network and try again. ({reason})")
    if "Because" in reason:
        reason = reason[reason.index("Because") :]
    return RefusalError(
        f"Its dependencies cannot be installed from wheels for Python {sys.version_info.major}."
        f"{sys.version_info.minor} on this host. {reason}"
    )


def _best_wheel(package: dict[str, Any], folder: Path) -> Offer:
    ranked = []
    for wheel in package.get("wheels", []):
        url = wheel.get("url") or (folder / wheel["path"]).resolve().as_uri()
        file = unquote(urlsplit(url).path).rpartition("/")[2]
        if (rank := preference(file)) is not None:
            ranked.append((rank, Offer(file, url, wheel.get("hashes", {}).get("sha256"))))
    if not ranked:
        raise RefusalError(f"Its dependency {quoted(package['name'])} has no wheel for this host.")
    return min(ranked, key=lambda pair: pair[0])[1]
