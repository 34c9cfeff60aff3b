"""Benchmarks the CLI and the API: `PYTHONPATH=tests python tests/timing/features.py [PART…]`.

A PART is a key of BENCHMARKS; the default is all of them. Commands are timed from launch to exit.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from nca_viewer import Simulation, load_model, prepare_picture, save_model
from nca_viewer.model.filters import Filter
from nca_viewer.model.rule import Bounds
from support import ASTRONAUT_PATH, CLI_COMMAND, ROOT, make_random_model

PHOTO_SIZES = (900, 600), (8660, 5773)  # 0.5 and 50 megapixels.


def time_call(label, function, repeat_count=5):
    """Print the median duration of `function`, after one warm-up call."""
    function()
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    print(f"{label:52}{1000 * statistics.median(durations):10.2f} ms", flush=True)


def time_command(command_line, run_count=1):
    """Print the duration, CPU time and peak memory of the last run. Earlier runs warm caches."""
    discard_stdout = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    log_stderr = [(os.POSIX_SPAWN_OPEN, 2, "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
    arguments = [*CLI_COMMAND, *command_line.split()]
    if " -o " in command_line or "--preview" in command_line:
        arguments.append("--force")
    for _ in range(run_count):
        start_time = time.perf_counter()
        pid = os.posix_spawn(
            arguments[0], arguments, os.environ, file_actions=discard_stdout + log_stderr
        )
        _, status, usage = os.wait4(pid, 0)
    print(
        f"{command_line:68}{time.perf_counter() - start_time:6.2f} s"
        f"{usage.ru_utime + usage.ru_stime:7.2f} CPU s{usage.ru_maxrss >> 10:6} MB",
        f"FAILED: {Path('log').read_text()}" if status else "",
        flush=True,
    )


def step_and_wait(simulation):
    """Run one step, and block until the GPU has finished it."""
    simulation.step()
    simulation.wait()


def draw_step(simulation):
    """Run one step and draw it. Without the step, a decoder would reuse its pixels."""
    simulation.step()
    simulation.image(size=(1280, 800))


@cache
def write_test_photo(size):
    """Write a JPEG of `size` (width, height) to the working directory, and return its name."""
    file_name = "{}x{}.jpg".format(*size)
    Image.open(ASTRONAUT_PATH).convert("RGB").resize(size).save(file_name)
    return file_name


def benchmark_cli():
    """Time `render` and `export`. The first run of each model warms the shader cache."""
    time_command("--help")
    for name, suffixes, export_suffixes in (
        ("moss", ("gif",), ("html", "glsl")),
        ("portrait", ("svg", "txt", "gif", "webp", "mp4"), ("html",)),
        ("butterfly", ("mp4",), ("html",)),
        ("lava", (), ("glsl",)),
    ):
        time_command(f"render {name} -o a.png", run_count=2)
        for suffix in suffixes:
            time_command(f"render {name} -o a.{suffix}")
        for suffix in export_suffixes:
            time_command(f"export {name} -o a.{suffix}")
    for name in ("moss", "portrait", "butterfly"):
        time_command(f"render {name} --loop -o a.mp4")


def benchmark_evaluation():
    """Time `eval` on a model of each kind."""
    for name in ("moss", "portrait", "parrot", "butterfly", "coral", "lava"):
        time_command(f"eval {name}")
    time_command("eval meadow --steps 200")  # 2,000 steps in all, of the default's 6,800.


def benchmark_preview():
    """Time the preprocessing of photos, a logo and typed text."""
    small_photo, large_photo = map(write_test_photo, PHOTO_SIZES)
    time_command(f"train {small_photo} --preview a.png", run_count=2)
    time_command(f"train {large_photo} --preview a.png")
    for image_name in (small_photo, Path(shutil.copy(ROOT / "assets" / "logo.png", ".")).name):
        time_command(f"train {image_name} --kind image --preview a.png")
    time_command("train --text Hello --preview a.png")


def benchmark_cold_start():
    """Time the first step of a model with the driver's shader cache disabled."""
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    rng, moss_rule = np.random.default_rng(0), load_model("moss").rule
    # At the limits: 16 filters with 144 taps on 81 cells of a 17×17 window.
    tap_indices = np.resize(rng.permutation(17 * 17)[:81], 144).reshape(16, 9).tolist()
    filters = tuple(
        Filter(tuple((index % 17 - 8, index // 17 - 8, index / 999) for index in row))
        for row in tap_indices
    )
    largest_rule = replace(
        moss_rule,
        filters=filters,
        channels=32,
        hidden=(512, 512, 512),
        activation="sine",
        mask_edge="wrap",
        frequencies=tuple(range(1, 17)),
        ramps=True,
        edge="wrap",
        bounds=Bounds(-2, 2, 2),
    )
    for name, rule in (("384-units", replace(moss_rule, hidden=384)), ("largest", largest_rule)):
        save_model(make_random_model(rule, (96, 96), rng), f"{name}.json")
    for name in ("portrait", "384-units.json", "largest.json"):
        time_command(f"render {name} --steps 1 -o a.png")
    del os.environ["MESA_SHADER_CACHE_DISABLE"]


def benchmark_scaling():
    """Time pairs of commands that differ tenfold in cell, step or pixel count."""
    for grid in ("640x640", "2024x2024"):
        time_command(f"render coral --grid {grid} --steps 10 --size 256x256 -o a.png")
    for step_count in (100, 1000):
        time_command(f"render moss --size 636x356 --steps {step_count} -o a.gif")
    for size in ("480x480", "1518x1518"):
        time_command(f"render moss --size {size} --steps 100 -o a.mp4")
    for size in ("2560x1440", "8096x4554"):
        time_command(f"render portrait --size {size} -o a.png")
    for size in ("400x300", "1265x949"):
        time_command(f"render butterfly --size {size} -o a.png")


def benchmark_api():
    """Time the methods of Simulation, and `prepare_picture`."""
    for name in ("moss", "portrait", "butterfly"):
        with Simulation(load_model(name)) as simulation:
            simulation.step(300)
            time_call(f"{name} step()", partial(step_and_wait, simulation), 21)
            time_call(f"{name} state", partial(getattr, simulation, "state"))
            time_call(f"{name} text()", simulation.text)
            time_call(f"{name} step() and image() at 1280×800", partial(draw_step, simulation), 3)
    file_name = write_test_photo(PHOTO_SIZES[0])
    time_call(f"prepare_picture({file_name})", partial(prepare_picture, file_name), 1)


# Benchmarks with low in-process memory use run first: a child inherits its parent's peak RSS.
BENCHMARKS = {
    "cold": benchmark_cold_start,
    "cli": benchmark_cli,
    "scale": benchmark_scaling,
    "eval": benchmark_evaluation,
    "preview": benchmark_preview,
    "api": benchmark_api,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for benchmark_name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[benchmark_name]()
        os.chdir("/")
