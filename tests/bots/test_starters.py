from pathlib import Path

import pytest

from referee.api import InputError
from referee.bots.starters import find_bot, proto_path, sample_names, sample_path


def test_the_samples_and_the_protocol_are_found():
    assert {"greedy", "random"} <= set(sample_names())
    assert (sample_path("Greedy") / "bot.toml").is_file()
    assert (proto_path() / "durak" / "v1" / "bot.proto").is_file()


def test_a_path_comes_before_a_sample_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_bot("greedy") == sample_path("greedy")
    Path("greedy").mkdir()
    assert find_bot("greedy") == Path("greedy")


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("gredy", 'Did you mean "greedy"'),
        ("bots/greedy", "Check the path"),
        ("", "Choose from"),
        ("x" * 999, "Choose"),
    ],
)
def test_an_unknown_bot_gets_advice(word, advice):
    with pytest.raises(InputError, match=advice):
        find_bot(word)
