import os
import signal
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import ImageFont

from nca_viewer import NcaError, Simulation, load_model
from nca_viewer.engine.gl import RenderPass
from nca_viewer.engine.kernel import Kernel
from nca_viewer.hub import fetch_model
from nca_viewer.import_setup import disable_openmp_spin_wait

disable_openmp_spin_wait()
os.environ.setdefault(
    "HF_HOME", str(Path.home() / ".cache" / "huggingface")
)  # See user_directories.
# A background job ignores SIGINT, and the subprocesses that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.fixture(autouse=True)
def user_directories(tmp_path_factory, monkeypatch):
    """Redirect logs, settings and fallback saves from the home directory to a temporary one."""
    home_directory = tmp_path_factory.mktemp("home")
    for name in ("DATA", "STATE", "CONFIG"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home_directory))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return home_directory / "nca-viewer"


@pytest.fixture(autouse=True)
def check_uniforms_are_assigned(monkeypatch):
    """Assert that every active uniform is assigned, since a misspelt uniform would stay zero.

    Only tests check this, because the set of active uniforms depends on the driver.
    """
    original_draw = RenderPass.__call__

    def assert_uniforms_assigned(binder):
        layout_bound_names = {"state_images", "update_images"}
        unassigned_names = binder.active_names - binder.assigned_names - layout_bound_names
        assert not unassigned_names, f"unassigned uniforms: {unassigned_names}"

    def draw_and_check_uniforms(self, *arguments, **uniforms):
        self.uniforms.assigned_names.clear()
        original_draw(self, *arguments, **uniforms)
        assert_uniforms_assigned(self.uniforms)

    def add_uniform_check(original_dispatch):
        def check_uniforms_and_dispatch(self, *arguments):
            assert_uniforms_assigned(self.uniforms)
            original_dispatch(self, *arguments)

        return check_uniforms_and_dispatch

    monkeypatch.setattr(RenderPass, "__call__", draw_and_check_uniforms)
    monkeypatch.setattr(RenderPass, "draw", add_uniform_check(RenderPass.draw))
    for name in ("dispatch", "dispatch_indirect"):
        monkeypatch.setattr(Kernel, name, add_uniform_check(getattr(Kernel, name)))


@cache
def get_fetch_error(name):
    try:
        fetch_model(name, print)
    except NcaError as error:
        return str(error)


def pytest_runtest_setup(item):
    for mark in item.iter_markers("downloads"):
        if error := next(filter(None, map(get_fetch_error, mark.args)), None):
            pytest.skip(f"needs a download: {error}")


@pytest.fixture(params=["compute", "fragment"])
def backend(request):
    from nca_viewer.engine.headless import get_headless_context

    if request.param == "compute" and not get_headless_context().has_compute:
        pytest.skip("this driver has no compute shaders")
    return request.param


@pytest.fixture
def chinese_font():
    try:
        ImageFont.truetype("NotoSansCJK-Regular.ttc")
    except OSError:
        pytest.skip("needs Noto Sans CJK (Debian: fonts-noto-cjk)")


@pytest.fixture(scope="session")
def moss():
    return load_model("moss")


@pytest.fixture(scope="session")
def portrait():
    return load_model("portrait")


@pytest.fixture(scope="session")
def grown_portrait(portrait):
    with Simulation(portrait, seed=1) as simulation:
        simulation.step(300)
        return simulation.state
