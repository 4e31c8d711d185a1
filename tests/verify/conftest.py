from tests.records.conftest import dishonest_referee, first_league, key, league, night  # noqa: F401
