import hashlib
import os
import shutil
import zipfile

import pytest
from wasmtime import wat2wasm

from referee.api import HostError
from referee.base.limits import MIB
from referee.bots.dependencies import wheels
from referee.bots.policy import BuildLimits, DependencyPolicy, LockedWheel
from referee.bots.store import Store
from tests.bots.dependencies.index import Index
from tests.bots.submitting import MANIFEST, folder_of, printed, refusal, tar_of

pytestmark = pytest.mark.usefixtures("index")


def needing(folder, requirements, source="import cards; print(cards.version)"):
    return folder_of(folder, {"bot.toml": MANIFEST, "bot.py": source, "requirements.txt": requirements})


def package_folders(store):
    return list(store.root.glob("cache/packages-*"))


def test_a_bot_imports_its_dependencies_and_theirs_beside_the_sdk(store, sandbox, index, tmp_path):
    wheel = index.publish("search", "2.0", {"search-2.0.data/purelib/deep.py": ""}, requires=["cards"])
    source = "import cards, deep, os, referee.sdk; print(cards.version, os.path.exists(cards.__cached__))"
    bot = store.add(needing(tmp_path / "mine", "search", source))
    assert printed(sandbox, store, bot) == "1.0 True"
    assert bot.lock[1] == LockedWheel(wheel.name, hashlib.sha256(wheel.read_bytes()).hexdigest())


def test_the_lock_is_part_of_the_digest_and_outlives_the_index(store, sandbox, index, tmp_path):
    old = store.add(needing(tmp_path / "mine", "cards"))
    assert store.add(tmp_path / "mine").digest == old.digest
    index.publish("cards", "2.0")
    new = store.add(tmp_path / "mine")
    shutil.rmtree(index.folder)
    shutil.rmtree(store.root / "cache")
    assert [printed(sandbox, store, bot) for bot in (old, new)] == ["1.0", "2.0"]


def test_a_worker_gets_the_wheels_with_the_bot(store, sandbox, index, tmp_path):
    bot = store.add(needing(tmp_path / "mine", "cards"))
    worker = Store(tmp_path / "worker")
    worker.unpack(bot.digest, store.pack(bot.digest))
    shutil.rmtree(index.folder)
    assert printed(sandbox, worker, bot) == "1.0"


def test_a_stored_wheel_that_was_changed_is_not_unpacked(store, tmp_path):
    bot = store.add(needing(tmp_path / "mine", "cards"))
    (store.root / bot.digest / "wheels" / bot.lock[0].file).write_bytes(b"other")
    shutil.rmtree(store.root / "cache")
    with pytest.raises(HostError, match="missing or changed"):
        store.program(bot.digest)


def test_bots_with_one_lock_share_their_packages_until_the_last_is_discarded(store, tmp_path):
    first, second = (store.add(needing(tmp_path / name, "cards", f"# {name}")) for name in "ab")
    one, other = store.root.glob("*/wheels/*.whl")
    assert one.samefile(other)
    store.discard(first.digest)
    assert len(package_folders(store)) == 1
    store.discard(second.digest)
    assert package_folders(store) == []


def test_packages_that_nobody_has_used_for_long_are_dropped(store, index, tmp_path):
    index.publish("search", "1.0")
    _, used = (store.add(needing(tmp_path / name, name)) for name in ("search", "cards"))
    for folder in package_folders(store):
        os.utime(folder, (0, 0))
    store.program(used.digest)
    store.add(needing(tmp_path / "plain", ""))
    assert [(folder / "cards.py").exists() for folder in package_folders(store)] == [True]


def test_discarding_webassembly_drops_only_code_that_is_made_again(store, tmp_path):
    module = wat2wasm('(module (memory (export "memory") 1) (func (export "_start")))')
    first, second = (
        store.add(
            folder_of(tmp_path / name, {"bot.toml": 'run = "bot.wasm"', "bot.wasm": bytes(module), name: ""})
        )
        for name in "ab"
    )
    store.discard(first.digest)
    assert list(store.root.glob("cache/wasm-*")) == []
    store.program(second.digest)
    assert len(list(store.root.glob("cache/wasm-*/compiled"))) == 1


def test_an_old_folder_that_the_cache_did_not_make_stays(store, tmp_path):
    for name in ("python-notes", f"python-{'0' * 16}"):
        os.utime(folder_of(store.root / "cache" / name, {"file": ""}), (0, 0))
    store.add(needing(tmp_path / "plain", ""))
    assert [path.parent.name for path in store.root.glob("cache/*/file")] == ["python-notes"]


def test_a_wheels_start_up_code_runs_only_in_the_sandbox(store, sandbox, index, tmp_path):
    mark = tmp_path / "ran"
    code = f"import os; print('started'); os.system('touch {mark} 2>/dev/null')\n"
    index.publish("eager", "1.0", {"eager.pth": code, "sitecustomize.py": code, "compileall.py": code})
    bot = store.add(needing(tmp_path / "mine", "eager", "pass"))
    assert "started" in printed(sandbox, store, bot)
    assert not mark.exists()


@pytest.mark.parametrize(("memory", "is_compiled"), [(48 * MIB, False), (1024 * MIB, True)])
def test_source_that_blows_up_the_compiler_is_stopped_at_the_limit(
    store, sandbox, index, tmp_path, monkeypatch, memory, is_compiled
):
    monkeypatch.setattr(wheels, "_COMPILING", BuildLimits(memory=memory))
    index.publish("deep", "1.0", {"table.py": "a,b\n" * 100_000})
    bot = store.add(needing(tmp_path / "mine", "deep", "import deep; print(deep.version)"))
    assert printed(sandbox, store, bot) == "1.0"
    compiled = {path.name.partition(".")[0] for path in store.root.glob("cache/packages-*/__pycache__/*")}
    assert compiled == ({"deep", "table"} if is_compiled else {"deep"})


def test_metadata_that_blows_up_the_resolver_is_stopped_at_the_limit(store, index, tmp_path, monkeypatch):
    about = "Metadata-Version: 2.1\nName: wordy\nVersion: 1.0\n\n" + "word " * (24 * MIB)
    index.publish("wordy", "1.0", {"wordy-1.0.dist-info/METADATA": about})
    monkeypatch.setattr(wheels, "_MEMORY", 128 * MIB)
    monkeypatch.setenv("TOKIO_WORKER_THREADS", "1")
    assert "takes more than 128 MiB" in refusal(store, needing(tmp_path / "mine", "wordy"))
    assert store.add(needing(tmp_path / "mine", "cards")).lock


def test_a_tar_in_front_of_a_wheel_does_not_get_past_the_limit_on_size(store, index, tmp_path):
    wheel = index.publish("twofold", "1.0")
    with zipfile.ZipFile(wheel) as honest:
        members = {name: honest.read(name) for name in honest.namelist()}
    with zipfile.ZipFile(tar_of(wheel, {"table.bin": bytes(2 * MIB)}), "a") as both:
        for name, content in members.items():
            both.writestr(name, content)
    index.list("twofold")
    assert "is damaged" in refusal(
        store, needing(tmp_path / "mine", "twofold"), DependencyPolicy(max_size=MIB)
    )


def test_a_wheels_list_of_files_has_a_limit(store, tmp_path, monkeypatch):
    monkeypatch.setattr("referee.base.archives.MAX_ZIP_DIRECTORY", 100)
    assert "is damaged" in refusal(store, needing(tmp_path / "mine", "cards"))


@pytest.mark.parametrize("requirement", ["source", "front"])
def test_a_source_package_is_never_built_not_even_for_a_wheel_that_names_it(
    store, index, tmp_path, requirement
):
    mark = tmp_path / "ran"
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"source-1.0/pyproject.toml": project, "source-1.0/backend.py": f"open({str(mark)!r}, 'w')"}
    package = tar_of(index.page("source") / "source-1.0.tar.gz", files)
    index.list("source")
    index.publish("front", "1.0", requires=[f"source @ {package.as_uri()}"])
    assert "cannot be installed from wheels" in refusal(store, needing(tmp_path / "mine", requirement))
    assert not mark.exists()


@pytest.mark.parametrize("requirement", ["absent", "cards>=9", "foreign"])
def test_what_the_index_lacks_for_this_host_is_named(store, index, tmp_path, requirement):
    index.publish("foreign", "1.0", tag="py3-none-win_amd64")
    assert requirement in refusal(store, needing(tmp_path / "mine", requirement))


def test_a_wheel_cannot_write_outside_its_folder(store, index, tmp_path):
    index.publish("climber", "1.0", {"../../../../decoy": "x"})
    assert "outside" in refusal(store, needing(tmp_path / "mine", "climber"))
    assert not (tmp_path / "decoy").exists()


def test_a_wheel_without_the_hash_that_the_index_gives_is_not_taken(store, index, tmp_path):
    page = index.page("cards") / "index.html"
    honest = page.read_text()
    index.publish("cards", "1.0", {"extra.py": ""})
    page.write_text(honest)
    with pytest.raises(HostError, match="hash"):
        store.add(needing(tmp_path / "mine", "cards"))


def test_the_organiser_may_allow_a_further_index(store, sandbox, tmp_path):
    further = Index(tmp_path / "further")
    further.publish("tensors", "2.0+cpu")
    listed = f"--extra-index-url {further.url}/\ntensors\ncards"
    bot = needing(tmp_path / "mine", listed, "import cards, tensors; print(tensors.version)")
    assert "ask the organiser" in refusal(store, bot)
    assert printed(sandbox, store, store.add(bot, DependencyPolicy(indexes=(further.url,)))) == "2.0+cpu"


@pytest.mark.parametrize(
    ("max_size", "cause"),
    [(0, "installs no dependencies"), (100, "more than 100 B"), (MIB, "more than 1 MiB")],
)
def test_the_organiser_limits_the_size_of_dependencies(store, index, tmp_path, max_size, cause):
    index.publish("heavy", "1.0", {"table.bin": bytes(2 * MIB)})
    bot = needing(tmp_path / "mine", "heavy")
    assert cause in refusal(store, bot, DependencyPolicy(max_size=max_size))
    assert store.add(bot, DependencyPolicy(max_size=3 * MIB)).lock
