"""The sandbox on kernels and processors other than this machine's."""

import re
import time

import pytest

from tests.hosts.guest import ARM64, LINUX_6_1, LINUX_6_12, NEWEST
from tests.hosts.league import make_league, verified_games

IN_A_CGROUP = "XDG_RUNTIME_DIR=/run/user/1000 systemd-run --quiet --user --scope -p Delegate=yes"
SANDBOX_TESTS = (
    f"cd /opt/checkout; REFEREE_TEST_SLOWNESS=20 {IN_A_CGROUP} python -m pytest -p no:cacheprovider"
    " --timeout 3000 -q --tb short -m 'not toolchains' tests/sandbox"
)
KERNELS = {
    "6.1": (LINUX_6_1, r"6\.1\.\S+ x86_64", ["landlock-2", "seccomp", "signal-gate", "cgroup"]),
    "6.12": (LINUX_6_12, r"6\.12\.\S+ x86_64", ["landlock-6", "seccomp", "cgroup"]),
    "arm64": (ARM64, r"6\.1\.\S+ aarch64", ["landlock-2", "seccomp", "signal-gate", "cgroup"]),
}
AN_HOUR = 3600


@pytest.fixture
def logged_in(boot):
    """Boots a guest with two cores, in which `durak` has a systemd of its own, as after a login."""

    def logged_in(kernel):
        (guest := boot(kernel, cores=2)).run("systemctl start user@1000", "root")
        return guest

    return logged_in


@pytest.mark.hosts
@pytest.mark.parametrize("name", KERNELS)
def test_the_tests_of_the_sandbox_and_of_its_cgroup_pass(logged_in, name):
    print(logged_in(KERNELS[name][0]).run(SANDBOX_TESTS))


@pytest.mark.hosts
@pytest.mark.parametrize("name", KERNELS)
def test_a_night_over_lines_and_grpc_verifies(logged_in, name):
    kernel, version, protections = KERNELS[name]
    guest = logged_in(kernel)
    assert re.match(version, guest.run("uname -rm"))
    make_league(guest, "bare")
    guest.run(f"{IN_A_CGROUP} referee night --set points=1")
    games = verified_games(guest)
    assert {game["reason"] for game in games} == {"played-out"}
    assert [game["host"]["sandbox"] for game in games] == [protections] * len(games)


@pytest.mark.soak
def test_the_newest_kernel_reports_no_fault_in_an_hour_of_tests_and_nights(logged_in):
    guest, began, nights, statuses = logged_in(NEWEST), time.monotonic(), 0, set()
    print(guest.run("uname -rv"))
    make_league(guest, "bare")
    while time.monotonic() < began + AN_HOUR:
        status, output = guest.attempt(SANDBOX_TESTS)  # a failure does not end the hour
        statuses.add(status)
        print(output, flush=True)
        for start in ("", IN_A_CGROUP):
            guest.run(f"{start} referee night")
            nights += 1
    games = verified_games(guest, nights)
    print(f"{nights} nights and {len(games)} games in {time.monotonic() - began:.0f} s")
    print(guest.run("dmesg --level emerg,alert,crit,err,warn", "root"))
    assert guest.run("cat /proc/sys/kernel/tainted") == "0\n"
    assert statuses == {0}
