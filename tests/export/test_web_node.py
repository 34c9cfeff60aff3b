"""The web host's modules in Node, which has no DOM."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from browsers import require_executable
from nca_viewer import Simulation, export_web, load_model
from nca_viewer.engine.reseeder import AutoReseeder
from nca_viewer.export.web.publishing import WebBundle
from nca_viewer.export.web.script import read_asset

pytestmark = pytest.mark.slow

EDIT_FRAME_INDEX = 4  # After two checks of the undamaged state.
# Replays recorded states, and prints the reseeder's action for each.
REPLAY_SCRIPT = """
import { readFileSync } from "node:fs";
const { manifest, frames } = JSON.parse(readFileSync(0));
const automaton = { manifest };
const reseeder = new AutoReseeder(automaton);
console.log(JSON.stringify(frames.map(({ steps, lastEditStep, alive }) => {
  let action = [];
  automaton.readAlivePositions = () => alive;
  automaton.reset = () => { action = null; };
  automaton.plantSeeds = (positions) => { action = positions; };
  Object.assign(automaton, { steps, lastEditStep });
  reseeder.update();
  return action;
})));
"""


def run_node(*arguments, stdin=None):
    process = subprocess.run(
        [require_executable("node"), *arguments], input=stdin, capture_output=True, text=True
    )
    assert process.returncode == 0 and not process.stderr, process.stderr
    return process.stdout


@pytest.mark.parametrize("suffix", [".mjs", ".cjs"])
def test_importing_an_export_in_node_has_no_effect(moss, tmp_path, suffix):
    export_web(moss, tmp_path / "nca.js")
    url = (tmp_path / "nca.js").rename(tmp_path / f"nca{suffix}").as_uri()
    code = f"""const countGlobals = () => Reflect.ownKeys(globalThis).length;
        const initialCount = countGlobals();
        import({json.dumps(url)}).then(() => console.log(countGlobals() - initialCount))"""
    assert run_node("-e", code).strip() == "0"


def make_top_eraser(row_index):
    return lambda simulation: simulation.damage(
        -999, row_index - 500, 500, to=(999, row_index - 500)
    )


def erase_first_seed(simulation):
    simulation.damage(*simulation.model.seeds[0], 12)
    simulation.fire_rate = 0  # Prevents regrowth before the reseeder's next check.


def shift_right(simulation):
    simulation.state = np.roll(simulation.state, 8, axis=1)


def erase_center(simulation):
    simulation.damage(*simulation.model.seeds[0], 4)


@pytest.mark.parametrize(
    ("name", "changes", "rotation", "edit", "expected_action"),
    [
        ("parrot", {}, 0, make_top_eraser(61.15), "reset"),
        ("parrot", {}, 0, erase_center, "none"),
        ("parrot", {}, 135, erase_center, "none"),
        ("octopus", {}, 90, shift_right, "reset"),
        ("octopus", {"target": None}, 0, shift_right, "reset"),
        ("moss", {}, 0, erase_center, "none"),
        ("moss", {}, 0, erase_first_seed, "reset"),
        ("moss", {"kind": "pixels"}, 0, erase_first_seed, "plant"),
        ("meadow", {}, 0, erase_first_seed, "none"),
        ("meadow", {}, 0, make_top_eraser(490), "reset"),
        ("portrait", {}, 0, erase_first_seed, "plant"),
    ],
)
def test_python_and_javascript_reseed_alike(name, changes, rotation, edit, expected_action):
    model = replace(load_model(name), **changes)
    frames, actions = [], []
    with Simulation(model, seed=1) as simulation:
        simulation.rotation = rotation
        reseeder = AutoReseeder(simulation)
        manifest = WebBundle(simulation, None, None).manifest  # This steps the simulation.
        for frame_index in range(28):
            simulation.step(15)
            alive_positions = np.argwhere(model.rule.get_alive_mask(simulation.state))[
                :, ::-1
            ].tolist()
            frames.append(
                {
                    "steps": simulation.steps,
                    "lastEditStep": simulation.last_edit_step,
                    "alive": alive_positions,
                }
            )
            actions.append(reseeder.get_missing_seeds(len(alive_positions)))
            if actions[-1] != []:
                break
            if frame_index == EDIT_FRAME_INDEX:
                edit(simulation)

    assert len(actions) > EDIT_FRAME_INDEX + 1
    assert expected_action == (
        "reset" if actions[-1] is None else "plant" if actions[-1] else "none"
    )
    code = read_asset("host/reseeder.js") + REPLAY_SCRIPT
    stdin = json.dumps({"manifest": manifest, "frames": frames})
    assert run_node("--input-type=module", "-e", code, stdin=stdin).strip() == json.dumps(
        actions, separators=(",", ":")
    )


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(("edit", "is_reset"), [(erase_center, False), (shift_right, True)])
def test_reseeder_detects_displacement_without_undamaged_baseline(rotation, edit, is_reset):
    with Simulation(load_model("parrot"), seed=1) as simulation:
        simulation.rotation = rotation
        reseeder = AutoReseeder(simulation)
        simulation.step(200)
        edit(simulation)
        actions = []
        for _ in range(3):
            simulation.step(45)
            actions.append(
                reseeder.get_missing_seeds(simulation.renderer.compute_stats().alive_count)
            )
    assert (None in actions) == is_reset
