"""Registries in a folder, with packages that are made on the spot."""

import base64
import hashlib
import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.bots.dependencies.index import serving
from tests.bots.submitting import file_of, folder_of, tar_of, zip_of


@contextmanager
def registry(folder, **options):
    """Its `asked` are the paths of all requests."""
    folder.mkdir(parents=True)
    with serving(SimpleNamespace(folder=folder), **options) as server:
        server.folder, server.asked = folder, []
        server.on_request = lambda request: server.asked.append(request.path)
        yield server


def publish_npm(server, name, files=None, **about):
    about = {"name": name, "version": "1.0.0", **about}
    content = {"package.json": json.dumps(about), "index.js": "", **(files or {})}
    place = f"files/-/{name}-1.0.0.tgz"
    packed = tar_of(
        file_of(server.folder / place, ""), {f"package/{key}": text for key, text in content.items()}
    )
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(packed.read_bytes()).digest()).decode()}"
    about["dist"] = {"tarball": f"{server.bare}/{place}", "integrity": integrity}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about}}
    file_of(server.folder / name, json.dumps(listing))


def publish_crate(server, name, files):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    content = {f"{name}-1.0.0/{key}": text for key, text in {"Cargo.toml": manifest, **files}.items()}
    packed = tar_of(file_of(server.folder / f"crates/{name}/1.0.0/download", ""), content)
    checksum = hashlib.sha256(packed.read_bytes()).hexdigest()
    line = {"name": name, "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}, "yanked": False}
    pages = {"config.json": {"dl": f"{server.bare}/crates"}, f"{name[:2]}/{name[2:4]}/{name}": line}
    folder_of(server.folder, {path: json.dumps(page) for path, page in pages.items()})


def publish_module(server, name, code, requirements=""):
    path = f"club.example/{name}"
    files = {"go.mod": f"module {path}\n{requirements}", "a.go": f"package {name}\n{code}"}
    about = {"v1.0.0.mod": files["go.mod"], "v1.0.0.info": '{"Version": "v1.0.0"}'}
    home = folder_of(server.folder / path / "@v", about)
    zip_of(home / "v1.0.0.zip", {f"{path}@v1.0.0/{key}": text for key, text in files.items()})


def publish_json_net(server):
    """The real library, as the .NET SDK carries it."""
    library = next(Path(shutil.which("dotnet")).resolve().parent.glob("sdk/*/Newtonsoft.Json.dll"))
    about = (
        "<id>Newtonsoft.Json</id><version>13.0.3</version><authors>-</authors><description>-</description>"
    )
    home = server.folder / "flat/newtonsoft.json"
    content = {"Newtonsoft.Json.nuspec": f"<package><metadata>{about}</metadata></package>"}
    content["lib/net6.0/Newtonsoft.Json.dll"] = library.read_bytes()
    zip_of(file_of(home / "13.0.3/newtonsoft.json.13.0.3.nupkg", ""), content)
    file_of(home / "index.json", '{"versions": ["13.0.3"]}')
    resource = {"@id": f"{server.bare}/flat/", "@type": "PackageBaseAddress/3.0.0"}
    file_of(server.folder / "index.json", json.dumps({"version": "3.0.0", "resources": [resource]}))
