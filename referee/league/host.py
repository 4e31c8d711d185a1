"""Whether this host can hold a league: its folder, its limits, its languages and its package indexes."""

import dataclasses
from pathlib import Path

from referee.base.errors import HostError, InputError
from referee.bots.building.tools import compiler_versions
from referee.bots.dependencies.logins import has_login
from referee.bots.runtime.host import installations, runtime_versions
from referee.league.settings import LOGINS_FILE, SETTINGS_FILE, Settings, settings_for
from referee.sandbox.doctor import HostReport, examine
from referee.sandbox.isolation import Isolation


def examine_host(folder: Path | None, isolation: Isolation, *, try_index: bool = False) -> HostReport:
    """The folder need not hold a league yet. The index is tried if the league names any, or if asked."""
    if folder and not folder.is_dir():
        raise InputError(f"There is no folder {folder}. Name the league's with --league.")
    settings = settings_for(folder) if folder else Settings()
    report = examine(isolation, settings.conditions.limits, folder)
    warnings = list(report.warnings)
    addresses = (*settings.dependencies.indexes, *dict(settings.dependencies.registries).values())
    if any(map(has_login, addresses)):
        warnings.append(
            f"{SETTINGS_FILE} holds a login, and cannot be rewritten. Move that to {LOGINS_FILE}."
        )
    if try_index or settings.dependencies.indexes:
        from referee.bots.dependencies.wheels import try_indexes

        try:
            try_indexes(settings.dependencies)
        except HostError as error:
            warnings.append(f"No bot with dependencies can be entered. {error}")
    return dataclasses.replace(report, warnings=tuple(warnings))


def languages_of_host(runtimes: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str | None]]:
    """What it can run, and what it can build. `runtimes` are those that the league's settings name."""
    installed = installations(runtimes)
    return runtime_versions(installed), compiler_versions(installed)
