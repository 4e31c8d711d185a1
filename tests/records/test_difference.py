import pytest

from referee.records.difference import difference


def test_equal_values_have_no_difference():
    assert difference({"score": (5, 3)}, {"score": (5, 3)}) is None


@pytest.mark.parametrize(
    ("found", "expected", "sentence"),
    [
        (4, 5, "it is 4, but should be 5"),
        ({"score": [4, 2]}, {"score": [5, 3]}, "score[0] is 4, but should be 5"),
        ({"a": [1, {"b": 1, "c": 2}]}, {"a": [1, {"b": 1, "c": 3}]}, "a[1].c is 2, but should be 3"),
        ({}, {"winner": "Аня"}, 'winner is null, but should be "Аня"'),
        ({"score": [5]}, {"score": [5, 3]}, "score is [5], but should be [5, 3]"),
        (None, {"blame": "host"}, 'it is null, but should be {"blame": "host"}'),
        ({"blame": "host"}, None, 'it is {"blame": "host"}, but should be null'),
        (None, [1], "it is null, but should be [1]"),
        ([1], None, "it is [1], but should be null"),
    ],
)
def test_the_first_difference_is_named_with_its_place(found, expected, sentence):
    assert difference(found, expected) == sentence


def test_a_value_is_cut_after_80_characters():
    assert difference("x" * 78, 1) == f'it is "{"x" * 78}", but should be 1'
    assert difference("x" * 79, 1) == f'it is "{"x" * 79}…, but should be 1'
