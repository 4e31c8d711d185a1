"""The image, served by deploy/compose.yaml in a guest with Docker, with the commands of its guide."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from referee.bots.starters import LINES_LANGUAGES, WASM_LANGUAGES
from tests.command import CHECKOUT
from tests.hosts.container import (
    SUITE,
    build_image,
    debian_packages,
    make_image_disk,
    run_in_image,
    script_to_load_image,
)
from tests.hosts.debian import own_apt, run
from tests.hosts.guest import LINUX_6_12, Guest, System, eventually
from tests.hosts.league import games_in

pytestmark = [pytest.mark.hosts, pytest.mark.xdist_group("docker")]

DOCKER = System(("apparmor", "curl", "docker.io", "docker-buildx", "docker-cli", "docker-compose"), "trixie")
GUIDE = (CHECKOUT / "docs/guides/run-in-docker.md").read_text()
NOT_IN_THE_IMAGE = ("csharp", "kotlin")
ADDRESS = "http://127.0.0.1:8000"
LONG_CLOCK = {"clock.move_time": "60s", "clock.bank": "5min", "clock.start_time": "5min"}


def commands_under(heading):
    (section,) = re.findall(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", GUIDE, re.MULTILINE | re.DOTALL)
    return re.findall(r"^    (.*)", section, re.MULTILINE)


UP, SHOW_LINK = commands_under("Run in Docker")


class Organiser:
    """At the guest's terminal, with a checkout in /root."""

    def __init__(self, guest):
        self._guest, self.token = guest, None

    def types(self, script):
        """What it prints to standard output."""
        quietly = f"cd checkout/deploy\ntrap 'cat /tmp/errors' ERR\n{{\n{script}\n}} 2>/tmp/errors"
        return self._guest.run(quietly, "root")

    def inside(self, script):
        return self.types(f"docker exec durak-league-1 sh -ec {shlex.quote(script)}")

    def referee(self, command):
        return json.loads(self.inside(f"referee {command} --json"))

    def starts(self):
        self.types(UP)
        eventually(lambda: "for you alone" in self.types("docker compose logs"))
        page, _, self.token = self.types(SHOW_LINK).strip().partition("#")
        assert page == f"{ADDRESS}/organiser.html"

    def asks(self, path, body=None, *, file=None, token=None):
        """Through the published port."""
        words = ["curl", "--silent", "--show-error", "--fail-with-body", f"{ADDRESS}/api/v1/{path}"]
        words += ["--oauth2-bearer", token or self.token]
        words += ["--json", json.dumps(body)] if body else ["--data-binary", f"@{file}"] if file else []
        return json.loads(self.types(shlex.join(words)))

    def enters(self, name, file):
        """As an entrant would. Returns the upload, once it is checked."""
        token = self.asks("organiser/people/invite", {"bot": name})["token"]
        sent = self.asks(f"uploads?purpose=submit&filename={file.rpartition('/')[2]}", file=file, token=token)
        eventually(lambda: self.asks(f"uploads/{sent['id']}", token=token)["stage"] == "done")
        return self.asks(f"uploads/{sent['id']}", token=token)

    def begins_a_night(self, points):
        self.asks("organiser/settings", {"values": {"series.points": points}})
        self.asks("organiser/tasks", {"kind": "play"})

    def awaits_the_night(self):
        """Its id."""
        eventually(lambda: self._newest_task()["stage"] not in ("waiting", "running"))
        task = self._newest_task()
        assert task["stage"] == "done", task
        return task["night"]

    def _newest_task(self):
        return self.asks("organiser/status")["tasks"][0]

    def games_of(self, night):
        return games_in(self.inside(f"cat league/nights/{night}/*/*.jsonl"))


@pytest.fixture(scope="module")
def image():
    return build_image()


@pytest.fixture(scope="module")
def organiser(image, release_disk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docker")
    disk = make_image_disk(folder / "image.img")
    guest = Guest(folder, release_disk("amd64"), LINUX_6_12, DOCKER, disks=[disk])
    try:
        guest.boot()
        guest.run("cp -r /opt/checkout .; systemctl start docker", "root")
        guest.run(script_to_load_image("/dev/vde"), "root")
        (organiser := Organiser(guest)).starts()
        organiser.asks("organiser/settings", {"values": LONG_CLOCK})
        yield organiser
    finally:
        guest.cut_power()
        disk.unlink()
    assert guest.kernel_troubles() == []


@pytest.fixture(scope="module")
def first_night(organiser):
    for name, folder in (("ann", "lines/c"), ("bob", "greedy")):
        organiser.types(f"tar -cf /tmp/{name}.tar -C ../sample_bots/{folder} .")
        upload = organiser.enters(name, f"/tmp/{name}.tar")
        assert upload["outcome"] == "entered", upload
    organiser.begins_a_night(points=1)
    return organiser.awaits_the_night()


def test_every_starter_but_two_is_built_in_the_image_and_plays(image):
    starters = {name: f"{name} --protocol lines" for name in LINES_LANGUAGES if name not in NOT_IN_THE_IMAGE}
    starters |= {f"{name}-wasm": f"{name} --wasm" for name in WASM_LANGUAGES}
    script = [
        "referee init",
        *(f"referee new-bot {name} --language {how}" for name, how in starters.items()),
        f"referee submit {' '.join(starters)}",
        "referee night --set points=1 --set format=gauntlet --set challenger=c --json > night.json",
        "referee verify league",
    ]
    night = json.loads(run_in_image(f"{{ {'; '.join(script)}; }} >&2; cat night.json"))
    assert {bot for series in night["series"] for bot in series["bots"]} == set(starters)
    assert {game["reason"] for series in night["series"] for game in series["games"]} == {"played-out"}


def test_the_image_knows_time_zones_by_the_names_that_browsers_give(image):
    script = "import zoneinfo; print(*zoneinfo.available_timezones())"
    zones = run_in_image(f"/opt/venv/bin/python -c '{script}'").split()
    assert {"Asia/Calcutta", "Europe/Amsterdam"} < set(zones)


@pytest.mark.parametrize(
    ("file", "remark", "folders"),
    [("/tmp/all.tar.gz", "Receipt 1", "league league.~1~"), ("league/league.toml", "backup", "league")],
)
def test_the_guide_restores_a_backup_that_has_damage_and_takes_no_other_file(image, file, remark, folders):
    restore = re.search('sh -c ".*" < FILE', GUIDE)[0].replace("FILE", file)
    script = [
        "referee init; referee submit greedy random --no-check; rm league/receipts/0001-*",
        f"referee backup /tmp/all.tar.gz; {restore} 2> /tmp/said || true; grep '{remark}' /tmp/said",
    ]
    assert run_in_image(f"{{ {'; '.join(script)}; }} >&2; ls").split() == folders.split()


def test_arm64_has_every_package_and_wheel_of_the_image():
    with own_apt((SUITE,), "arm64") as options:
        plan = run(
            "apt-get", *options, "install", "--simulate", "--no-install-recommends", *debian_packages()
        )
    assert re.search(r"^Inst rustc .*\[arm64\]", plan, re.MULTILINE)
    wanted = (CHECKOUT / "pyproject.toml", "--extra=serve", "--extra=wasm", "--only-binary=:all:")
    target = ("--python-version=3.13", "--python-platform=aarch64-manylinux_2_40")
    assert "wasmtime==" in run(Path(sys.executable).with_name("uv"), "pip", "compile", *wanted, *target)


def test_every_process_is_a_plain_users_under_dockers_seccomp_profile(organiser):
    statuses = organiser.inside("cat /proc/1/status /proc/$(cut -d ' ' -f 1 /proc/1/task/1/children)/status")
    fields = {"Uid": "1000", "CapPrm": "0" * 16, "CapBnd": "0" * 16, "NoNewPrivs": "1", "Seccomp": "2"}
    assert re.findall(r"^Name:\s(.*)", statuses, re.MULTILINE) == ["tini", "referee"]
    for field, value in fields.items():
        assert re.findall(rf"^{field}:\s(\w+)", statuses, re.MULTILINE) == [value, value], field


def test_an_orphan_is_reaped(organiser):
    orphan = int(organiser.inside("sh -c 'sleep 1 >/dev/null 2>&1 & echo $!'"))
    eventually(lambda: str(orphan) not in organiser.inside("ls /proc").split())


def test_the_port_is_published_only_on_the_loopback(organiser):
    assert organiser.types("docker port durak-league-1") == "8000/tcp -> 127.0.0.1:8000\n"


def test_the_log_has_an_address_to_open_and_no_token(organiser):
    log = organiser.types("docker compose logs")
    assert f"{ADDRESS}/enter.html" in log
    assert organiser.token not in log


def test_doctor_finds_no_gap(organiser):
    report = organiser.referee("doctor")
    assert (report["ready"], report["gaps"], report["problems"]) == (True, [], [])
    assert {each["holds"] for each in report["findings"]} == {True}


def test_uploaded_source_is_compiled_and_plays_a_night_that_verifies(organiser, first_night):
    game, *_ = games = organiser.games_of(first_night)
    assert {bot["name"]: "source_digest" in bot for bot in game["bots"]} == {"ann": True, "bob": False}
    assert {"landlock-6", "seccomp"} <= set(game["host"]["sandbox"])
    assert {game["reason"] for game in games} == {"played-out"}
    report = organiser.referee("verify league")
    assert (report["ok"], report["unfinished"], report["nights"][0]["whole"]) == (True, 0, True)


def test_down_in_mid_night_blames_no_bot_and_a_new_image_goes_on_with_the_same_league(organiser, first_night):
    def replays():
        return len(organiser.inside("ls league/nights/*/*/*.jsonl").split())

    token, earlier = organiser.token, replays()
    notices = organiser.referee("verify league")["notices"]
    organiser.begins_a_night(points=12)
    eventually(lambda: replays() > earlier)
    organiser.types("docker compose stop")
    assert organiser.types("docker inspect --format '{{.State.ExitCode}}' durak-league-1") == "0\n"
    organiser.types("docker compose down")
    newer = "FROM durak-league\\nENV RELEASE=newer\\n"
    organiser.types(f"printf '{newer}' | docker build --tag durak-league -")
    assert organiser.types("docker compose run --rm league find league/nights -name plan.json")  # unfinished

    organiser.starts()
    assert (organiser.token, organiser.inside("echo $RELEASE")) == (token, "newer\n")
    games = organiser.games_of(organiser.awaits_the_night())
    assert len(games) >= 12
    assert [game for game in games if any(game.get("faults", ()))] == []

    organiser.begins_a_night(points=1)  # a league that took itself for a copy would now retire its secret
    organiser.awaits_the_night()
    report = organiser.referee("verify league")
    assert (report["ok"], report["unfinished"], report["notices"]) == (True, 0, notices)


def test_a_backup_that_is_copied_out_restores_the_league(organiser, first_night):
    before, token = organiser.referee("verify league"), organiser.token
    covered = f'"covers":[{len(before["nights"])},'
    eventually(lambda: covered in organiser.inside("cat /backups/*.json || true"))
    organiser.types(*commands_under("Back up"))
    organiser.types("\n".join(commands_under("Restore")).replace("FILE", "/root/durak-backups/*.tar.gz"))
    organiser.starts()
    after = organiser.referee("verify league")
    assert (after["ok"], after["signers"], after["replays"]) == (True, before["signers"], before["replays"])
    assert (organiser.token, organiser.inside("ls").split()) == (token, ["league", "league.~1~"])


def test_docker_takes_nothing_of_a_league_in_the_checkout_into_a_build(organiser, first_night):
    sent = organiser.types(
        """
        for place in .. . ../sample_bots/greedy; do docker compose cp league:/data/league $place/club; done
        printf 'FROM scratch\\nCOPY . /\\n' | docker build --file - --output /tmp/context ..
        rm -r ../club club ../sample_bots/greedy/club
        find /tmp/context -type f -printf '%P\\n'
        """
    ).splitlines()
    assert "referee/league/league.toml" in sent
    assert [name for name in sent if "club/" in name] == ["sample_bots/greedy/club/league.toml"]
