import weakref

from nca_viewer.engine.gl import RenderPass
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.engine.shaders import ShaderConfig


def test_full_shader_cache_frees_the_least_recently_used_pass(monkeypatch):
    gpu = get_headless_context()
    monkeypatch.setattr("nca_viewer.engine.gl.MAX_CACHED_SHADERS", 2)
    monkeypatch.setattr(gpu, "_shader_cache", {})
    configs = [ShaderConfig().with_macros(VARIANT=index) for index in (0, 1, 0, 2)]
    with gpu.make_current():
        references = [
            weakref.ref(gpu.get_cached_shader(RenderPass, "views/present.frag", config))
            for config in configs
        ]
    assert [reference() is not None for reference in references] == [True, False, True, True]
