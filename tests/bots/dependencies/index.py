"""A package index in a folder, with wheels that are made on the spot."""

import hashlib

from tests.bots.submitting import zip_of


class Index:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.url = folder.as_uri()

    def publish(self, name, version, files=None, requires=(), tag="py3-none-any"):
        about = f"{name}-{version}.dist-info"
        needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
        content = {
            f"{name}.py": f"version = '{version}'\n",
            f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
            f"{about}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{about}/RECORD": "",
        }
        wheel = zip_of(self.page(name) / f"{name}-{version}-{tag}.whl", content | (files or {}))
        self.list(name)
        return wheel

    def page(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def list(self, name):
        links = [
            f'<a href="{path.name}#sha256={hashlib.sha256(path.read_bytes()).hexdigest()}">{path.name}</a>'
            for path in self.page(name).glob(f"{name}-*")
        ]
        (self.page(name) / "index.html").write_text("\n".join(links))
