import os
import signal

# A developer's own league and token must not leak into the tests.
for variable in ("REFEREE_LEAGUE", "REFEREE_TOKEN"):
    os.environ.pop(variable, None)

# Under `&` or nohup these are ignored, and so they would be by the commands that the tests interrupt.
for number, handler in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, handler)
