"""Separate hosts on one machine: namespaces on a bridge, which is in a namespace too. It needs root.

Each namespace is held by a process that reads a pipe from the test, so all of it goes however the test ends.
"""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.command import CHECKOUT
from tests.processes import descendants

HOME = Path("/home/organiser")

_SYSTEM = [Path(name) for name in ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc") if Path(name).exists()]
# An editable install finds these in the checkout. The rest of that stays out, as it may hold a league.
_PACKAGE = [CHECKOUT / name for name in ("referee", "proto", "sample_bots", "docs")]
_INSTALLED = [*_SYSTEM, *dict.fromkeys([sys.base_prefix, sys.prefix]), *_PACKAGE]

# The new root has the installed programs, which cannot be written to, and two folders of the host's own.
_BOOT = f"""
hostname "$0"
ip link set lo up
mount -t tmpfs -o mode=755 root root
mkdir -p root/proc root/sys root/dev/shm root/tmp root/old root{HOME}
mount --bind tmp root/tmp
mount --bind home root{HOME}
for folder; do mkdir -p "root$folder"; mount --bind -o ro "$folder" "root$folder"; done
mount --bind -o ro hosts root/etc/hosts
for name in null zero random urandom; do touch root/dev/$name; mount --bind /dev/$name root/dev/$name; done
mount -t proc proc root/proc
mount -t sysfs -o ro sys root/sys
cd root
pivot_root . old
umount --lazy --no-mtab /old
"""
_FILTER = """
table bridge cuts {
    set ports { type ifname; }
    chain forward { type filter hook forward priority 0; iifname @ports drop; oifname @ports drop; }
}
"""


class Network(ExitStack):
    def __init__(self, folder, names):
        super().__init__()
        self.names = names
        self._folder = folder
        self._addresses = {name: f"192.0.2.{number}" for number, name in enumerate(names, 1)}
        self._started = []
        self.callback(lambda: [process.wait() for process in self._started])  # they end with their hosts
        self._switch = self._namespaces("--net", "sh", "-ec", _held("ip link add switch up type bridge"))
        self._on_switch("nft", _FILTER)

    def add_host(self, name):
        for own in ("root", "tmp", "home"):
            (self._folder / name / own).mkdir(parents=True)
        known = {"localhost": "127.0.0.1"} | self._addresses
        (self._folder / name / "hosts").write_text("".join(f"{ip} {host}\n" for host, ip in known.items()))
        kinds = ("--net", "--mount", "--uts", "--ipc", "--pid", "--fork")
        holder = self._namespaces(
            *kinds, "sh", "-ec", _held(_BOOT), name, *_INSTALLED, cwd=self._folder / name
        )
        host = Host(self._folder / name, holder, self._addresses[name], self._started)
        self._on_switch(*f"ip link add {name} up master switch type veth peer eth0 netns {holder}".split())
        host.output("sh", "-ec", f"ip address add {host.address}/24 dev eth0; ip link set eth0 up")
        return host

    def cut(self, host):
        """Its packets vanish on the bridge. Its link stays up, and nobody is sent a reset."""
        self._on_switch("nft", f"add element bridge cuts ports {{ {host.name} }}")

    def mend(self, host):
        self._on_switch("nft", f"delete element bridge cuts ports {{ {host.name} }}")

    def _namespaces(self, *words, cwd=None):
        holder = subprocess.Popen(
            ["unshare", *map(str, words)], cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.enter_context(holder)
        assert holder.stdout.readline(), "making a host needs root, util-linux and iproute2"
        return holder.pid

    def _on_switch(self, *words):
        subprocess.run(["nsenter", f"--target={self._switch}", "--net", *words], check=True)


def _held(script):
    """The shell stays, to reap orphans as an init does."""
    return f"{script}\necho ready\ncat\nexit"


class Host:
    def __init__(self, folder, holder, address, started):
        self.name, self.address = folder.name, address
        self.folder = folder
        self.home = folder / "home"  # HOME, as the test sees it
        self.env = {"HOME": str(HOME), "PATH": f"{Path(sys.executable).parent}:{os.defpath}:/usr/sbin:/sbin"}
        self._holder = holder
        self._started = started

    def start(self, *words, log):
        with (self.folder / log).open("w") as file:
            process = subprocess.Popen(
                self._entering(words), env=self.env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        self._started.append(process)
        return process

    def kill(self, process):
        """What `start` returns is only the way in."""
        os.kill(descendants(process.pid)[0], signal.SIGKILL)
        process.wait()

    def said(self, log):
        return (self.folder / log).read_text()

    def run(self, *words):
        return subprocess.run(
            self._entering(words), env=self.env, capture_output=True, text=True, check=False
        )

    def output(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _entering(self, words):
        kinds = ("--net", "--mount", "--uts", "--ipc", f"--pid=/proc/{self._holder}/ns/pid_for_children")
        return ["nsenter", f"--target={self._holder}", *kinds, "env", f"--chdir={HOME}", *map(str, words)]
