from tests.bots.submitting import sandbox, store  # noqa: F401
