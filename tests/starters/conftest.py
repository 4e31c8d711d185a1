import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from referee.bots.starters import LANGUAGES
from tests.command import referee_json


@pytest.fixture(scope="session")
def starters(tmp_path_factory):
    """Each language's starter, written and built as an author would, outside the checkout."""
    home = tmp_path_factory.mktemp("an author")
    for language in LANGUAGES:
        referee_json("new-bot", f"my {language}", "--language", language, cwd=home)
    folders = {language: home / f"my {language}" for language in LANGUAGES}
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda folder: subprocess.run(["make", "-C", folder], check=True), folders.values()))
    return folders
