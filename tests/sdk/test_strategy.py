import os
import subprocess
import sys

from tests.command import CHECKOUT

GREEDY = CHECKOUT / "sample_bots/greedy/bot.py"


def test_a_bot_that_is_started_by_hand_says_what_it_needs():
    env = {name: value for name, value in os.environ.items() if name != "DURAK_SOCKET"}
    done = subprocess.run([sys.executable, GREEDY], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("DURAK_SOCKET is not set. Let the referee start this bot (referee check")


def test_the_sdk_imports_nothing_that_a_bot_is_not_given():
    script = "import sys; before = {*sys.modules}; import referee.sdk; print(*{*sys.modules} - before)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"referee", "google"}
