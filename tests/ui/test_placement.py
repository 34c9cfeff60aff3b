"""Window placement, with mocked decorations and work areas: Xvfb has no window manager."""

import sys

import pytest

from nca_viewer.ui.placement import fit_to_work_area
from xvfb import WindowDriver, virtual_display

FRAME_AT_150_PERCENT = (11, 45, 11, 11)
PRIMARY_WORK_AREA = (0, 0, 1920, 1008)


@pytest.mark.parametrize(
    ("content", "work_areas", "expected"),
    [
        ((49, 83, 1920, 1200), [PRIMARY_WORK_AREA], (11, 45, 1898, 952)),
        ((49, 83, 1920, 1200), [(93, 0, 1827, 1080)], (104, 45, 1805, 1024)),
        ((700, 300, 1280, 800), [PRIMARY_WORK_AREA], (629, 197, 1280, 800)),
        ((49, 83, 1280, 800), [PRIMARY_WORK_AREA], (49, 83, 1280, 800)),
        (
            (-3000, 90, 1920, 1200),
            [PRIMARY_WORK_AREA, (-3840, 0, 3840, 2088)],
            (-3000, 90, 1920, 1200),
        ),
        ((49, 83, 1920, 1200), [(0, 0, 0, 0)], (49, 83, 1920, 1200)),
    ],
    ids=["too large", "taskbar at the left", "offset", "fits", "second monitor", "no work area"],
)
def test_fit_to_work_area_keeps_the_frame_on_screen(content, work_areas, expected):
    assert fit_to_work_area(content, FRAME_AT_150_PERCENT, work_areas) == expected


@pytest.mark.slow
def test_first_window_at_150_percent_on_1080p_leaves_room_for_its_frame(tmp_path):
    mock_script = f"""
from nca_viewer.ui.window import glfw
create_window = glfw.create_window
glfw.create_window = lambda w, h, *rest: create_window(w * 3 // 2, h * 3 // 2, *rest)
glfw.get_window_frame_size = lambda _: {FRAME_AT_150_PERCENT}
glfw.get_monitor_workarea = lambda _: {PRIMARY_WORK_AREA}
import nca_viewer.__main__"""
    with virtual_display("1920x1080") as display:
        driver = WindowDriver(
            display, tmp_path, "moss", command=[sys.executable, "-c", mock_script]
        )
        geometry = driver.run_xdotool("getwindowgeometry", driver.window_id)
        driver.quit()
    assert geometry.endswith("1898x952")
