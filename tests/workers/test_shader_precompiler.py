import pytest

from nca_viewer import Decoder
from nca_viewer.engine.headless import get_headless_context
from nca_viewer.session.player import Player
from nca_viewer.sources import LoadedSource
from nca_viewer.views.style import Style
from nca_viewer.workers import shader_precompiler
from nca_viewer.workers.shader_precompiler import PrecompilerQueue, ShaderPrecompiler
from support import make_random_texture
from xvfb import wait_until


@pytest.fixture
def simulation(moss, monkeypatch):
    """A pane's simulation. Any finite compile time counts as a cache hit."""
    monkeypatch.setattr(shader_precompiler, "CACHE_HIT_SECONDS", 3600)
    return Player(LoadedSource([moss]), Style(), get_headless_context()).simulation


@pytest.mark.slow
def test_pane_simulation_is_specialized_only_by_the_precompiler(simulation):
    queue = PrecompilerQueue()
    queue.set_simulations([simulation])
    simulation.step(2000)
    assert not simulation.stepper.is_specialized
    wait_until(lambda: queue.poll_compilation(1) or simulation.stepper.is_specialized)


@pytest.mark.slow
def test_pane_decoder_is_specialized_first_and_draws_the_same_image(monkeypatch):
    monkeypatch.setattr(shader_precompiler, "CACHE_HIT_SECONDS", 3600)
    model, queue = make_random_texture(decoder=Decoder("rgb", 6)), PrecompilerQueue()
    simulation = Player(LoadedSource([model]), Style(), get_headless_context()).simulation
    simulation.step(3)
    image, decoder = simulation.image(), simulation.renderer.decoded_image.decoder
    simulation.image(size=(2400, 1600))
    assert not decoder.is_specialized
    queue.set_simulations([simulation])
    wait_until(lambda: queue.poll_compilation(1) or decoder.is_specialized)
    queue.set_simulations([])
    assert not simulation.stepper.is_specialized and simulation.image() == image


def test_precompiler_does_not_specialize_if_the_worker_has_another_device(simulation, monkeypatch):
    monkeypatch.setattr(simulation.gpu, "renderer_name", "another device")
    precompiler = ShaderPrecompiler(simulation)
    wait_until(lambda: precompiler.poll_compilation(1) or not precompiler.has_work)
    assert not simulation.stepper.is_specialized


def test_queue_kills_the_worker_of_a_removed_simulation(simulation, monkeypatch):
    killed_workers, original_kill = [], shader_precompiler.WorkerProcess.kill
    monkeypatch.setattr(
        shader_precompiler.WorkerProcess,
        "kill",
        lambda self: killed_workers.append(original_kill(self)),
    )
    queue = PrecompilerQueue()
    queue.set_simulations([simulation])
    queue.poll_compilation(1)
    queue.set_simulations([simulation])
    assert not killed_workers
    queue.set_simulations([])
    assert len(killed_workers) == 1
