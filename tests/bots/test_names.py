import pytest

from referee.api import InputError
from referee.bots.names import name_from_file, name_key, valid_name


@pytest.mark.parametrize("name", ["greedy", "Дурак 2", "愚者", "می\u200cروم", "🃏", "../etc", "a" * 64])
def test_a_name_may_hold_spaces_and_any_script(name):
    assert valid_name(name) == name


def test_a_name_is_composed_and_has_single_spaces():
    assert valid_name("  Rene\u0301 \u00a0 bot\n") == "René bot"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "no letter"),
        ("..", "no letter"),
        ("\u3164", "no letter"),
        ("a" * 65, "too long"),
        ("red\x1b[31m", "control character"),
        ("two\nlines", "control character"),
        ("\u202etob", "control character"),
        ("\udcff", "control character"),
    ],
)
def test_a_name_that_cannot_be_shown_is_refused_in_printable_words(name, cause):
    with pytest.raises(InputError, match=cause) as raised:
        valid_name(name)
    assert str(raised.value).isprintable()


@pytest.mark.parametrize(
    ("one", "other"),
    [("MyBot", "mybot"), ("Straße", "STRASSE"), ("\uff42ot", "bot"), ("bot\u200d", "bot"), ("e\u0301", "É")],
)
def test_names_that_differ_only_in_case_or_form_share_a_key(one, other):
    assert name_key(one) == name_key(other)


def test_accents_tell_names_apart():
    assert name_key("rené") != name_key("rene")


@pytest.mark.parametrize(("stem", "name"), [("my\tbot", "my bot"), ("___", "bot"), ("x" * 200, "x" * 64)])
def test_any_file_name_yields_a_valid_name(stem, name):
    assert name_from_file(stem) == name
