"""Runs the application on an Xvfb display, and sends it input with xdotool."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import ImageGrab

from support import CLI_COMMAND


@contextmanager
def virtual_display(size="1400x900"):
    """Start Xvfb with a screen of `size` pixels, and yield its DISPLAY value."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


def wait_until(condition, timeout_seconds=90):
    """Poll `condition` until it returns a truthy value, and return that value."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition not met within {timeout_seconds} s"
        time.sleep(0.1)
    return result


class WindowDriver:
    """The application as a subprocess, with its window focused at the screen's origin."""

    def __init__(self, display, directory, *arguments, command=CLI_COMMAND):
        """Run `command` with `arguments`. Its settings, captures and log go in `directory`."""
        self.display = display
        self.capture_directory = directory / "captures"
        self.log_path = directory / "log"
        self.environment = os.environ | {"DISPLAY": display, "XDG_CONFIG_HOME": str(directory)}
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *arguments, "--capture-dir", self.capture_directory],
                env=self.environment,
                stdout=log,
                stderr=log,
            )
        self.window_id = wait_until(
            lambda: self.run_xdotool("search", "--onlyvisible", "--name", "^nca-viewer$")
        )
        self.run_xdotool(
            "windowmove", self.window_id, 0, 0, "windowfocus", self.window_id, "mousemove", 5, 5
        )
        wait_until(lambda: self.capture_screen()[:200, :1280].std() > 3)  # The first frame.

    def run_xdotool(self, *arguments):
        """Assert that the application is running, then run xdotool and return its stdout."""
        assert self.process.poll() is None, self.log_path.read_text()
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True
        ).stdout.strip()

    def capture_screen(self):
        """Return the display's pixels as a (height, width, 3) array."""
        return np.asarray(ImageGrab.grab(xdisplay=self.display).convert("RGB"), int)

    def click(self, x, y, button=1):
        """Click at screen pixel (x, y). `button` is 1 for left, 2 for middle and 3 for right."""
        self.run_xdotool("mousemove", x, y, "sleep", 0.2, "click", button, "sleep", 0.3)

    def drag(self, start_position, *waypoints):
        """Left-drag from `start_position` through `waypoints`, each (x, y) in pixels."""
        move_arguments = [argument for point in waypoints for argument in ("mousemove", *point)]
        self.run_xdotool(
            "mousemove",
            *start_position,
            "sleep",
            0.2,
            "mousedown",
            1,
            *move_arguments,
            "mouseup",
            1,
            "sleep",
            0.3,
        )

    def wait_for_new_file(self, action, pattern):
        """Call `action`, and return the new capture file that matches the glob `pattern`."""
        existing_paths = set(self.capture_directory.glob(pattern))
        action()
        return wait_until(lambda: set(self.capture_directory.glob(pattern)) - existing_paths).pop()

    def quit(self):
        """Send SIGTERM, and assert an exit status of 0 and no traceback in the log."""
        self.process.terminate()
        assert self.process.wait(120) == 0, self.log_path.read_text()
        assert "Traceback" not in self.log_path.read_text()
