"""The standby worker that opens an image."""

import shutil

import pytest

from nca_viewer import NcaError
from nca_viewer.desktop.controllers.image_opener import ImageOpener
from nca_viewer.desktop.library.recent_files import add_recent_file, has_recent_image
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.preprocess.options import PreprocessOptions
from support import ROOT
from xvfb import wait_until

LOGO_PATH = ROOT / "assets" / "logo.png"


@pytest.fixture
def opener():
    opener = ImageOpener()
    yield opener
    opener.close()


def open_image(opener, path):
    """Return the worker that has preprocessed `path`, and the kind that was selected."""
    opener.open_image(get_headless_context(), str(path), PreprocessOptions())
    preprocessor = opener.pending_preprocessor
    wait_until(opener.poll_result, 120)
    preprocessor.close()
    return preprocessor._worker, preprocessor.latest_result.photo.kind


def test_has_recent_image_ignores_models_and_deleted_files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    add_recent_file(ROOT / "weights" / "moss.json")
    assert not has_recent_image()
    add_recent_file(shutil.copy(LOGO_PATH, tmp_path / "logo"))
    assert has_recent_image()
    (tmp_path / "logo").unlink()
    assert not has_recent_image()


@pytest.mark.slow
def test_standby_worker_starts_only_after_a_first_image_and_opens_the_next(opener, tmp_path):
    opener.ensure_standby_worker()
    assert opener._standby_worker is None
    (tmp_path / "truncated.png").write_bytes(LOGO_PATH.read_bytes()[:20])
    with pytest.raises(NcaError, match=r"truncated\.png"):
        open_image(opener, tmp_path / "truncated.png")
    opener.ensure_standby_worker()
    standby_worker = opener._standby_worker
    assert open_image(opener, LOGO_PATH) == (standby_worker, "image")


@pytest.mark.slow
def test_killed_standby_worker_is_replaced_and_close_kills_the_next(opener):
    opener.expect_image()
    opener.ensure_standby_worker()
    opener._standby_worker.kill()
    opener._standby_worker.future.exception()
    assert open_image(opener, LOGO_PATH)[1] == "image"
    opener.ensure_standby_worker()
    standby_worker = opener._standby_worker
    opener.close()
    assert isinstance(standby_worker.future.exception(30), NcaError)
