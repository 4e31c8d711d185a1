"""Boots Debian under QEMU, with no network and no help from this machine's processor or kernel."""

import json
import re
import shlex
import shutil
import socket
import subprocess
from dataclasses import dataclass

from tests.hosts.debian import INSIDE, Kernel, bootstrap, cached, make_disk, run
from tests.processes import wait_until

PATIENCE = 3600
"""The seconds that a guest may be silent."""

LINUX_6_1 = Kernel(("bookworm",))
LINUX_6_12 = Kernel(("trixie",))
ARM64 = Kernel(("bookworm",), "arm64")
NEWEST = Kernel(("experimental", "sid"))

_MACHINES = {
    "amd64": ("qemu-system-x86_64 -machine q35 -cpu Westmere", "ttyS0"),
    "arm64": ("qemu-system-aarch64 -machine virt -cpu cortex-a72", "ttyAMA0"),
}
_EVERY_SYSTEM = ("systemd-sysv", "dbus", "dbus-user-session", "libpam-systemd", "kmod", "procps", "python3")
_KERNEL_TROUBLE = re.compile(r"Kernel panic|Oops|BUG[: ]|WARNING: |detected stall|EXT4-fs error")
_PIECE = 10_000  # of a file, so that a command stays within Linux's limit


@dataclass(frozen=True)
class System:
    """Debian with systemd and the user `durak`. Its packages' services are off."""

    packages: tuple[str, ...] = ()
    suite: str = "bookworm"

    def disk(self, kernel):
        recipe = (self, kernel.architecture, _EVERY_SYSTEM, (INSIDE / "set-up").read_text())
        return cached("system", recipe, lambda folder: self._make(folder, kernel)) / "disk.img"

    def _make(self, folder, kernel):
        root, disk = folder / "root", folder / "disk.img"
        is_native = kernel.architecture == run("dpkg", "--print-architecture").strip()
        options = [f"--arch={kernel.architecture}", f"--include={','.join(_EVERY_SYSTEM + self.packages)}"]
        bootstrap(self.suite, root, *options, *([] if is_native else ["--foreign"]))
        shutil.copy(INSIDE / "set-up", root)
        if is_native:
            run("chroot", root, "/set-up")
        make_disk(disk, "24G", root)
        shutil.rmtree(root)
        if not is_native:
            drives = [f"file={disk},cache=unsafe", _scratch(kernel.folder() / "modules.img")]
            console = run(*_qemu(kernel, drives, "/set-up"), "-serial", "stdio", "-no-reboot", input="")
            assert "The system is set up." in console, console


def eventually(condition):
    """Each look takes time from the guest, so they are few."""
    return wait_until(condition, PATIENCE / 4, pause=3)


def _scratch(disk):
    """What the guest writes to it goes when QEMU ends."""
    return f"file={disk},snapshot=on"


def _qemu(kernel, drives, first_process, cores=1):
    machine, console = _MACHINES[kernel.architecture]
    files = kernel.folder()
    return [
        *machine.split(),
        *("-accel", "tcg", "-smp", str(cores), "-m", "4G", "-nodefaults", "-display", "none", "-nic", "none"),
        *("-kernel", files / "vmlinuz", "-initrd", files / "initrd"),
        # Emulation has no speculation to guard against. The console gets warnings and worse.
        *("-append", f"console={console} loglevel=5 mitigations=off panic=-1 next={first_process}"),
        *(word for drive in drives for word in ("-drive", f"{drive},format=raw,if=virtio")),
    ]


class Guest:
    """Only its /home and its `disks`, which are /dev/vde and on, outlast a power cut."""

    def __init__(self, folder, release_disk, kernel, system, disks=(), cores=1):
        self.console = folder / "console.log"
        shared = (system.disk(kernel), kernel.folder() / "modules.img", release_disk)
        own = (make_disk(folder / "home.img", "2G"), *disks)
        drives = [*map(_scratch, shared), *(f"file={disk}" for disk in own)]
        self._command = _qemu(kernel, drives, "/sbin/init", cores)
        self._qemu = None

    def boot(self):
        ours, theirs = zip(socket.socketpair(), socket.socketpair(), strict=True)
        agent, monitor = (end.fileno() for end in theirs)
        wiring = [
            *("-chardev", f"file,id=console,path={self.console},append=on", "-serial", "chardev:console"),
            *("-chardev", f"socket,id=agent,fd={agent}", "-device", "virtio-serial-pci"),
            *("-device", "virtserialport,chardev=agent"),
            *("-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor,mode=control"),
        ]
        dies_with_us = ["setpriv", "--pdeathsig", "KILL"]
        self._qemu = subprocess.Popen([*dies_with_us, *self._command, *wiring], pass_fds=(agent, monitor))
        for end in ours:
            end.settimeout(PATIENCE)
        self._agent, self._monitor = (end.makefile("rw") for end in ours)
        for end in (*ours, *theirs):
            end.close()  # our ends stay open for as long as their files do
        self._ask_qemu("qmp_capabilities")
        self._wait_for_agent()

    def reboot(self):
        """As its owner would: services are stopped, and disks are unmounted."""
        self.start("systemctl reboot; sleep infinity")
        self._wait_for_agent()

    def cut_power(self):
        """The guest gets no warning, and loses all that it has not handed to its disks."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()
            self._qemu = None

    def run(self, script, user="durak"):
        """What the script prints. It must succeed."""
        status, output = self.attempt(script, user)
        assert status == 0, f"{script}\n{output}"
        return output

    def wait_for(self, script):
        """Until it succeeds."""
        eventually(lambda: self.attempt(script)[0] == 0)

    def write(self, path, text, user="durak"):
        for start in range(0, len(text), _PIECE):
            self.run(
                f"printf %s {shlex.quote(text[start : start + _PIECE])} {'>>' if start else '>'} {path}", user
            )

    def attempt(self, script, user="durak"):
        """The script's status, and what it prints."""
        self.start(script, user)
        lines = []
        while isinstance(message := self.next_message(), str):
            lines.append(message)
        assert message is not None, f"The guest has stopped.\n{self.console.read_text()[-4000:]}"
        return message, "".join(lines)

    def start(self, script, user="root"):
        """A script for bash, which stops at the first failure. It begins in the user's home."""
        home = "/root" if user == "root" else f"/home/{user}"
        path = "/opt/venv/bin:/usr/sbin:/usr/bin"
        command = [
            *("setpriv", "--reuid", user, "--regid", user, "--init-groups"),
            *("env", "-i", f"--chdir={home}", f"HOME={home}", f"USER={user}", f"PATH={path}", "LANG=C.UTF-8"),
            *("bash", "-euo", "pipefail", "-c", script),
        ]
        print(json.dumps(f"exec {shlex.join(command)}"), file=self._agent, flush=True)

    def next_message(self):
        """A line that the script printed, or its status. None once the guest is off."""
        try:
            line = self._agent.readline()
        except ConnectionResetError:
            return None
        return json.loads(line) if line.endswith("\n") else None

    def disk_writes(self):
        """How many writes /home has had since the boot."""
        return self._ask_qemu("query-blockstats")[3]["stats"]["wr_operations"]

    def kernel_troubles(self):
        """The console's lines about a fault of the kernel's."""
        lines = self.console.read_text(errors="replace").splitlines()
        return [line for line in lines if _KERNEL_TROUBLE.search(line)]

    def _wait_for_agent(self):
        while (message := self.next_message()) != 0:
            assert message is not None, f"The guest did not boot.\n{self.console.read_text()[-4000:]}"

    def _ask_qemu(self, command):
        print(json.dumps({"execute": command}), file=self._monitor, flush=True)
        answers = map(json.loads, self._monitor)
        return next(answer["return"] for answer in answers if "return" in answer)
