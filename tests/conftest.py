import os

# A developer's own league and token must not leak into the tests.
for variable in ("REFEREE_LEAGUE", "REFEREE_TOKEN"):
    os.environ.pop(variable, None)
