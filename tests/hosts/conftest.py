import functools

import pytest

from tests.hosts.debian import make_release_disk
from tests.hosts.guest import LINUX_6_1, Guest, System


@pytest.fixture(scope="session")
def release_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    return functools.cache(lambda processor: make_release_disk(folder / f"{processor}.img", processor))


@pytest.fixture
def boot(tmp_path, release_disk):
    """Boots a guest. Its kernel must have reported no fault by the end of the test."""
    guests = []

    def boot(kernel=LINUX_6_1, system=None, **options):
        (folder := tmp_path / f"guest-{len(guests)}").mkdir()
        guests.append(Guest(folder, release_disk(kernel.architecture), kernel, system or System(), **options))
        guests[-1].boot()
        return guests[-1]

    yield boot
    for guest in guests:
        guest.cut_power()
    assert [line for guest in guests for line in guest.kernel_troubles()] == []
