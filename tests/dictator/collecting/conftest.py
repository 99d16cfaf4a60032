import pytest

from tests.endpoint import Endpoint
from tests.scripted_oracle import judge


@pytest.fixture
def endpoint():
    with Endpoint(judge) as server:
        yield server


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"
