import pytest


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect
