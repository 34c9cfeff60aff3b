"""Smoke-tests a wheel installed without torch: `python tests/installed.py VENV_DIRECTORY`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from xvfb import WindowDriver, virtual_display

bin_directory = Path(sys.argv[1]).absolute() / "bin"
executable = bin_directory / "nca-viewer"
with tempfile.TemporaryDirectory() as directory, virtual_display() as display:
    os.chdir(directory)
    result = subprocess.run([bin_directory / "python", "-c", "import torch"], capture_output=True)
    assert result.returncode != 0, "torch must not be installed in this environment"
    for command_line in (
        "render portrait -o a.png",
        "render meadow --view ramp --steps 9 -o a.gif",
        "export moss -o a.html",
    ):
        subprocess.run([executable, *command_line.split()], check=True)
    window = WindowDriver(display, Path(directory), command=[executable])
    screenshot_path = window.wait_for_new_file(lambda: window.run_xdotool("key", "s"), "*.png")
    assert Image.open(screenshot_path).height == 800
    window.quit()
print("The installed copy opens its window, renders and exports, without torch.")
