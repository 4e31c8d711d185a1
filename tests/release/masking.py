"""Hides what differs between two runs of the same code, and nothing that a stored sample fixes."""

import re
from importlib.util import find_spec
from pathlib import Path

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?")
_NIGHT = re.compile(r"\b(\d{3})-\d{4}-\d\d-\d\d\b")
_HEX = re.compile(r"(?<![0-9a-zA-Z.])[0-9a-f]{8,}(?![0-9a-zA-Z])")
_KEY = re.compile(r"\b[0-9a-f]{4}(-[0-9a-f]{4}){7}\b")
_ADDRESS = re.compile(r"127\.0\.0\.1:\d+")
_CHECKOUT = Path(find_spec("referee").origin).parents[1]
_MEASURED_FIELDS = (
    r"\w*(?:start|move|charged|wall|cpu|mean|median|slowest|took|used|left|p\d\d)_us|peak_memory|size|seconds"
)
_MEASURED = (
    (rf'"({_MEASURED_FIELDS})": [\d.]+', r'"\1": MEASURED'),
    # A bot that ends at once may be gone before its memory is read, or before it has printed to its log.
    (r'"peak_memory": null', '"peak_memory": MEASURED'),
    (r"(?m)^peak memory +- ", "peak memory  MEASURED "),
    (r'(?<=nights and )\d+(?= files)|(?<="files": )\d{3}', "MEASURED"),
    (r"(?<![\w.])([\d,.]+ (ms|µs)|\d+\.\d+ (s|[KM]iB))\b", "MEASURED"),
    # A check draws its deals at random, and plays more games if they go quickly.
    (r"\b(attack|defend|transfer) [6-9TJQKA][CDHS], in|\b(take|stop), in", "MOVE, in"),
    (r"\d+ moves in MEASURED, [a-z ]+", "GAME"),
    (r"(?m)^game [2-9] +ok +GAME\n", ""),
    (r',\s+\{\s+"name": "game [2-9]",\s+"passed": true,\s+"detail": "GAME"\s+\}', ""),
    (r"(?<=games, in )\d+ KiB", "MEASURED"),
    # Progress is told as time passes.
    (r"(?m)^(.* games/s.*|\d+ of \d+ done|Received[.,].*|Checking it\.)\n", ""),
)


class Mask:
    def __init__(self, folder):
        self.hides_measurements = False
        self._folder, self._stored = folder, ""

    def spare(self, sample):
        """A time or a digest that the sample holds does not vary."""
        for path in sample.rglob("*"):
            self._stored += f"{path.name}\n"
            if path.is_file():
                self._stored += path.read_bytes().decode(errors="ignore")

    def spare_versions(self):
        """Nor does a bot's digest, which comes from its content."""
        self._stored += "".join(f"{path.name}\n" for path in self._folder.glob("*/bots/" + "?" * 64))

    def __call__(self, text):
        text = text.replace(str(self._folder), "FOLDER").replace(str(_CHECKOUT), "CHECKOUT")
        text = _ADDRESS.sub("127.0.0.1:PORT", text)
        text = _MOMENT.sub(lambda found: self._unless_stored(found[0], "MOMENT"), text)
        if not self.hides_measurements:
            return text
        text = _NIGHT.sub(lambda found: self._unless_stored(found[0], f"{found[1]}-DAY"), text)
        text = _KEY.sub("KEY", text)
        text = _HEX.sub(self._unless_number, text)
        for pattern, replacement in _MEASURED:
            text = re.sub(pattern, replacement, text)
        # A measurement's width moves the columns beside it.
        return re.sub(r"(?<=\S)  +|^ {9,}", "  ", text, flags=re.MULTILINE) if "MEASURED" in text else text

    def _unless_stored(self, text, replacement):
        return text if text.replace(" ", "T") in self._stored else replacement

    def _unless_number(self, found):
        before = found.string[found.start() - 1]
        is_number = found[0].isdigit() and before not in '-"' and len(found[0]) != 12
        return found[0] if is_number else self._unless_stored(found[0], "HEX")
