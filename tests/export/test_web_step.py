"""The exported page's step, against recorded steps and the reference implementation."""

from dataclasses import replace

import numpy as np
import pytest

import reference
from nca_viewer import Simulation
from nca_viewer.export.web.publishing import WebBundle
from nca_viewer.model.merge import merge_textures
from support import (
    ALL_PUBLISHED_MODELS,
    SETTING_CHANGES,
    get_step_pairs,
    load_published_model,
    make_alive_state,
    make_case_for_rule,
    make_counting_model,
    make_general_case,
    make_random_case,
    make_random_model,
    make_random_texture,
)
from web_pages import AUTOMATON, step_in_page, stop_stepping

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("skip_growth")]

# Each script makes Chromium imitate a device that cannot write more than four float textures.
FOUR_DRAW_BUFFERS_SCRIPT = """{
    const gl = WebGL2RenderingContext.prototype, { getParameter, drawBuffers } = gl;
    gl.getParameter = function (name) {
        return name == gl.MAX_DRAW_BUFFERS ? 4 : getParameter.call(this, name);
    };
    gl.drawBuffers = function (buffers) {
        if (buffers.length > 4) console.error(`${buffers.length} draw buffers`);
        drawBuffers.call(this, buffers);
    };
}"""
FOUR_FLOAT_ATTACHMENTS_SCRIPT = """{
    const gl = WebGL2RenderingContext.prototype, { checkFramebufferStatus } = gl;
    gl.checkFramebufferStatus = function (target) {
        const fifth = gl.COLOR_ATTACHMENT4, type = gl.FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE;
        if (this.getFramebufferAttachmentParameter(target, fifth, type)) return 0x8CDD;
        return checkFramebufferStatus.call(this, target);
    };
}"""


def assert_step_and_reset_match_reference(page, model, state):
    stop_stepping(page)
    expected_state = reference.compute_step(model, state)
    assert np.abs(step_in_page(page, state, fireRate=1) - expected_state).max() < 1e-4
    code = f"(a => (a.seed = 3, a.reset(), a.step(), [...a.state]))({AUTOMATON})"
    with Simulation(model, seed=3) as simulation:
        expected_state = reference.compute_step(model, simulation.state)
    assert np.abs(page.evaluate(code) - expected_state.ravel()).max() < 1e-4


@pytest.mark.outside
@pytest.mark.parametrize("name", ALL_PUBLISHED_MODELS)
def test_step_matches_published_model_outputs(open_page, name):
    model, recorded_steps = load_published_model(name)
    page, seeds = None, ((1, 1),) * model.rule.alive_mask
    for state, expected_state in get_step_pairs(recorded_steps):
        if not page or model.grid != state.shape[1::-1]:
            model = replace(model, grid=state.shape[1::-1], seeds=seeds)
            stop_stepping(page := open_page(model, viewport={"width": 60, "height": 60}))
        assert np.abs(step_in_page(page, state, fireRate=1) - expected_state).max() < 1e-4


@pytest.mark.parametrize("random_seed", range(12))
def test_random_rule_matches_reference_with_four_draw_buffers(open_page, random_seed):
    model, state = make_general_case(random_seed)
    page = open_page(model, script=FOUR_DRAW_BUFFERS_SCRIPT)
    assert_step_and_reset_match_reference(page, model, state)


@pytest.mark.parametrize("script", ["", FOUR_FLOAT_ATTACHMENTS_SCRIPT], ids=["eight", "four"])
def test_rule_with_most_samplers_matches_reference(open_page, script):
    rule = make_general_case(1)[0].rule
    rule = replace(rule, channels=32, seed_cell=None, ramps=True, noise=0.1)
    model, state = make_case_for_rule(rule, np.random.default_rng(0), grid_sides=[22])
    assert_step_and_reset_match_reference(open_page(model, script=script), model, state)


@pytest.mark.parametrize("random_seed", [0, 1, 3, 8])
def test_random_rule_with_up_to_16_channels_matches_reference(open_page, random_seed):
    model, state = make_random_case(random_seed)
    assert_step_and_reset_match_reference(open_page(model), model, state)


def test_rule_with_widest_layer_matches_reference(open_page):
    model, state = make_random_case(6)
    rule = replace(model.rule, hidden=512, filters=model.rule.filters * 4)
    model = make_random_model(rule, model.grid, np.random.default_rng(0))
    assert_step_and_reset_match_reference(open_page(model), model, state)


@pytest.mark.parametrize("alignment", ["uniform", "polar"])
def test_rotated_rule_with_ramps_matches_reference(open_page, alignment):
    model = make_random_texture((9, 7), ramps=True)
    page = open_page(model, export_options={"rotation": 70, "alignment": alignment})
    stop_stepping(page)
    state = np.random.default_rng(0).normal(0, 0.4, (7, 9, model.rule.channels)).astype("f4")
    expected = reference.compute_step(model, state, angle_degrees=70, alignment=alignment)
    assert np.abs(step_in_page(page, state, fireRate=1) - expected).max() < 1e-4


@pytest.mark.parametrize("channel_count", [12, 16, 27])
def test_merged_textures_keep_side_mask_after_damage(open_page, tmp_path, channel_count):
    textures = [make_random_texture((37, 20), channels=channel_count, hidden=n) for n in (3, 5)]
    with Simulation(model := merge_textures(*textures)) as simulation:
        simulation.damage(9, 7, 5, side=1)
        side_mask = simulation.state[..., -1]
        WebBundle(simulation, None, "nca-pair").write_page(tmp_path / "page.html")
    stop_stepping(page := open_page(script=FOUR_DRAW_BUFFERS_SCRIPT))
    code = f"(a => (a.fireRate = 1, a.step(), a.damage(9, 7, 9), [...a.state]))({AUTOMATON})"
    state = np.reshape(page.evaluate(code), (20, 37, -1))
    assert side_mask.sum() == 81 and np.array_equal(state[..., -1], side_mask)
    assert not state[7, 9, :-1].any() and state[7, 30, :channel_count].all()
    expected_state = reference.compute_step(model, state)
    assert np.abs(step_in_page(page, state, fireRate=1) - expected_state).max() < 1e-4


@pytest.mark.parametrize("has_alive_mask", [False, True])
def test_steps_with_changing_settings_match_the_engine(open_page, has_alive_mask):
    model = make_counting_model(has_alive_mask)
    stop_stepping(page := open_page(model))
    state = make_alive_state(model.grid)
    state[:, 5:, 3] = 0
    all_changes = [{"seed": 3, "steps": 0}, *SETTING_CHANGES]
    code = f"""([state, allChanges]) => {{
        const automaton = Object.assign({AUTOMATON}, {{ state }});
        for (const {{ fire_rate: fireRate = automaton.fireRate, ...changes }} of allChanges) {{
            Object.assign(automaton, {{ fireRate, ...changes }}).step();
        }}
        return [...automaton.state];
    }}"""
    with Simulation(model) as simulation:
        simulation.state = state
        for changes in all_changes:
            for name, value in changes.items():
                setattr(simulation, name, value)
            simulation.step()
        expected_values = simulation.state.ravel().tolist()
    assert page.evaluate(code, [state.ravel().tolist(), all_changes]) == expected_values
