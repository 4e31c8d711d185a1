import os
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

from referee import api
from tests.command import CHECKOUT, referee
from tests.processes import table_processes
from tests.runner.test_match import write_lines_bot


def test_the_guides_script_tunes_the_starters_number(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    guide = (CHECKOUT / "docs/guides/improve-a-bot.md").read_text(encoding="utf-8")
    referee("new-bot", "mybot", "--protocol", "lines")
    old, new = re.search(r"replace `(.*?)` with `(.*?)`", guide).groups()
    source = (tmp_path / "mybot/bot.py").read_text()
    assert source.count(old) == 1
    (tmp_path / "mybot/bot.py").write_text(source.replace(old, new))
    script = re.search(r"^```python\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)[1]
    short = re.sub(r"games=\d+", "games=6", re.sub(r"n_trials=\d+", "n_trials=2", script))
    known = "[study.enqueue_trial({'trump': cost}) for cost in (-9, 9)]; study.optimize"
    (tmp_path / "tune.py").write_text(short.replace("study.optimize", known))
    wasteful, thrifty = runpy.run_path("tune.py")["study"].trials
    assert wasteful.value < thrifty.value
    assert capsys.readouterr().out == "{'trump': 9}\n"


def test_a_venue_that_is_kept_open_has_the_same_table_for_each_match_and_gives_the_same_games(tmp_path):
    bot = write_lines_bot(tmp_path / "bot.py")

    def games(venue, **options):
        return api.play_match(bot, bot, **{"games": 4, "seed": "kept", **options}, venue=venue).score.games

    before = set(table_processes(os.getpid()))
    with api.Venue(jobs=1).kept_open() as venue:
        expected = games(venue)
        (table,) = set(table_processes(os.getpid())) - before
        assert (games(venue), set(table_processes(os.getpid())) - before) == (expected, {table})
        assert len(games(venue, games=200, sprt=api.Sprt(elo1=900))) < 200  # it leaves its table in mid-batch
        with ThreadPoolExecutor() as threads:
            assert list(threads.map(games, [venue] * 2)) == [expected] * 2
    assert games(venue) == expected  # once it is closed, at a table that does not stay
    assert set(table_processes(os.getpid())) == before
