"""Benchmarks the window at 1280×800: `PYTHONPATH=tests python tests/timing/window.py [FILE…]`.

A FILE is a photo, a multi-model file or a directory of models.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from nca_viewer import cli
from nca_viewer.formats.file_types import detect_file_type
from nca_viewer.session.scheduler import UNLIMITED_RATE
from nca_viewer.sources import load_source
from nca_viewer.ui.main_loop import MainLoop
from support import ROOT
from xvfb import virtual_display

# Runs the CLI until its first step. MainLoop is patched only after the CLI has imported it, so that
# the import order is that of a real launch.
FIRST_STEP_SCRIPT = """
import contextlib, os
from nca_viewer import cli, import_setup
def exit_after_first_step(loop):
    loop.draw_frame()
    loop.app.player.simulation.step()
    loop.app.player.simulation.wait()
    os._exit(0)
@contextlib.contextmanager
def patch_after_imports(disable_gc=import_setup.disable_gc):
    with disable_gc():
        yield
    from nca_viewer.ui.main_loop import MainLoop
    MainLoop.run = exit_after_first_step
import_setup.disable_gc = patch_after_imports
cli.main([])"""
TIMEOUT_SECONDS = 90
STANDBY_SECONDS = 20  # Enough for the standby worker's imports.
# It lasts about 4 seconds, in the middle of the canvas.
XDOTOOL_DRAG = (
    "mousemove 600 400 mousedown 1 "
    + "mousemove 640 300 sleep .03 mousemove 560 320 sleep .03 " * 65
)


def measure_frame_rate(loop: MainLoop, label, duration_seconds=4, drag=False):
    """Run for `duration_seconds`, dragging the mouse if `drag`; print frame and step rates."""
    xdotool = subprocess.Popen(["xdotool", *(XDOTOOL_DRAG * drag + "mouseup 1").split()])
    simulation, has_painted = loop.app.player.simulation, False
    start_time, start_cpu_time = time.monotonic(), time.process_time()
    start_step, durations = simulation.steps, []
    while (now := time.monotonic()) < start_time + duration_seconds:
        loop.run_iteration()
        durations.append(time.monotonic() - now)
        has_painted |= loop.app.pointer.is_brush_down
    print(
        f"{label:24}{len(durations) / duration_seconds:5.1f} iterations/s, "
        f"longest {1000 * max(durations):4.0f} ms, "
        f"{(simulation.steps - start_step) / duration_seconds:5.0f} steps/s, "
        f"{100 * (time.process_time() - start_cpu_time) / duration_seconds:5.1f}% CPU",
        "FAILED: the drag missed the canvas" * (drag and not has_painted),
    )
    xdotool.wait()


def measure_wait(loop: MainLoop, label, condition, start_time):
    """Run until `condition()`, and print the time since `start_time`."""
    while not (is_met := condition()) and time.monotonic() < start_time + TIMEOUT_SECONDS:
        loop.run_iteration()
    print(f"  {label} after {time.monotonic() - start_time:.1f} s", "" if is_met else "FAILED")


def measure_action(loop: MainLoop, label, action):
    """Call `action`, and print the longest frame and the time until its file is saved."""
    app, durations = loop.app, []
    start_time = frame_time = time.monotonic()
    with app.window.gpu.make_current():
        action()
    while not durations or app.workspace.save_queue.is_busy or app.web_export.future:
        loop.draw_frame()
        durations.append(time.monotonic() - frame_time)
        frame_time += durations[-1]
    duration_seconds, max_frame_ms = frame_time - start_time, 1000 * max(durations)
    print(f"  {label:22}longest frame {max_frame_ms:4.0f} ms, done in {duration_seconds:.1f} s")


def measure_saves(loop: MainLoop, action_names=()):
    """Measure each of the named save actions; by default, all of them."""
    captures = loop.app.captures

    def save_render(save_method, suffix, long_side):
        captures.long_side = long_side
        save_method(suffix)

    save_image = partial(save_render, captures.save_image)
    actions = {
        "screenshot": captures.save_screenshot,
        "state": captures.save_state,
        "copy text": partial(captures.copy_text, len),
        **{suffix: partial(save_image, suffix, 1920) for suffix in (".png", ".svg", ".txt")},
        ".png, 8192 wide": partial(save_image, ".png", 8192),
        "loop": partial(save_render, captures.save_looping_animation, ".gif", 480),
        "web page": loop.app.web_export.start_export,
        "Shadertoy": loop.app.web_export.start_shader_export,
    }
    for name in action_names or actions:
        measure_action(loop, name, actions[name])
    loop.app.web_export.close_dialog()


def measure_opening(loop: MainLoop, path):
    """Print the latency of each stage of opening the picture at `path`."""
    training, start_time = loop.app.training, time.monotonic()
    print(f"opening {os.path.relpath(path)}")
    loop.app.open_source(str(path))
    measure_wait(loop, "displayed", lambda: training.is_open, start_time)
    measure_wait(loop, "cut out", lambda: not training.has_unapplied_edit, start_time)
    measure_wait(loop, "cut out for both kinds", lambda: not training.is_preparing, start_time)


def measure_training(loop: MainLoop, path, waits_until_learnt=False):
    """As `measure_opening`, and then for each stage of training the picture."""
    training = loop.app.training

    def has_learnt():
        update = training.latest_update
        return not training.worker or (update and update.meets_quality_threshold)

    measure_opening(loop, path)
    if training.is_open and not training.has_unapplied_edit:
        start_time = time.monotonic()
        print(f"training it as {training.preprocessor.options.kind}")
        training.start_training()
        measure_wait(loop, "first weights", lambda: not loop.app.player.is_static, start_time)
        if waits_until_learnt:
            measure_wait(loop, "learnt", has_learnt, start_time)
    training.close_image()


def measure_model_switching(loop: MainLoop, path):
    """Print the frame rate and the latency while stepping through the models at `path`."""
    loop.app.open_source(path)
    measure_frame_rate(loop, "opening a file")
    latencies = []
    for _ in range(5):
        start_time = time.monotonic()
        loop.app.open_adjacent_entry(1)
        loop.draw_frame()
        latencies.append(time.monotonic() - start_time)
        measure_frame_rate(loop, "  the next model", 0.7)
    print(f"the next model is displayed within {1000 * max(latencies):.0f} ms")


def open_bundled_model(loop: MainLoop, name, duration_seconds=3):
    """Print the time until the model `name` is displayed, and the frame rate afterwards."""
    player, start_time = loop.app.player, time.monotonic()
    loop.app.open_source(name)
    measure_wait(loop, f"{name} open", lambda: player.simulation.model.name == name, start_time)
    measure_frame_rate(loop, f"growing {name}", duration_seconds)


def measure_portrait(loop: MainLoop):
    """Measure painting, saving, recording and the extreme step rates."""
    recorder, scheduler = loop.app.recorder, loop.app.player.scheduler
    measure_frame_rate(loop, "growing", 6)
    measure_frame_rate(loop, "painting", drag=True)
    measure_saves(loop)
    for suffix in (".gif", ".webp", ".mp4"):
        recorder.suffix = suffix
        measure_action(loop, f"start {suffix}", recorder.toggle_recording)
        measure_frame_rate(loop, f"painting, to {suffix}", drag=True)
        measure_action(loop, f"end {suffix}", recorder.toggle_recording)
    scheduler.set_step_rate(UNLIMITED_RATE)
    measure_frame_rate(loop, "unlimited", 2)
    scheduler.set_step_rate(30)
    scheduler.set_paused(True)
    measure_frame_rate(loop, "pausing", 1)
    measure_frame_rate(loop, "paused", 2)
    scheduler.set_paused(False)


def measure_bundled_models(loop: MainLoop):
    """Measure a decoded model, changes of model, and four panes."""
    player = loop.app.player
    open_bundled_model(loop, "butterfly", 5)
    measure_frame_rate(loop, "painting", drag=True)
    measure_saves(loop, action_names=(".png",))
    open_bundled_model(loop, "meadow")
    open_bundled_model(loop, "moss")
    for _ in range(3):
        player.duplicate_pane()
        player.simulation.wind = 1
    measure_frame_rate(loop, "adding three panes")
    measure_frame_rate(loop, "painting on four", drag=True)
    player.close_other_panes()


def measure_large_grid(loop: MainLoop):
    """Measure the saves that must first copy a million cells."""
    player = loop.app.player
    player.replace_model(load_source("coral"), grid=(1024, 1024))
    player.simulation.step(2)
    player.scheduler.set_paused(True)
    loop.draw_frame()  # A paused window would not draw the new grid until the first save.
    measure_frame_rate(loop, "1024×1024, paused", 2)
    measure_saves(loop, action_names=("state", ".png"))


def run_benchmarks(loop: MainLoop):
    """Replace `MainLoop.run`: measure each scenario in turn."""
    measure_portrait(loop)
    for path in sys.argv[1:]:
        if detect_file_type(path) == "image":
            measure_opening(loop, path)
            open_bundled_model(loop, "portrait", STANDBY_SECONDS)
            measure_training(loop, path, waits_until_learnt=True)
        else:
            measure_model_switching(loop, path)
    measure_training(loop, ROOT / "assets" / "logo.png")
    measure_bundled_models(loop)
    measure_large_grid(loop)


def measure_launch(label, environment):
    """Print the time from launching a new process to its first step."""
    start_time = time.monotonic()
    subprocess.run([sys.executable, "-c", FIRST_STEP_SCRIPT], check=True, env=environment)
    print(f"launch, {label}: {time.monotonic() - start_time:.2f} s to the first step")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, virtual_display() as display:
        os.environ |= {"DISPLAY": display, "XDG_CONFIG_HOME": directory}
        for _ in range(2):
            empty_cache_directory = tempfile.mkdtemp(dir=directory)
            measure_launch(
                "cold cache", os.environ | {"MESA_SHADER_CACHE_DIR": empty_cache_directory}
            )
        for _ in range(3):
            measure_launch("warm cache", os.environ)
        MainLoop.run = run_benchmarks
        cli.main(["--capture-dir", directory])
