"""Builds deploy/Dockerfile with buildah, which needs no engine and no registry. It needs root."""

import fcntl
import json
import re
import shlex
import shutil
import ssl
from contextlib import contextmanager

from referee.league.locks import locked
from tests.command import CHECKOUT
from tests.hosts.debian import CACHE, bootstrap, cached, run

DOCKERFILE = CHECKOUT / "deploy/Dockerfile"
SUITE = "trixie"
BASE = "docker.io/library/debian:13"
IMAGE = "docker.io/library/durak-league"
"""As Compose names what it builds."""

_STORAGE = CACHE / "containers"
_BUILDAH = ("buildah", f"--root={_STORAGE}/images", f"--runroot={_STORAGE}/run", "--storage-driver=overlay")


def buildah(*arguments):
    """What it mounts is in a namespace that ends with it."""
    return run("unshare", "--mount", *_BUILDAH, *arguments).strip()


@contextmanager
def _container_of(image):
    name = buildah("from", "--pull-never", image)
    try:
        yield name
    finally:
        buildah("rm", name)


def _make_base(folder):
    """The registry's image is such a root too. This one also trusts whom this machine trusts."""
    bootstrap(SUITE, root := folder / "root")
    (trusted := root / "usr/local/share/ca-certificates").mkdir(parents=True)
    shutil.copy(ssl.get_default_verify_paths().cafile, trusted / "builder.crt")
    shutil.rmtree(root / "var/cache/apt/archives")
    with _container_of("scratch") as name:
        buildah("add", name, root, "/")
        buildah("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", name)
        buildah("commit", name, f"docker-archive:{folder}/base.tar:{BASE}")
    shutil.rmtree(root)


def build_image():
    """Its id. Only the steps that a change affects are done again."""
    base = cached("base", (SUITE, BASE), _make_base)
    options = ("--isolation", "chroot", "--layers", "--pull-never", "--format", "docker")
    with locked(CACHE / "image.lock", fcntl.LOCK_EX):  # or one worker would prune what another is building
        buildah("pull", f"docker-archive:{base}/base.tar")
        image = buildah("build", *options, "--file", DOCKERFILE, "--tag", IMAGE, CHECKOUT).split()[-1]
        buildah("rmi", "--prune")  # the layers of earlier builds
    return image


def run_in_image(script):
    """What it prints, at this machine's own speed: as the image's user, but in a chroot and not in Docker."""
    with _container_of(IMAGE) as name:
        return buildah("run", "--isolation", "chroot", "--cap-drop", "ALL", name, "sh", "-ec", script)


def make_image_disk(disk):
    """An ext4 disk with the image's files."""
    with _container_of(IMAGE) as name:
        mount = shlex.join(map(str, (*_BUILDAH, "mount", name)))
        run("unshare", "--mount", "sh", "-ec", f'mke2fs -q -t ext4 -d "$({mount})" "$0" 4G', disk)
    return disk


def script_to_load_image(device):
    """Gives Docker an empty image with the real one's settings, and mounts its disk as the only layer.

    Under emulation, `docker load` had not finished with its 2.6 GB after ten minutes.
    """
    settings = json.loads(buildah("inspect", "--type", "image", IMAGE))["Docker"]["config"]
    changes = [
        *(f"ENV {variable}" for variable in settings["Env"]),
        *(f"{key.upper()} {json.dumps(settings[key])}" for key in ("Entrypoint", "Cmd")),
        f"USER {settings['User']}",
        f"WORKDIR {settings['WorkingDir']}",
    ]
    flags = shlex.join(f"--change={change}" for change in changes)
    return f"""
        tar --create --files-from /dev/null | docker import {flags} - {IMAGE}
        mount -o ro {device} "$(docker image inspect --format '{{{{.GraphDriver.Data.UpperDir}}}}' {IMAGE})"
    """


def debian_packages():
    (listed,) = re.findall(r"--no-install-recommends(.*?)&&", DOCKERFILE.read_text(), re.DOTALL)
    return listed.replace("\\", "").split()
