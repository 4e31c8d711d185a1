"""No command destroys what it cannot make again. destroyers.toml lists each place that could."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

from tests.command import CHECKOUT

LISTED = tomllib.loads(Path(__file__).with_name("destroyers.toml").read_text())

_ALWAYS = {
    *("unlink", "rmtree", "remove_tree", "truncate", "ftruncate", "copyfile", "copy2", "copytree", "move"),
    *("write_bytes", "write_text", "write_atomically", "writing_atomically"),
}
_OF_MODULES = {"os.remove", "os.rename", "os.replace", "shutil.copy", "drafts.withdraw"}
_OPENERS = {"open", "ZipFile"}


def destroys(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and node.value.startswith("DELETE FROM")
    if isinstance(node, ast.Attribute) and node.attr == "unlink":  # it may be handed on, and called later
        return True
    if not isinstance(node, ast.Call):
        return False
    called = ast.unparse(node.func)
    name, is_method = called.rpartition(".")[2], "." in called
    if name in _OPENERS:
        modes = [
            each.value
            for each in [*node.args, *(key.value for key in node.keywords)]
            if isinstance(each, ast.Constant)
        ]
        return any(re.fullmatch(r"w[b+]*(:\w*)?", str(mode)) for mode in modes)
    if name in ("rename", "replace") and is_method and len(node.args) == 1 and not node.keywords:
        return True  # of a path: those of a text and of a dataclass take more
    return name in _ALWAYS or called in _OF_MODULES or (called == "withdraw" and len(node.args) == 1)


def destroyers(source):
    """The functions, as `name` or `Class.name`."""
    for top in ast.parse(source).body:
        members = top.body if isinstance(top, ast.ClassDef) else [top]
        for member in members:
            if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef) and any(
                map(destroys, ast.walk(member))
            ):
                yield member.name if member is top else f"{top.name}.{member.name}"


def test_each_place_that_deletes_or_replaces_a_file_is_listed():
    package = CHECKOUT / "referee"
    found = {
        f"{path.relative_to(package)}:{name}"
        for path in package.rglob("*.py")
        for name in destroyers(path.read_text())
    }
    assert found == {place for group in LISTED["safe"] for place in group["places"]}


@pytest.mark.parametrize("group", LISTED["safe"], ids=lambda group: group["places"][0])
def test_each_has_a_reason_and_a_test(group):
    assert group["because"]
    assert group["tests"]
    for test in group["tests"]:
        file, _, name = test.partition("::")
        assert f"def {name}(" in (CHECKOUT / "tests" / file).read_text(), test


@pytest.mark.parametrize(
    ("line", "is_found"),
    [
        ("path.unlink()", True),
        ("draft.replace(path)", True),
        ("path.open('wb')", True),
        ("tarfile.open(path, mode='w:gz')", True),
        ("db.execute(f'DELETE FROM {table}')", True),
        ("text.replace('a', 'b')", False),
        ("path.open('xb')", False),
    ],
)
def test_the_search_knows_the_ways_to_destroy(line, is_found):
    assert list(destroyers(f"class A:\n def b(self): {line}")) == ["A.b"] * is_found
