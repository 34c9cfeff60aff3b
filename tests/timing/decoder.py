"""Times a decoded model in the window: `PYTHONPATH=tests python tests/timing/decoder.py FILE`."""

import os
import sys
import tempfile
import time
from pathlib import Path

from window import measure_frame_rate

from nca_viewer.desktop.launch import LaunchOptions
from nca_viewer.ui.main_loop import MainLoop, run_window
from xvfb import virtual_display


def measure_sharpening(loop: MainLoop, label):
    """Pause, and print the time until the canvas has its full resolution."""
    loop.app.player.scheduler.set_paused(True)
    start_time = time.monotonic()
    loop.run_iteration()
    while loop.app.canvas.has_draft:
        loop.run_iteration()
    print(f"{label:24}sharp after {time.monotonic() - start_time:.2f} s")


def run_benchmarks(loop: MainLoop):
    """Replace `MainLoop.run`: measure before and after the shaders are specialized."""
    app, start_time = loop.app, time.monotonic()
    measure_frame_rate(loop, "painting at once", drag=True)
    measure_sharpening(loop, "pausing at once")
    app.player.scheduler.set_paused(False)
    while not app.player.simulation.networks[0].is_specialized:
        loop.run_iteration()
    print(f"the decoder is specialized after {time.monotonic() - start_time:.1f} s")
    measure_frame_rate(loop, "compiling the step", 20)
    measure_frame_rate(loop, "painting", drag=True)
    measure_sharpening(loop, "pausing")
    measure_frame_rate(loop, "painting while paused", drag=True)
    app.canvas.zoom_viewports(8, (480, 400))
    measure_sharpening(loop, "zooming 8×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, virtual_display() as display:
        os.environ |= {"DISPLAY": display, "XDG_CONFIG_HOME": directory}
        os.environ["MESA_SHADER_CACHE_DIR"] = directory  # As on the model's first opening.
        MainLoop.run = run_benchmarks
        run_window(LaunchOptions(sys.argv[1:], capture_dir=Path(directory)))
