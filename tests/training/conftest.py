import pytest

from iteration_clock import install_iteration_clock


@pytest.fixture(autouse=True)
def iteration_clock(monkeypatch):
    """Make `minutes` a fixed number of iterations: 480 per minute."""
    install_iteration_clock(monkeypatch)
