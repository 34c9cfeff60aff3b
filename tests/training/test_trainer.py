"""`Trainer`, driven by iteration counts."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nca_viewer import Decoder, Rule, Simulation, get_train_config, prepare_picture
from nca_viewer.model.metrics import compute_psnr
from nca_viewer.presets import PRESETS
from nca_viewer.presets.train_config import DEFAULT_CRITIC
from nca_viewer.training import runner
from nca_viewer.training.devices import configure_cuda, configure_torch, open_executor
from nca_viewer.training.trainer import IterationPlan, Trainer
from support import ASTRONAUT_PATH, MOSS_IMAGE_PATH, make_general_case, make_random_case

IMAGE_KINDS = [name for name, preset in PRESETS.items() if not preset.is_texture]
TEXTURE_KINDS = [
    pytest.param(name, marks=pytest.mark.downloads(DEFAULT_CRITIC))
    for name in sorted(PRESETS.keys() - IMAGE_KINDS)
]


class HostTensorDetector(TorchDispatchMode):
    """Fails on an operator with a CPU tensor as its input, which a CUDA graph cannot replay."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        tensors = [item for item in tree_leaves((args, kwargs)) if torch.is_tensor(item)]
        assert all(tensor.is_meta for tensor in tensors), operator
        assert operator != torch.ops.aten.lift_fresh.default, "torch.tensor copies from the host"
        return operator(*args, **(kwargs or {}))


def make_trainer(model, device="cpu", **overrides):
    return Trainer(model, get_train_config(model, overrides), device, random_seed=0)


def run_iterations(trainer, count):
    """Run a whole schedule, and return each iteration's loss."""
    return [float(trainer.run_iteration(index / count)[0]) for index in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("kind", IMAGE_KINDS)
def test_trainer_for_each_image_preset_increases_psnr(kind):
    """A texture does not match its target cell by cell: see test_texture_task.py."""
    model = prepare_picture(ASTRONAUT_PATH, kind=kind)
    trainer = make_trainer(model)
    iteration_count, min_psnr_gain = (300, 12) if model.rule.frequencies else (400, 5)
    run_iterations(trainer, iteration_count)
    with Simulation(trainer.export_model(), seed=0) as simulation:
        initial_psnr = compute_psnr(simulation.state, model.target_state, model.rule.layout)
        simulation.step(60)
        final_psnr = compute_psnr(simulation.state, model.target_state, model.rule.layout)
    assert final_psnr > initial_psnr + min_psnr_gain


def test_trainer_for_trained_model_starts_from_its_exact_weights(portrait):
    w1, w2 = (tensor.detach().numpy() for tensor in make_trainer(portrait).weights.update)
    assert np.array_equal(w1[:, :-1], portrait.layers[0].matrix.values)
    assert np.array_equal(w1[:, -1], portrait.layers[0].bias)
    assert np.array_equal(w2, portrait.layers[1].matrix.values)


def test_fake_quantize_gives_the_matrices_that_int8_export_saves(portrait):
    weights = make_trainer(portrait).weights
    w1, w2 = weights.fake_quantize(portrait.rule.update_network).update
    exported_layers = weights.export_model(portrait, "int8").layers
    for actual, layer in zip((w1[:, :-1], w2), exported_layers, strict=True):
        assert np.allclose(actual.detach(), layer.matrix.values, atol=1e-6)
    assert torch.autograd.grad(w2.sum(), weights.update[1])[0].unique().tolist() == [1]


def test_run_iteration_with_dense_rollout_matches_sparse_loss_and_gradients(moss, monkeypatch):
    results = []
    for is_sparse in (True, False):
        monkeypatch.setattr(runner, "supports_gradients", lambda _, value=is_sparse: value)
        trainer, gradients = make_trainer(moss), []
        trainer.optimizer.apply_gradients = gradients.extend
        results.append([100 * trainer.run_iteration(0.9)[0], *gradients])
    assert results[0][1].norm() > 0.9
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_run_iteration_on_three_threads_equals_one_thread():
    model = prepare_picture(ASTRONAUT_PATH, grid=(40, 12), hidden=8)
    serial_trainer, parallel_trainer = (make_trainer(model, batch_size=4) for _ in range(2))
    with configure_torch(), open_executor(3) as executor:
        parallel_trainer.use_threads(executor, 3)
        assert run_iterations(parallel_trainer, 10) == run_iterations(serial_trainer, 10)
    assert 30 < parallel_trainer.pool.samples.ages.sum() <= 40
    torch.testing.assert_close(
        parallel_trainer.get_state(), serial_trainer.get_state(), atol=0, rtol=0
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", IMAGE_KINDS + TEXTURE_KINDS)
def test_iteration_on_meta_device_reads_no_tensor_on_the_host(kind):
    """A meta tensor has no data, so a read or a data-dependent shape raises."""
    model = prepare_picture(ASTRONAUT_PATH, kind=kind)
    if kind in ("sprite", "lawn"):
        model = replace(model, rule=replace(model.rule, decoder=Decoder(hidden=4), noise=0.1))
    overrides = {
        "batch_size": 2,
        "pool": {"crowded_fraction": 0.5 * (kind == "moss"), "drift_tolerance": 0.1},
        "damage": {"stroke_probability": 0.5, "cut_probability": 0.5, "mean_graft_count": 0.2},
    }
    trainer = make_trainer(model, "meta", **overrides)
    plan = IterationPlan(step_count=2, allows_strokes=True, is_quantized=True)
    trainer.update_weights(plan)  # Fills the caches, as the warm-up before a capture does.
    with HostTensorDetector():
        trainer.update_weights(plan)
    assert all(tensor.is_meta for tensor in trainer.get_state().values())


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("kind", ["moss", "portrait"])
def test_run_iteration_replayed_from_cuda_graphs_equals_eager_iterations(kind):
    model = prepare_picture(MOSS_IMAGE_PATH, kind=kind, background="keep")
    with configure_cuda(is_repeatable=True):
        graphed_trainer, eager_trainer = (make_trainer(model, "cuda") for _ in range(2))
        eager_trainer._run_plan = eager_trainer.update_weights
        assert run_iterations(graphed_trainer, 40) == run_iterations(eager_trainer, 40)


@pytest.mark.parametrize("make_case", [make_random_case, make_general_case])
@pytest.mark.parametrize("random_seed", range(12))
def test_trainer_with_random_rule_updates_every_layer_and_validates(make_case, random_seed):
    rule = replace(make_case(random_seed)[0].rule, fire_rate=1)
    kind = "portrait" if rule.layout.name == "braille" else "pixels"
    photo = replace(prepare_picture(ASTRONAUT_PATH, kind=kind, grid=(16, 12)), rule=rule)
    # Small weights, because a unit that a rule's bounds clamp has no gradient.
    overrides = {"init_scale": 0.3, "rollout_step_range": (2, 3), "pool": {"reseed_fraction": 1}}
    trainer = make_trainer(photo, iterations=4, **overrides)
    initial_weights = [tensor.detach().clone() for tensor in trainer.weights.tensors]
    assert np.isfinite(run_iterations(trainer, 4)).all()
    assert not any(map(torch.equal, initial_weights, trainer.weights.tensors))
    assert np.isfinite(trainer.evaluate_model(trainer.export_model()).psnr)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule_fields",
    [
        {"channels": 27, "hidden": (64, 64, 64), "activation": "leaky_relu"},
        {"filters": "learned", "activation": "tanh", "mask_edge": "wrap", "perception_scales": 2},
        {"channels": 3, "alive_mask": False, "gain": 0.5, "offset": 0.5, "activation": "sine"},
        {"decoder": Decoder(hidden=(32, 32), pixels_per_cell=2)},
    ],
)
def test_trainer_with_custom_rule_learns_a_small_image(rule_fields):
    photo = prepare_picture(MOSS_IMAGE_PATH, kind="pixels", grid=(12, 12))
    rule = Rule(frequencies=(1.5, 4, 8, 12), **rule_fields)
    photo = replace(photo, rule=rule, seeds=photo.seeds * rule.alive_mask)
    # By default, 300 iterations would start from the seed only three times.
    trainer = make_trainer(photo, iterations=300, pool={"reseed_fraction": 0.1})
    initial_psnr = trainer.evaluate_model(trainer.export_model()).psnr
    run_iterations(trainer, 300)
    assert trainer.evaluate_model(trainer.export_model()).psnr > max(initial_psnr + 4, 17)


@pytest.mark.parametrize(("reseed_fraction", "expected_max_age"), [(1, 1), (0, 6)])
def test_pool_without_damage_ages_its_samples_unless_all_are_reseeded(
    moss, reseed_fraction, expected_max_age
):
    """These are Distill's growing and persistent regimes."""
    overrides = {
        "rollout_step_range": (2, 2),
        "pool": {"size": 8, "reseed_fraction": reseed_fraction},
        "damage": {"sample_fraction": 0},
        "loss": {"auxiliary_weight": 0},
    }
    trainer = make_trainer(moss, **overrides)
    run_iterations(trainer, 12)
    assert expected_max_age <= trainer.pool.samples.ages.max() < 2 * expected_max_age
