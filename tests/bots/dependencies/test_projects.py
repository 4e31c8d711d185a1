"""Notebooks and uv's projects bring their dependencies, with no bot.toml."""

import pytest

from tests.bots.submission.projects import PLAY, notebook, uv, uv_project
from tests.bots.submitting import TINY, file_of, folder_of, refusal
from tests.command import referee_json

CARDS = ["cards-1.0-py3-none-any.whl"]
PROJECT = '[project]\ndependencies = ["Cards>=1", "durak-referee"]\n'


def locked(store, submission):
    return [wheel.file for wheel in store.add(submission).lock]


@pytest.mark.parametrize(
    "cell",
    [
        "%pip install cards",
        "pip install -q -U cards durak-referee  # mine",
        "!pip3 -q install 'cards >= 1' --no-cache-dir > /dev/null 2>&1",
        "!{sys.executable} -m pip install \\\n  \"cards; python_version > '3'\" | tail -1",
        "if True:\n    !pip install -r requirements.txt && uv pip install --system cards>=1",
        "%%capture\n!pip install cards",
        "%%bash\necho 1\npip install cards\necho 2",
    ],
)
def test_a_notebooks_pip_lines_are_its_dependencies(index, store, tmp_path, cell):
    assert locked(store, file_of(tmp_path / "a.ipynb", notebook(cell, PLAY))) == CARDS


def test_a_notebook_adds_to_the_list_beside_it(index, store, tmp_path):
    index.publish("chips", "1.0")
    files = {"a.ipynb": notebook("%pip install chips", PLAY), "requirements.txt": "cards".encode("utf-16")}
    assert locked(store, folder_of(tmp_path / "mine", files)) == [*CARDS, "chips-1.0-py3-none-any.whl"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("git+https://code.example/cards", "a URL or a path"),
        ("cards -i https://wheels.example/simple", "not one that the league uses"),
        ("-e .", "options such as"),
        ("{name}", "not a requirement"),
    ],
)
def test_a_pip_line_is_checked_as_any_requirement_is(index, store, tmp_path, words, cause):
    said = refusal(store, file_of(tmp_path / "a.ipynb", notebook(PLAY, f"!pip install {words}")))
    assert (said.startswith("Code cell 2: "), cause in said) == (True, True)


@pytest.mark.parametrize(
    ("files", "wheels"),
    [
        ({"pyproject.toml": PROJECT}, CARDS),
        ({"pyproject.toml": PROJECT, "requirements.txt": "# none"}, CARDS),
        ({"pyproject.toml": f'{PROJECT}[tool.uv.sources]\ndurak-referee = {{ path = ".." }}'}, CARDS),
        ({"pyproject.toml": PROJECT, "requirements.txt": "grpcio"}, []),
        ({"pyproject.toml": "project = 1\ntool = 2"}, []),
    ],
)
def test_pyproject_counts_when_nothing_else_lists_any(index, store, tmp_path, files, wheels):
    assert locked(store, folder_of(tmp_path / "mine", TINY | files)) == wheels


@pytest.mark.parametrize("source", ['{ path = "../cards" }', '[{ git = "https://code.example/cards" }]'])
def test_a_source_outside_the_indexes_is_refused(index, store, tmp_path, source):
    files = TINY | {"pyproject.toml": f"{PROJECT}[tool.uv.sources]\ncards = {source}"}
    said = refusal(store, folder_of(tmp_path / "mine", files))
    assert (said.startswith("pyproject.toml, tool.uv.sources: "), "a URL or a path" in said) == (True, True)


@pytest.mark.network
@pytest.mark.parametrize("kind", ["--no-package", "--package", "notebook"])
def test_a_real_dependency_is_there_when_it_plays(tmp_path, kind):
    code = f"import sortedcontainers\n{PLAY}"
    if kind == "notebook":
        bot = file_of(tmp_path / "a.ipynb", notebook("%pip install -q sortedcontainers", code, "play()"))
    else:
        uv(bot := uv_project(tmp_path, kind, code), "add", "sortedcontainers")
    assert referee_json("check", bot, cwd=tmp_path)["digest"]
