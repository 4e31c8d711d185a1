import re
import shutil
import zipfile
from pathlib import Path

import pytest

from referee.api import read_replay, verify
from tests.command import refusal_of
from tests.organiser import export_night
from tests.records.forging import findings, only_finding
from tests.records.staging import Scripted, league_of, play, rule

SERIES = "round-robin-3-1"  # ann against bob


def contents(export):
    with zipfile.ZipFile(export.path) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def unpack(export, folder):
    shutil.unpack_archive(export.path, folder)
    return folder / export.path.stem


def test_a_night_verifies_packed_and_unpacked_with_its_rulings(league, night, tmp_path):
    rule(league, "void", series=SERIES, game=1)
    export = export_night(night, tmp_path, "--bot", "ann")
    assert export.path == tmp_path / f"{night.name}-for-ann.zip"
    unpacked = unpack(export, tmp_path / "unpacked")
    for path in (export.path, shutil.copy(export.path, tmp_path / "download"), unpacked, unpacked.parent):
        report = verify([path], key=export.signer, receipts=league.receipts.folder.iterdir())
        assert (report.problems, report.nights) == ([], verify([night]).nights)
        assert report.replays == export.replays == len(list(night.glob("*/*.jsonl")))


def test_it_holds_no_key_no_coming_secret_no_stray_file_and_only_the_entrants_own_logs(
    league, night, tmp_path
):
    (night / "notes.txt").write_text("stray")
    (night / SERIES / "game-9.partial").write_text("stray")
    export = export_night(night, tmp_path, "--bot", "bob")
    files = contents(export)
    logs = [data for name, data in files.items() if name.endswith(".log")]
    assert len(logs) == export.logs == sum(b"bob" in log.read_bytes() for log in night.glob("*/*.log")) > 0
    assert set(logs) == {b"bob is thinking\n"}
    everything = b"".join(files.values())
    coming = league.vault.next_secret().hex().encode()
    for private in (
        coming,
        league.vault.key().private_bytes_raw().hex().encode(),
        b"PRIVATE",
        b"print(",
        b"stray",
    ):
        assert private not in everything
    assert not any(name.endswith(".log") for name in contents(export_night(night, tmp_path)))


def test_a_download_that_is_called_a_zip_and_is_none_is_named_so(tmp_path):
    (tmp_path / "NIGHT.ZIP").write_text("<html>Please log in</html>")
    assert "it is not a sound zip file" in only_finding(tmp_path / "NIGHT.ZIP")


def test_one_series_verifies_as_partial(night, tmp_path):
    export = export_night(night, tmp_path, "--series", SERIES, "--bot", "ann")
    assert {name.partition("/")[0] for name in contents(export)} == {"README.txt", "records", SERIES}
    assert b"ONLY A PART" in contents(export)["README.txt"]
    unpacked = unpack(export, tmp_path / "unpacked")
    for path in (export.path, unpacked, unpacked / SERIES):
        report = verify([path])
        assert (report.problems, report.nights[0].whole, report.nights[0].only_series) == ([], False, SERIES)
    (unpacked / SERIES / "game-2.jsonl").unlink()
    assert findings(unpacked) == [("missing", "game-2.jsonl")]


def test_a_night_cannot_hide_a_game_by_dressing_as_one_series(league, night):
    shutil.rmtree(night / SERIES)
    (night / "records").mkdir()
    shutil.copy(night / "night.json", night / "records")
    assert {kind for kind, _ in findings(night)} == {"missing"}
    (night / "night.json").unlink()
    assert {kind for kind, _ in findings(night)} == {"missing"}
    shutil.rmtree(night / "round-robin-1-1")
    assert not verify([night]).nights[0].whole
    assert {kind for kind, _ in findings(league.folder)} == {"missing"}


def test_a_night_with_one_series_left_is_not_taken_for_an_export_of_it(night):
    for series in ("round-robin-1-1", "round-robin-2-1"):
        shutil.rmtree(night / series)
    assert {kind for kind, _ in findings(night)} == {"missing"}


def test_findings_name_the_place_within_the_zip(league, night, tmp_path):
    (night / SERIES / "game-1.jsonl").write_bytes(b"")
    packed = Path(shutil.make_archive(tmp_path / "night", "zip", night.parent))
    assert verify([packed]).problems[0].path == packed / night.name / SERIES / "game-1.jsonl"


def test_a_log_that_would_fail_to_verify_is_not_packed(night, tmp_path):
    for log in night.glob(f"{SERIES}/game-1.*.log"):
        log.write_text("edited")
    assert re.search(
        r"game-1\.seat-.\.log: edited", refusal_of("export", night, "--out", tmp_path, "--bot", "ann")
    )


@pytest.mark.usefixtures("dishonest_referee")
def test_two_exports_are_checked_as_a_chain(league, night, tmp_path):
    league.vault.replace_next()
    exports = [export_night(one, tmp_path).path for one in (night, play(league, "series.points=1"))]
    [(path, finding)] = verify(exports).problems
    assert (path.parents[1], finding.kind) == (exports[1], "broken-chain")


def test_logs_that_would_pack_to_nothing_do_not_make_an_export_look_like_a_bomb(league, tmp_path):
    night = play(league, "series.points=1", players={"ann": Scripted(output=bytes(100_000))})
    assert export_night(night, tmp_path, "--bot", "ann").path.stat().st_size > 200_000


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--series", "round-robin-3-2"], 'no series "round-robin-3-2". Did you mean'),
        (["--bot", "anne"], '"anne" did not play in this night. Did you mean "ann"?'),
        (["--series", SERIES, "--bot", "cat"], f'"cat" did not play in {SERIES}.'),
    ],
)
def test_a_wrong_choice_is_named(night, tmp_path, flags, message):
    assert message in refusal_of("export", night, "--out", tmp_path, *flags)


def test_it_writes_over_an_earlier_export_and_over_nothing_else(night, tmp_path):
    out = tmp_path / "ann.zip"
    out.touch()
    export_night(night, out)
    assert b"ONLY A PART" in contents(export_night(night, out, "--series", SERIES))["README.txt"]
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("bot.py", "print('the only copy')")
    for precious in (out.read_bytes(), b"no zip at all"):
        out.write_bytes(precious)
        assert re.search(
            r"ann\.zip is there already, and is not an export", refusal_of("export", night, "--out", out)
        )
        assert out.read_bytes() == precious


def test_it_replaces_the_export_of_any_night_that_the_league_still_has_whole(league, night, tmp_path):
    out = tmp_path / "night.zip"
    export_night(night, out, "--series", SERIES, "--bot", "ann")
    second = play(league, "series.points=1")
    assert export_night(second, out).night == second.name
    assert export_night(night, out).night == night.name


@pytest.mark.parametrize("lost", ["ruling-1.json", f"{SERIES}/game-1.jsonl", f"{SERIES}/game-1.seat-0.log"])
def test_an_export_that_holds_the_only_copy_of_a_file_is_not_replaced(league, night, tmp_path, lost):
    second = play(league, "series.points=1")
    rule(league, "disqualify", night.name, bot="cat")
    out = export_night(
        night, tmp_path, "--bot", read_replay(night / SERIES / "game-1.jsonl").header.names[0]
    ).path
    precious = out.read_bytes()
    (night / lost).rename(tmp_path / "away")
    assert "is not an export that this league can make again" in refusal_of("export", second, "--out", out)
    assert out.read_bytes() == precious
    (tmp_path / "away").rename(night / lost)
    assert export_night(second, out).night == second.name


def test_another_leagues_export_of_the_same_name_is_not_replaced(night, tmp_path):
    (tmp_path / "other").mkdir()
    other = play(league_of(tmp_path / "other"))
    out = export_night(other, tmp_path / "night.zip").path
    assert "is not an export that this league can make again" in refusal_of("export", night, "--out", out)
    assert verify([out]).nights == verify([other]).nights


def test_an_export_with_logs_is_its_owners_alone(night, tmp_path):
    (tmp_path / "usual").touch()
    modes = [export_night(night, tmp_path, *flags).path.stat().st_mode for flags in ([], ["--bot", "ann"])]
    assert modes == [(tmp_path / "usual").stat().st_mode, 0o100600]


def test_nothing_is_written_unless_all_of_it_can_be(league, night, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    for wrong, message in ((out / "a.tar", "end the name"), (out / "no/a.zip", "There is no folder")):
        assert message in refusal_of("export", night, "--out", wrong)
    (night / SERIES / "game-2.jsonl").unlink()
    assert re.search(r"game-2\.jsonl: missing", refusal_of("export", night, "--out", out))
    with pytest.raises(KeyboardInterrupt):
        play(league, players={"ann": Scripted({50: KeyboardInterrupt()})})
    assert "not a night that has ended" in refusal_of("export", "--out", out, "--league", league.folder)
    assert list(out.iterdir()) == []


@pytest.mark.parametrize(
    ("members", "method", "message"),
    [
        (["../decoy.jsonl"], zipfile.ZIP_STORED, "unreadable: it holds a path that no export has"),
        (["a/" * 7 + "game.jsonl"], zipfile.ZIP_STORED, "unreadable: it holds a path that no export has"),
        (["n/game.jsonl", "n/./GAME.jsonl"], zipfile.ZIP_STORED, "edited: it holds two files of one name"),
        (["a", "a/b"], zipfile.ZIP_STORED, "unreadable: it is not a sound zip file"),
        (["game.jsonl"], zipfile.ZIP_BZIP2, "unreadable: it is not packed as an export is"),
        (["notes.txt"], zipfile.ZIP_DEFLATED, "unreadable: it holds no replay and no night"),
    ],
)
def test_a_zip_that_is_no_export_is_refused(tmp_path, members, method, message):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", method) as archive:
        for name in members:
            archive.writestr(name, "text")
    assert only_finding(tmp_path / "a.zip").startswith(f"a.zip: {message}")


def test_a_zip_that_claims_a_huge_size_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("game.jsonl", "text")
        archive.infolist()[0].file_size = 64 * 2**20 + 1
    assert (
        only_finding(tmp_path / "a.zip") == "a.zip: unreadable: it would unpack to over 100 times its size."
    )


def test_a_download_that_broke_off_is_refused(night, tmp_path):
    path = export_night(night, tmp_path).path
    path.write_bytes(path.read_bytes()[:5000])
    assert "unreadable: it is not a sound zip file" in only_finding(path)
