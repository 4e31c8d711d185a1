import pytest

from tests.bots.submitting import ECHO, folder_of, refusal

FILES = {"bot.py": "", "src/my bot.py": "", "echo": ECHO, "start": "#!/usr/bin/env bash\n"}


def with_manifest(tmp_path, manifest, files=FILES):
    return folder_of(tmp_path / "mine", {"bot.toml": manifest, **files})


@pytest.mark.parametrize(
    ("run", "command"),
    [
        ('["python3", "bot.py"]', ("python3", "./bot.py")),
        ('"python -u Bot.py --level 3"', ("python3", "-u", "./bot.py", "--level", "3")),
        ("\"python3.9 'src/my bot.py'\"", ("python3", "./src/my bot.py")),
        (r"['.venv\Scripts\python.exe', 'src\my bot.py']", ("python3", "./src/my bot.py")),
        (r"'py .\bot.py'", ("python3", "./bot.py")),
        ('"/home/someone/.pyenv/shims/python3 -m bot"', ("python3", "-m", "bot")),
        ('"/usr/bin/env python3 bot.py"', ("python3", "./bot.py")),
        ('"uv run bot.py"', ("python3", "./bot.py")),
        ('"bot.py"', ("python3", "./bot.py")),
        ('"echo out.py"', ("./echo", "out.py")),
        ('"./start fast"', ("bash", "./start", "fast")),
        ('["sh", "-c", "exec python3 other.py"]', ("sh", "-c", "exec python3 other.py")),
    ],
)
def test_run_is_settled_into_a_command_without_the_authors_paths(store, tmp_path, run, command):
    assert store.add(with_manifest(tmp_path, f"run = {run}")).command == command


@pytest.mark.parametrize(
    "manifest",
    [
        '\ufeffname = "Дурак"\r\n\r\nrun = "bot.py"\r\n',
        'Name = " Дурак "\nRUN = "bot.py"',
        '[bot]\nname = "Дурак"\nrun = "bot.py"',
        'name = "Дурак"\nrun = "bot.py"'.encode("utf-16"),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(store, tmp_path, manifest):
    bot = store.add(with_manifest(tmp_path, manifest))
    assert (bot.name, bot.command) == ("Дурак", ("python3", "./bot.py"))


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ('name = "x"', 'bot.toml has no "run"'),
        ('runn = "bot.py"', 'bot.toml: unknown key "runn". Did you mean "run"?'),
        ("run = \u201cbot.py\u201d", "Use straight quotes"),
        ("run = []", '"run" is empty'),
        ('run = ["python3", 3]', "one text or a list of texts"),
        ('run = "bot.py\\u0000"', "one text or a list of texts"),
        ('run = "python3 \'bot.py"', "no closing quotation"),
        ('run = "make && ./bot"', 'holds "&&", but no shell runs it'),
        ('run = "LEVEL=3 ./echo"', "no shell runs it"),
        ('run = ["python3 bot.py"]', "Give each word its own quotes"),
        ('run = "cargo run"', 'Give the command as "build"'),
        ('run = "python3 boot.py"', '"boot.py", which is missing. Did you mean "bot.py"?'),
        ('run = "python3 /home/someone/bot.py"', "outside the bot's folder"),
        ('run = "../bot"', "outside the bot's folder"),
        ('run = "no-such-lisp bot.lisp"', 'needs the interpreter "no-such-lisp"'),
        ('run = "./bot.toml"', "neither a binary nor a script"),
        ('run = "bot.py"\nname = 7', '"name" must be text'),
        ('run = "bot.py"\nname = "\\u001b[2J"', "control character"),
        ('run = "bot.py"\nfiles = [1]', '"files" must be a list'),
    ],
)
def test_a_wrong_manifest_is_named_with_its_remedy(store, tmp_path, manifest, cause):
    assert cause in refusal(store, with_manifest(tmp_path, manifest))


@pytest.mark.parametrize(
    ("manifest", "beside", "cause"),
    [
        ('run = "./bot"', "Makefile", 'It is not built yet: "./bot" is missing. Run `make` in its folder'),
        ('run = "bot"', "main.go", 'It is not built yet: "bot" is missing. Compile it'),
        ('run = "java -jar target/bot.jar"', "pom.xml", "Run `mvn package`"),
        ('run = "./out/bot"\nfiles = ["out/bot"]', "Cargo.toml", "Run `cargo build --release`"),
        ('run = "./bot"', "bot.exe", '"./bot.exe" is built for Windows'),
    ],
)
def test_a_bot_that_is_not_built_yet_is_told_so(store, tmp_path, manifest, beside, cause):
    assert cause in refusal(store, with_manifest(tmp_path, manifest, {beside: ""}))
