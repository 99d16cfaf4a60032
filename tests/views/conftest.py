import pytest

from osdg_kit.views.toolkit import panel


@pytest.fixture(autouse=True)
def fresh_kernel(monkeypatch):
    """No panel starts with what an earlier test typed into it."""
    monkeypatch.setattr(panel, "_remembered", {})
