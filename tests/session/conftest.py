import pytest

from nca_viewer.session import scheduler


@pytest.fixture(autouse=True)
def disable_frame_budget(monkeypatch):
    """Run every due step, so that step counts do not depend on the machine's speed."""
    monkeypatch.setattr(scheduler, "FRAME_BUDGET_SECONDS", 3600)
