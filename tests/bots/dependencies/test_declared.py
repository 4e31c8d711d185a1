import platform

import pytest

from tests.bots.submitting import MANIFEST, TINY, file_of, folder_of, refusal

pytestmark = pytest.mark.usefixtures("index")

INLINE = '# /// script\n# dependencies = [\n#   "cards",\n# ]\n# ///\n'


def locked(store, tmp_path, files):
    return [wheel.file for wheel in store.add(folder_of(tmp_path / "mine", TINY | files)).lock]


@pytest.mark.parametrize(
    "files",
    [
        {"bot.toml": f'{MANIFEST}dependencies = ["cards>=1"]'},
        {"bot.py": INLINE},
        {"bot.py": "\ufeff" + INLINE.replace("\n", " \r\n")},
        {"requirements.txt": "cards\n"},
        {"Requirements.txt": "# mine\r\n\r\n  Cards == 1.0  # pinned\r\n".encode("utf-16")},
        {"requirements.txt": "cards==1.0 \\\n    --hash=sha256:00 \\\n    --hash=sha256:11\n  # via\n"},
        {"requirements.txt": "cards\npywin32; sys_platform == 'win32'"},
        {"requirements.txt": "grpcio\nprotobuf>=5\ncards\ndurak-referee @ file:///home/someone/referee"},
        {"requirements.txt": "cards", "bot.toml": 'run = ["sh", "-c", "python3 bot.py"]'},
    ],
)
def test_dependencies_are_read_wherever_and_however_they_are_written(store, tmp_path, files):
    assert locked(store, tmp_path, files) == ["cards-1.0-py3-none-any.whl"]


def test_the_manifest_has_the_last_word(store, tmp_path):
    files = {"bot.toml": f"{MANIFEST}dependencies = []", "bot.py": INLINE, "requirements.txt": "absent"}
    assert locked(store, tmp_path, files) == []


def test_a_lone_script_is_told_which_python_it_gets(store, tmp_path):
    bot = store.add(file_of(tmp_path / "bot.py", '# /// script\n# requires-python = ">=4"\n# ///\n'))
    assert bot.mended == (f"It asks for Python >=4, and gets {platform.python_version()}.",)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-r other.txt", "options such as"),
        ("-e .", "options such as"),
        ("--no-binary :all:", "options such as"),
        ("--extra-index-url https://wheels.example/simple", "not one that the league uses"),
        ("cards @ https://wheels.example/cards.tar.gz", "a URL or a path"),
        ("git+https://code.example/cards", "a URL or a path"),
        ("./vendor/cards", "a URL or a path"),
        ("cards-1.0.tar.gz", "a URL or a path"),
        ("cards=1.0", "not a requirement"),
        ("cards===${HOME}", "not a requirement"),
        ("pip install cards", "not a requirement"),
        ("cards; " + "(" * 490, "not a requirement"),
    ],
)
def test_only_names_and_versions_reach_the_resolver(store, tmp_path, line, cause):
    said = refusal(store, folder_of(tmp_path / "mine", TINY | {"requirements.txt": f"cards\n{line}\n"}))
    assert said.startswith("requirements.txt, line 2: ")
    assert cause in said


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('# /// script\n# dependencies = ["cards"]\n', "has no end"),
        ('# /// script\n# dependencies = "cards"\n# ///\n', "must be a list"),
        ("# /// script\n# a" + ".'b' . c" * 500 + " = 1\n# ///\n", "more than 32 parts"),
        ("# /// script\n# dependencies = [cards]\n# ///\n", "not valid TOML"),
        ('# /// script\n# dependencies = ["cards\\n--no-index"]\n# ///\n', "not a requirement"),
    ],
)
def test_wrong_script_metadata_is_named(store, tmp_path, source, cause):
    assert cause in refusal(store, file_of(tmp_path / "bot.py", source))
