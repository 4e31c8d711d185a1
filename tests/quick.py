"""`pytest --quick` skips a test as soon as it shows itself to be slow, and so needs no list of slow tests.

A test is slow once it, or a fixture of it, starts a process, or once it has computed for a moment.
"""

import signal
import sys
import traceback

import pytest

_STARTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"}
_CPU_SECONDS = 0.1


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip each test once it proves to be slow.")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(Impatience())


class Impatience:
    def __init__(self):
        self._in_force = False
        self._skipped_because = None
        sys.addaudithook(self._on_event)
        signal.signal(signal.SIGVTALRM, self._on_timer)

    def _on_event(self, event, _arguments):
        if event in _STARTS:
            self._skip("starts a process")

    def _on_timer(self, _number, frame):
        # Only in the test itself. Half an import would spoil later tests, and a finaliser cannot raise.
        callers = {caller.f_code.co_name for caller, _ in traceback.walk_stack(frame)}
        if "pytest_pyfunc_call" in callers and callers.isdisjoint({"_find_and_load", "__del__"}):
            self._skip("computes for long")

    def _skip(self, reason):
        if self._in_force:
            self._skipped_because = reason
            pytest.skip(reason)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self._in_force = not item.get_closest_marker("end_to_end")
        self._skipped_because = None
        try:
            return (yield)
        finally:
            self._in_force = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS, _CPU_SECONDS)
        try:
            return (yield)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            if self._skipped_because:  # doctest, for one, catches the first skip and calls it a failure
                pytest.skip(self._skipped_because)
