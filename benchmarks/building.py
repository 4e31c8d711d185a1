"""How much quicker is a second Go or Rust hand-in than the first?

    python -m benchmarks.building

In a new league, two students hand in the lines starter, each with a change of their own. The time is that of
`referee submit --no-check`, with its start and any fetching.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.command import referee_json

_SOURCES = {"go": "main.go", "rust": "src/main.rs"}


def _seconds_to_submit(language: str, student: str, folder: Path) -> float:
    referee_json("new-bot", student, "--language", language, "--protocol", "lines", cwd=folder)
    source = folder / student / _SOURCES[language]
    source.write_text(source.read_text().replace("200", str(200 + len(student))))
    began = time.monotonic()
    referee_json("submit", student, "--no-check", cwd=folder)
    return time.monotonic() - began


def main() -> None:
    for language in _SOURCES:
        with TemporaryDirectory() as folder:
            referee_json("init", cwd=folder)
            first, second = (_seconds_to_submit(language, name, Path(folder)) for name in ("first", "second"))
        print(
            f"A second {language} hand-in: {second / first:.2f}× the first (target: at most 0.25×); "
            f"{second:.1f} s against {first:.1f} s"
        )


if __name__ == "__main__":
    main()
