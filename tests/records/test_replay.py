import os
from pathlib import Path

from tests.records.staging import league_of, play


def test_a_replay_gets_its_name_only_when_its_folder_and_its_logs_are_on_the_disk(tmp_path, monkeypatch):
    league, fsync, replace = league_of(tmp_path, ("ann", "bob")), os.fsync, Path.replace
    synced, checked = {}, []

    def note_sync(descriptor):
        fsync(descriptor)
        status = os.fstat(descriptor)
        synced[status.st_ino] = os.listdir(descriptor) if os.path.isdir(descriptor) else status.st_size

    def check_and_replace(draft, path):
        if path.suffix == ".jsonl":
            assert path.parent.name in synced[path.parents[1].stat().st_ino]
            for file in (draft, *path.parent.glob("*.log")):
                assert synced[file.stat().st_ino] == file.stat().st_size
                checked.append(file.suffix)
        return replace(draft, path)

    monkeypatch.setattr(os, "fsync", note_sync)
    monkeypatch.setattr(Path, "replace", check_and_replace)
    play(league, "series.points=1")
    assert checked[:3] == [".draft", ".log", ".log"]
