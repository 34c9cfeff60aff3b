"""Channel roles: which channels training supervised."""

from dataclasses import replace

import numpy as np
import pytest

from nca_viewer import Simulation, load_model, save_model, train_model
from nca_viewer.model.channels import get_channel_roles
from nca_viewer.model.merge import merge_textures
from support import ROOT


def get_supervised_names(model):
    return [role.name for role in get_channel_roles(model) if role.is_supervised]


@pytest.mark.parametrize(
    "source", ["parrot", "octopus", "moss", ROOT / "tests" / "samples" / "moss-v1.json"]
)
def test_auxiliary_channels_of_an_older_file_hold_the_functions_that_they_are_named_after(source):
    model = load_model(source)
    roles, (wavelength,) = get_channel_roles(model), model.auxiliary_wavelengths
    with Simulation(model, grid=(48, 48), seed=0) as simulation:
        simulation.step(100)
        state, (seed_position,) = simulation.state, model.get_seed_positions((48, 48))
    alive_mask = state[..., 3] > 0.9
    assert [role.is_supervised for role in roles] == [True] * 10 + [False] * 6
    for channel in range(4, 10):
        function, axis = roles[channel].name.split()
        offsets = alive_mask.nonzero()["yx".index(axis)] - seed_position["xy".index(axis)]
        phases = 2 * np.pi * offsets / wavelength + np.pi / 4
        expected = {"ramp": offsets, "sin": np.sin(phases), "cos": np.cos(phases)}[function]
        assert np.corrcoef(state[alive_mask][:, channel], expected)[0, 1] > 0.9


@pytest.mark.parametrize(
    "name, expected",
    [
        ("regenerating", ["red", "green", "blue", "alive"]),
        ("portrait", ["ink"] * 8 + ["alive"]),
        ("butterfly", ["red", "green", "blue", "alive"]),
        ("coral", ["red", "green", "blue"]),
        ("lava", []),
    ],
)
def test_model_without_an_auxiliary_loss_has_no_supervised_hidden_channel(name, expected):
    assert get_supervised_names(load_model(name)) == expected


def test_pair_ends_in_a_paint_channel_and_an_untrained_photo_has_no_supervised_one(moss):
    assert (
        get_channel_roles(merge_textures(*map(load_model, ("coral", "glass"))))[-1].name == "paint"
    )
    assert get_supervised_names(moss.without_layers()) == []


@pytest.mark.slow
def test_trained_model_records_the_auxiliary_loss_that_shaped_it(moss, tmp_path):
    def run_training(model, loss_config, **options):
        config = {"loss": loss_config, "rollout_step_range": (1, 2), "pool": {"size": 8}}
        config["validation"] = {"growth_steps": 2, "checks_stability": False, "selects_best": False}
        return train_model(model, iterations=1, device="cpu", seed=0, config=config, **options)

    photo = replace(moss.without_layers(), name="photo")
    supervised_model = run_training(photo, {"auxiliary_wavelengths": (6, 12)})
    save_model(supervised_model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").auxiliary_wavelengths == (6, 12)
    assert len(get_supervised_names(supervised_model)) == 14
    assert run_training(photo, {"auxiliary_weight": 0}).auxiliary_wavelengths == ()
    assert run_training(photo, {}, loss=lambda states, _: states.mean()).auxiliary_wavelengths == ()
    assert run_training(moss, {"auxiliary_weight": 0}).auxiliary_wavelengths == (4,)
