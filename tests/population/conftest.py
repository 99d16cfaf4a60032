import pytest

from osdg_kit import dictator


@pytest.fixture(scope="session")
def tournament():
    return dictator.load()


@pytest.fixture(scope="session")
def paper(tournament):
    return tournament.game()
