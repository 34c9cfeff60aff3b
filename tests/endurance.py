"""Soak test: sends the window random input, and checks that memory and GL objects do not leak.

Usage, on Linux only: `python tests/endurance.py [MINUTES [FILE...]]`. MINUTES defaults to 20, and
each FILE is among the sources that it opens.
"""

import ctypes
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np

from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.desktop.notifications import get_log_path
from nca_viewer.engine.gl import RenderPass
from nca_viewer.session.channel_brush import NOISE_TOOL, SET_TOOL, ZERO_TOOL
from nca_viewer.session.history import MAX_UNDO_ENTRIES
from nca_viewer.sources import load_source
from nca_viewer.ui.application import Application
from nca_viewer.ui.main_loop import MainLoop, run_window
from nca_viewer.views.registry import CHANNEL_SHEET, VIEWS
from xvfb import virtual_display, wait_until

DURATION_SECONDS = 60 * (float(sys.argv[1]) if sys.argv[1:] else 20)
SAMPLE_COUNT = 20
SOURCES = ["portrait", "moss", "meadow", "parrot", "coral", "butterfly", "koi", "lava", "bubbles"]
SOURCES += [__file__, *sys.argv[2:]]  # __file__ is an invalid source.
KEYS = ["space", "period", "r", "z", "s", "v", "v", "f", "Tab", "Tab", "F1", "Escape"]
KEYS += ["Left", "Right", "c", "1", "2", "3", "d", "p"]
WHEEL_UP, WHEEL_DOWN = 4, 5  # X11 button numbers.
GL_OBJECT_TYPES = ("Texture", "Framebuffer", "Renderbuffer", "Buffer", "VertexArray", "Program")

samples = []  # (resident MB, count of GL objects outside the caches)
sent_actions = []
pending_calls = []  # Functions that the main thread calls between frames.
input_lock = threading.Lock()  # Held to pause the input thread.


def run_xdotool(*arguments):
    """Run xdotool, and return its stdout."""
    command = ["xdotool", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


class RandomUser:
    """Each method in ACTION_WEIGHTS is one action.

    A control that random clicks would rarely reach is called directly, on the main thread.
    """

    def __init__(self, app: Application):
        self.app, self.player, self.rng, self.size = app, app.player, random.Random(0), (1280, 800)
        self.window_id = None

    def send_actions(self):
        """Act until the window closes."""
        self.window_id = wait_until(lambda: run_xdotool("search", "--name", "^nca-viewer$"))
        run_xdotool("windowmove", self.window_id, 0, 0, "windowfocus", self.window_id)
        while not self.app.window.should_close:
            with input_lock:
                (action,) = self.rng.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))
                action(self)
                sent_actions.append(action)
            time.sleep(0.1)

    def sample_position(self):
        return [self.rng.randrange(side) for side in self.size]

    def sample_canvas_position(self):
        return [self.rng.randrange(side) for side in self.app.canvas.surface.size]

    def click_sidebar(self):
        position = self.size[0] - self.rng.randrange(16, 290), self.rng.randrange(150, self.size[1])
        button = self.rng.choice([1, 1, 1, 1, WHEEL_UP, WHEEL_DOWN])
        run_xdotool("mousemove", *position, "sleep", 0.05, "click", button)

    def click_anywhere(self):
        run_xdotool("mousemove", *self.sample_position(), "click", self.rng.randint(1, 5))

    def drag_pointer(self):
        button, position = self.rng.choice([1, 1, 1, 2]), self.sample_position()
        run_xdotool("mousedown", button, "mousemove", *position, "sleep", 0.05, "mouseup", button)

    def zoom_canvas(self):
        button, count = self.rng.choice([WHEEL_UP, WHEEL_UP, WHEEL_DOWN]), self.rng.randint(2, 12)
        position = self.sample_canvas_position()
        run_xdotool("mousemove", *position, "click", "--repeat", count, "--delay", 20, button)

    def press_key(self):
        run_xdotool("key", self.rng.choice(KEYS))

    def pin_cell(self):
        run_xdotool("mousemove", *self.sample_canvas_position(), "sleep", 0.1, "key", "i")

    def resize_window(self):
        self.size = self.rng.randrange(640, 1400), self.rng.randrange(480, 900)
        run_xdotool("windowsize", self.window_id, *self.size)

    def drop_source(self):
        self.app.window.dropped_paths.append(self.rng.choice(SOURCES))

    def open_experiments(self):
        pending_calls.append(self.app.open_experiments)

    def rewind_and_undo(self):
        pending_calls.append(partial(self.player.rewind_to, self.rng.randrange(50)))
        run_xdotool("sleep", 0.1, "key", *["z"] * self.rng.randint(1, 3))
        run_xdotool("key", self.rng.choice(["space", "period"]))

    def change_view(self):
        view = self.rng.choice([*VIEWS, CHANNEL_SHEET])
        pending_calls.append(partial(self.player.update_style, view=view))

    def toggle_overlay(self):
        name = self.rng.choice(["show_eligible", "show_firing"])
        pending_calls.append(partial(setattr, self.app.canvas, name, self.rng.random() < 0.3))

    def edit_channels(self):
        channel, tool = self.rng.randrange(16), self.rng.choice([ZERO_TOOL, SET_TOOL, NOISE_TOOL])

        def select_tool():
            brush = self.player.editor.channel_brush
            brush.select_tool(tool)
            brush.toggle_channel(channel)

        pending_calls.append(select_tool)
        run_xdotool("mousemove", *self.sample_canvas_position(), "sleep", 0.1)
        self.drag_pointer()

    def hold_channels(self):
        channels = self.rng.sample(range(12), self.rng.choice([0, 0, 1, 2]))
        pending_calls.append(partial(self.player.editor.hold_channels, channels))

    def pair_textures(self):
        pending_calls.extend(
            [
                partial(self.player.replace_model, load_source(self.rng.choice(["coral", "lava"]))),
                partial(self.player.pair_with_texture, load_source("bubbles").model),
            ]
        )


ACTION_WEIGHTS = {
    RandomUser.click_sidebar: 25,
    RandomUser.click_anywhere: 10,
    RandomUser.drag_pointer: 15,
    RandomUser.zoom_canvas: 4,
    RandomUser.press_key: 20,
    RandomUser.pin_cell: 4,
    RandomUser.resize_window: 3,
    RandomUser.drop_source: 3,
    RandomUser.open_experiments: 0.5,
    RandomUser.rewind_and_undo: 5,
    RandomUser.change_view: 3,
    RandomUser.toggle_overlay: 1,
    RandomUser.edit_channels: 4,
    RandomUser.hold_channels: 2,
    RandomUser.pair_textures: 0.5,
}


def count_gl_objects():
    """Query the driver, so that objects with no Python reference are counted too."""
    gl = ctypes.CDLL("libGL.so.1")
    return sum(
        getattr(gl, f"glIs{object_type}")(object_id) & 1
        for object_type in GL_OBJECT_TYPES
        for object_id in range(1, 20_000)
    )


def count_cached_gl_objects(app: Application):
    """Count the objects in the shader and thumbnail caches, which are bounded and not leaks."""
    shaders = app.window.gpu._shader_cache.values()
    shader_object_count = sum(1 + isinstance(shader, RenderPass) for shader in shaders)
    return shader_object_count + app.thumbnails.texture_count


def restore_baseline_scene(loop: MainLoop):
    """Open the same scene before every sample, since resource use depends on what is open."""
    app = loop.app
    deadline = time.monotonic() + 0.5
    while time.monotonic() < deadline:  # Drain the queued input.
        loop.run_iteration()
    pending_calls.clear()
    app.recorder.stop_recording()
    app.player.inspector.set_open(False)
    app.workspace.loader.cancel_request()
    app.player.close_other_panes()
    app.canvas.show_eligible = app.canvas.show_firing = False
    app.player.update_style(view=None)
    app.player.replace_model(load_source("moss"))
    # Undo entries keep closed panes, within their own limits. New ones evict them.
    for _ in range(MAX_UNDO_ENTRIES):
        app.player.reset()
    loop.draw_frame()
    ctypes.CDLL("libc.so.6").malloc_trim(0)


def run_soak_test(loop: MainLoop):
    """Replace `MainLoop.run`: run under random input, and record SAMPLE_COUNT samples."""
    app = loop.app
    threading.Thread(target=RandomUser(app).send_actions, daemon=True).start()
    start_time = time.monotonic()
    for sample_number in range(1, SAMPLE_COUNT + 1):
        while time.monotonic() < start_time + DURATION_SECONDS * sample_number / SAMPLE_COUNT:
            loop.run_iteration()
            while pending_calls:
                with app.notifications.catch_errors():
                    pending_calls.pop(0)()
        with input_lock:
            restore_baseline_scene(loop)
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        resident_mb = resident_pages * os.sysconf("SC_PAGESIZE") >> 20
        cached_count = count_cached_gl_objects(app)
        uncached_count = count_gl_objects() - cached_count
        samples.append((resident_mb, uncached_count))
        print(
            f"{len(sent_actions)} actions: {resident_mb} MB, "
            f"{cached_count} cached and {uncached_count} other GL objects",
            file=sys.stderr,
        )
    app.window.request_close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory, virtual_display() as display:
        os.environ |= {
            "DISPLAY": display,
            "XDG_CONFIG_HOME": temporary_directory,
            "XDG_STATE_HOME": temporary_directory,
        }
        MainLoop.run = run_soak_test
        run_window(LaunchOptions(capture_dir=Path(temporary_directory)))
        assert not get_log_path().exists(), get_log_path().read_text()
    # The first quarter of the samples is excluded, since it fills the caches.
    baseline_usage, final_usage = np.median(samples[5:10], axis=0), np.median(samples[15:], axis=0)
    print(f"second quarter: {baseline_usage}; last quarter: {final_usage} (MB, GL objects)")
    assert (final_usage < 1.2 * baseline_usage).all()
