"""Device selection, and the fallback from a GPU. A trainer on the CPU stands in for the GPU's."""

import pytest
import torch

from nca_viewer import NcaError, prepare_picture, train_model
from nca_viewer.training import factory, loop
from nca_viewer.training.trainer import Trainer
from support import ASTRONAUT_PATH


@pytest.fixture
def photo():
    return prepare_picture(ASTRONAUT_PATH, grid=(30, 10), hidden=8)


def install_fake_gpu(monkeypatch, device, on_iteration):
    """Make `device` available, and call `on_iteration(trainer)` before each iteration on it."""

    class FakeTrainer(Trainer):
        def __init__(self, model, config, device, *arguments, **keywords):
            super().__init__(model, config, "cpu", *arguments, **keywords)
            self.is_on_gpu = device != "cpu"

        def run_iteration(self, progress):
            if self.is_on_gpu:
                on_iteration(self)
            return super().run_iteration(progress)

    monkeypatch.setattr(factory, "Trainer", FakeTrainer)
    monkeypatch.setattr(factory, "time", loop.time)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: device == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: device == "mps")


@pytest.mark.parametrize("failing_iteration", [0, 10])
def test_train_model_on_failing_gpu_falls_back_to_cpu_settings_only_for_auto_device(
    photo, failing_iteration, monkeypatch, caplog
):
    def raise_out_of_memory(trainer):
        if trainer.iteration == failing_iteration:
            raise torch.OutOfMemoryError("CUDA out of memory")

    install_fake_gpu(monkeypatch, "cuda", raise_out_of_memory)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    with pytest.raises(NcaError, match='use `device="cpu"`'):
        train_model(photo, iterations=12, device="cuda")
    reports = []
    train_model(photo, iterations=12, on_progress=reports.append)
    assert "falling back to the CPU" in caplog.text
    assert [item.iteration for report in reports for item in report.records] == list(range(1, 13))
    config = reports[-1].config
    assert (reports[-1].device, config.batch_size) == ("cpu", 3)
    assert (config.optimizer.learning_rate, config.active_cells.count) == (0.016, 4000)


def test_train_model_on_gpu_with_failing_loss_raises_without_a_fallback(photo, monkeypatch, caplog):
    install_fake_gpu(monkeypatch, "cuda", lambda _: None)
    with pytest.raises(RuntimeError, match="must match the size"):
        train_model(photo, iterations=1, loss=lambda states, target: (states - target).sum())
    assert "falling back" not in caplog.text


@pytest.mark.parametrize(
    ("extra_ticks", "budget", "expected_device"),
    [
        (1, {"minutes": 0.01}, "cpu"),
        (-0.5, {"minutes": 0.01}, "mps"),
        (-0.5, {"iterations": 2}, "cpu"),  # A repeatable run must not depend on a timing.
    ],
)
def test_train_model_with_mps_selects_the_faster_device_for_a_timed_run(
    photo, extra_ticks, budget, expected_device, monkeypatch
):
    def advance_clock(_):
        loop.time.iteration_count += extra_ticks

    install_fake_gpu(monkeypatch, "mps", advance_clock)
    reports = []
    train_model(photo, on_progress=reports.append, **budget)
    assert reports[-1].device == expected_device
