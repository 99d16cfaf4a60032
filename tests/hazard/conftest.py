import pytest

from tests.endpoint import Endpoint
from tests.hazard.stand_in import querier


@pytest.fixture
def endpoint():
    with Endpoint(querier) as served:
        yield served


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"
