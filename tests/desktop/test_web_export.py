import pytest

from nca_viewer import load_model
from nca_viewer.desktop.controllers.web_export import WebExportController
from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.workspace import Workspace
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.export.shadertoy.publishing import export_shadertoy
from nca_viewer.sources import LoadedSource
from nca_viewer.views.style import Style


@pytest.mark.slow
def test_shader_export_in_a_character_view_has_the_title_theme_wind_and_default_view(tmp_path):
    model, options = load_model("moss"), LaunchOptions(capture_dir=tmp_path / "captures")
    style = Style("glyphs", "ember")
    workspace = Workspace(options, LoadedSource([model]), style, get_headless_context())
    workspace.player.simulation.wind = 0.5
    controller = WebExportController(workspace)
    controller.title = "My moss"
    controller.start_shader_export()
    assert not controller.is_dialog_open
    workspace.close()
    (path,) = options.output_directory.glob("My-moss-*.glsl")
    export_shadertoy(model, tmp_path / "expected.glsl", title="My moss", wind=0.5, theme="ember")
    assert path.read_text() == (tmp_path / "expected.glsl").read_text()
