"""macOS supports at most OpenGL 4.1, so the fragment backend must use only 3.3 core features."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from nca_viewer import Simulation
from nca_viewer.engine.cell_trace import make_trace_config
from nca_viewer.engine.decoder import make_decoder_config
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.engine.shaders import (
    GLSL_330_HEADER,
    GLSL_400_HEADER,
    GLSL_ES_HEADER,
    assemble_shader,
)
from nca_viewer.engine.update_network import make_update_config
from nca_viewer.views.marks import get_marks_source
from nca_viewer.views.paint import get_paint_source
from nca_viewer.views.registry import ALL_VIEWS, VIEWS
from support import ROOT, make_general_case, run_cli


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs glslangValidator")
@pytest.mark.parametrize(
    "header",
    [GLSL_330_HEADER, GLSL_400_HEADER, GLSL_ES_HEADER],
    ids=["3.30 core", "4.00 core", "ES 3.00"],
)
def test_every_pass_under_each_header_compiles_with_glslang(moss, portrait, header, tmp_path):
    pass_files = {"/".join(path.parts[-2:]) for path in ROOT.glob("glsl/*/*.frag")} - {
        "views/marks.frag",
        "views/paint.frag",
        "views/decoder.frag",
        "views/upsample.frag",
        "views/cell_color.frag",
        "step/trace_perception.frag",
    }
    passes = [
        ("views/paint.frag", get_paint_source(view, is_far, not is_far))
        for view in VIEWS.values()
        for is_far in (0, 1)
    ]
    for config in (
        make_update_config(moss.rule, moss.layers),
        *(
            make_update_config(model.rule)
            for model in (portrait, *(make_general_case(seed)[0] for seed in (2, 3, 4)))
        ),
    ):
        passes += [
            (file, config.with_macros(HAS_TARGET=1, BLOCK_CELLS=8))
            for file in (*pass_files, "fullscreen.vert", "step/update.vert")
        ]
        passes += [("views/marks.frag", get_marks_source(config, name)) for name in ALL_VIEWS]
    for model in (make_general_case(seed)[0] for seed in (1, 3, 5)):
        for layers in (None, model.decoder_layers):
            passes.append(("views/decoder.frag", make_decoder_config(model.rule, layers)))
        for filename in ("views/upsample.frag", "views/cell_color.frag"):
            passes.append((filename, make_decoder_config(model.rule)))
    for model in (portrait, make_general_case(2)[0]):
        passes.append(("step/trace_perception.frag", make_trace_config(model.rule)))
    paths = [tmp_path / f"{index}.{file[-4:]}" for index, (file, _) in enumerate(passes)]
    for path, (file, config) in zip(paths, passes, strict=True):
        path.write_text(assemble_shader(file, config, header))
    result = subprocess.run(["glslangValidator", *paths], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
def test_render_on_opengl_3_3_matches_the_fragment_backend(portrait, tmp_path):
    with (gpu_context := get_headless_context()).make_current():
        if "Mesa" not in gpu_context.context.info["GL_VERSION"]:
            pytest.skip("needs Mesa")
    environment = os.environ | {
        "MESA_GL_VERSION_OVERRIDE": "3.3",
        "MESA_GLSL_VERSION_OVERRIDE": "330",
        "MESA_EXTENSION_OVERRIDE": "-GL_ARB_ES2_compatibility",
    }
    assert "3.3" in run_cli("info", env=environment).stdout
    assert (
        run_cli(
            "render", "portrait", "--steps", 20, "-o", tmp_path / "a.png", env=environment
        ).returncode
        == 0
    )
    with Simulation(portrait, seed=0, backend="fragment") as simulation:
        simulation.step(20)
        assert np.array_equal(simulation.image(), Image.open(tmp_path / "a.png"))
    compute_result = run_cli(
        "render", "moss", "--backend", "compute", "-o", tmp_path / "b.png", env=environment
    )
    assert "needs OpenGL 4.3" in compute_result.stderr


def test_render_pass_with_a_misspelt_uniform_fails_the_test(moss):
    with Simulation(moss) as simulation, simulation.gpu.make_current():
        textures = simulation.state_textures
        erase_pass = simulation.gpu.get_cached_pass("step/erase.frag", textures.shader_config)
        with pytest.raises(AssertionError, match="radius"):
            erase_pass(textures.surface, stroke=(0, 0, 1, 1), raduis=3)
