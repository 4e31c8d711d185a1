import platform

import pytest

from referee.api import HostError
from referee.bots.store import Store
from referee.runner.cluster.versions import require_alike, versions_used
from tests.bots.submitting import ECHO, file_of


def test_only_what_the_bots_run_on_is_compared(tmp_path):
    store = Store(tmp_path / "bots")

    def used(name, content):
        return versions_used(store, [store.add(file_of(tmp_path / name, content)).entrant])

    assert used("bot.py", "pass") == {"Python": platform.python_version().rpartition(".")[0]}
    assert used("bot", ECHO) == dict([platform.libc_ver()])
    assert used("bot.pl", "1;").keys() == {"Python", "Perl"}


@pytest.mark.parametrize(
    ("name", "ours", "fit", "unfit"),
    [
        ("wasmtime", "51.0.0", "51.0.0", "51.0.1"),
        ("Python", "3.11", "3.11", "3.13"),
        ("Java", "21.0.5", "21", "17.0.9"),
        ("glibc", "2.36", "2.41", "2.4"),
    ],
)
def test_a_version_that_could_change_a_game_is_refused_by_name(name, ours, fit, unfit):
    require_alike({name: fit}, {name: ours})
    with pytest.raises(HostError, match=f"it has {name} {unfit}, and .* {ours}"):
        require_alike({name: unfit}, {name: ours})
