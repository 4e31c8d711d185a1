import pytest

from referee.base.text import printable, quoted, suggestion


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Jbot", r"\x1b[2Jbot"),
        ("a\nb\r", r"a\nb\r"),
        ("\x9b31m", r"\x9b31m"),
        ("\u202egnp", r"\u202egnp"),
        ("\udcff", r"\udcff"),
        ("Дурак 将棋 👩\u200d💻", "Дурак 将棋 👩\u200d💻"),
    ],
)
def test_what_a_terminal_would_obey_is_spelled_out(text, shown):
    assert printable(text) == shown


def test_long_text_is_cut_short_in_a_message():
    assert quoted("x" * 1000, limit=3) == '"xxx…"'


def test_a_suggestion_names_the_nearest_word_or_lists_them_all():
    assert suggestion("MEMROY", ["memory", "scratch"]) == 'Did you mean "memory"?'
    assert suggestion("zzz", ["memory", "scratch"]) == 'Choose from "memory", "scratch".'
