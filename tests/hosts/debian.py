"""Makes the parts of a guest from Debian's packages, and keeps them in build/hosts. It needs root."""

import fcntl
import hashlib
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from referee import __version__
from tests.command import CHECKOUT

CACHE = CHECKOUT / "build/hosts"
INSIDE = Path(__file__).with_name("inside")
_BOOT_MODULES = ("virtio_pci", "virtio_blk", "virtio_console", "ext4", "crc32c_generic")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def cached(name, recipe, make):
    """The folder that `make(folder)` fills. It is made again when `recipe` changes."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as drafts:
                (draft := Path(drafts, name)).mkdir()
                make(draft)
                draft.rename(folder)
    return folder


def make_disk(image, size, folder=None):
    """An ext4 disk, with a copy of `folder` on it. The file is sparse."""
    run("mke2fs", "-q", "-t", "ext4", *(["-d", folder] if folder else []), image, size)
    return image


def mirror():
    """The one that this machine uses."""
    return run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[0]


@dataclass(frozen=True)
class Kernel:
    """The usual kernel of the first suite that has one."""

    suites: tuple[str, ...]
    architecture: str = "amd64"

    def folder(self):
        """It holds `vmlinuz`, `initrd` and `modules.img`."""
        return cached("kernel", (self, (INSIDE / "init").read_text()), self._make)

    def _make(self, folder):
        files = folder / "files"
        with own_apt(self.suites, self.architecture) as options:
            meta = f"linux-image-{self.architecture}"
            needed = run("apt-cache", *options, "depends", "--recurse", "--important", meta)
            names = re.findall(r"^linux-(?:image|binary|modules)-\d(?!\S*unsigned)\S+", needed, re.MULTILINE)
            _unpack(options, names, files)
        with own_apt(("bookworm",), self.architecture) as options:
            _unpack(options, ["busybox-static"], ramdisk := folder / "ramdisk")

        (modules,) = files.glob("**/lib/modules/*")
        shutil.copy(next(files.rglob("vmlinuz*")), folder / "vmlinuz")
        run("depmod", "--basedir", modules.parents[2], modules.name)
        make_disk(folder / "modules.img", "2G", modules.parent)
        _make_initrd(folder / "initrd", ramdisk, modules)
        shutil.rmtree(files)
        shutil.rmtree(ramdisk)


@contextmanager
def own_apt(suites, architecture):
    """Options that give apt sources and lists of its own."""
    with tempfile.TemporaryDirectory() as state:
        keys = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
        Path(state, "sources.list").write_text("".join(f"deb {keys} {mirror()} {s} main\n" for s in suites))
        Path(state, "lists/partial").mkdir(parents=True)
        settings = {
            "Dir::State": state,
            "Dir::State::status": os.devnull,
            "Dir::Cache": state,
            "Dir::Etc::SourceList": f"{state}/sources.list",
            "Dir::Etc::SourceParts": os.devnull,
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Default-Release": suites[0],
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        run("apt-get", *options, "update")
        yield options


def _unpack(apt_options, names, folder):
    with tempfile.TemporaryDirectory() as downloads:
        run("apt-get", *apt_options, "download", *names, cwd=downloads)
        for package in Path(downloads).iterdir():
            run("dpkg-deb", "--extract", package, folder)


def _make_initrd(initrd, ramdisk, modules):
    """Debian's own takes minutes to make under emulation, and long to boot. This only mounts the disks."""
    where = ["--dirname", modules.parents[2], "--set-version", modules.name]
    probe = ["modprobe", "--quiet", "--all", "--show-depends", *where, *_BOOT_MODULES]
    listing = subprocess.run(probe, capture_output=True, text=True, check=False).stdout  # not all have each
    (ramdisk / "modules").mkdir()
    for order, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", listing, re.MULTILINE))):
        with (lzma.open if path.endswith(".xz") else open)(path, "rb") as module:
            (ramdisk / f"modules/{order:02}.ko").write_bytes(module.read())
    shutil.copy(INSIDE / "init", ramdisk)
    run("sh", "-c", 'find . | cpio --quiet --create --format newc > "$0"', initrd, cwd=ramdisk)


def bootstrap(suite, root, *options):
    """What debootstrap mounts is in a namespace that ends with it."""
    run("unshare", "--mount", "debootstrap", "--variant=minbase", *options, suite, root, mirror())


def make_release_disk(image, architecture):
    """A guest's /opt: the checkout as it is now, and a venv in which it is installed for Debian 12."""
    extras = ("pytest", "pytest-timeout")

    def install(folder):
        processor = {"amd64": "x86_64", "arm64": "aarch64"}[architecture]
        run(
            *(Path(sys.executable).with_name("uv"), "pip", "install", "--target", folder),
            *("--python-version", "3.11", "--python-platform", f"{processor}-manylinux_2_36"),
            *(
                "--requirements",
                CHECKOUT / "pyproject.toml",
                "--extra",
                "serve",
                "--extra",
                "cluster",
                *extras,
            ),
            *("--link-mode", "copy", "--compile-bytecode"),
        )

    packages = cached("packages", (architecture, extras, (CHECKOUT / "pyproject.toml").read_text()), install)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        (checkout := Path(name, "checkout")).mkdir()
        files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
        run("cpio", "--null", "--pass-through", "--make-directories", checkout, input=files, cwd=CHECKOUT)
        run(sys.executable, "-m", "compileall", "-q", "-s", name, "-p", "/opt", checkout / "referee")
        _make_venv(Path(name, "venv"), packages)
        return make_disk(image, "2G", name)


def _make_venv(venv, packages):
    """By hand, since the guest's Python may not run on this processor."""
    site = venv / "lib/python3.11/site-packages"
    shutil.copytree(packages, site, copy_function=os.link)
    (site / "checkout.pth").write_text("/opt/checkout\n")
    (about := site / f"durak_referee-{__version__}.dist-info").mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: durak-referee\nVersion: {__version__}\n")
    (venv / "pyvenv.cfg").write_text("home = /usr/bin\ninclude-system-site-packages = false\n")
    (venv / "bin").mkdir()
    (venv / "bin/python").symlink_to("/usr/bin/python3")
    (site / "bin/uv").rename(venv / "bin/uv")
    for name, module in (("referee", "referee.cli.main"), ("dask", "dask.__main__")):
        script = f"#!/opt/venv/bin/python\nfrom {module} import main\nif __name__ == '__main__': main()\n"
        (venv / "bin" / name).write_text(script)
        (venv / "bin" / name).chmod(0o755)
