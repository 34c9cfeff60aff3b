import json
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from nca_viewer import load_model, save_model
from nca_viewer.formats.bundled import BUNDLED_NAMES
from nca_viewer.views.themes import THEMES, parse_rgb
from support import MOSS_IMAGE_PATH, ROOT, write_color_models
from xvfb import WindowDriver, virtual_display, wait_until

# Screen positions in the default 1280×800 window.
OPEN_BUTTON, PATH_FIELD, WIND_SLIDER = (1060, 180), (1130, 215), (1128, 283)
SEARCH_BOX = 1130, 91
KIND_BUTTON_ROW = 484
TRAIN_BUTTON, WEB_EXPORT_BUTTON = (1130, 404), (1220, 445)
GIF_FRAME_MARKER = bytes.fromhex("21f904")  # Starts each frame's graphic control extension.


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


@pytest.fixture
def launch_window(display, tmp_path):
    drivers = []

    def start_driver(*arguments, **options):
        drivers.append(WindowDriver(display, tmp_path, *arguments, **options))
        return drivers[-1]

    yield start_driver
    for driver in drivers:
        if driver.process.poll() is None:
            driver.quit()


def take_screenshot(driver):
    return np.asarray(
        Image.open(driver.wait_for_new_file(lambda: driver.run_xdotool("key", "s"), "*.png")), int
    )


def get_green_mask(pixels):
    return pixels[..., 1] - pixels[..., 2] > 30


def launch_paused_moss(launch_window):
    driver = launch_window("moss", "--seed", "1")
    wait_until(lambda: get_green_mask(driver.capture_screen()[:800, :970]).mean() > 0.3)
    driver.run_xdotool("key", "space")
    return driver


def open_path(driver, path):
    driver.click(*OPEN_BUTTON)
    driver.click(*PATH_FIELD)
    driver.run_xdotool("type", path)
    driver.run_xdotool("key", "Return")


@pytest.mark.slow
def test_stroke_while_paused_is_captured_undone_and_regenerates_on_resume(launch_window):
    driver = launch_paused_moss(launch_window)
    initial_screenshot = take_screenshot(driver)
    assert initial_screenshot.shape == (800, 976, 3)
    driver.drag(WIND_SLIDER, (500, 400), (400, 420))
    assert np.array_equal(take_screenshot(driver), initial_screenshot), "captures exclude the UI"

    stroke_region = np.s_[380:420, 340:640]
    driver.drag((340, 400), (640, 400))
    assert (
        get_green_mask(initial_screenshot[stroke_region]).all()
        and not get_green_mask(take_screenshot(driver)[stroke_region]).any()
    )
    driver.run_xdotool("key", "z")
    assert np.array_equal(take_screenshot(driver), initial_screenshot)
    driver.drag((340, 400), (640, 400))
    driver.run_xdotool("mousemove", 5, 5, "key", "space")
    wait_until(lambda: get_green_mask(driver.capture_screen()[stroke_region]).all())
    assert str(driver.capture_directory) in driver.log_path.read_text()


@pytest.mark.slow
def test_brush_when_zoomed_damages_the_cells_under_the_cursor(launch_window):
    driver = launch_paused_moss(launch_window)
    driver.run_xdotool("mousemove", 400, 350, "click", "--repeat", 3, 4)
    initial_screenshot = take_screenshot(driver)
    driver.click(500, 400)
    changed_positions = np.argwhere((take_screenshot(driver) != initial_screenshot).any(axis=2))
    assert np.abs(changed_positions.mean(axis=0) - (400, 500)).max() < 20
    assert np.ptp(changed_positions[:, 0]) > 250


@pytest.mark.slow
def test_stroke_with_two_panes_damages_both(launch_window):
    driver = launch_window("moss", "--wind", "-1", "moss", "--wind", "1", "--hide-wind")
    wait_until(lambda: get_green_mask(driver.capture_screen()[380:420, :970]).mean() > 0.6)
    driver.run_xdotool("key", "space")
    initial_screenshot = take_screenshot(driver)
    driver.click(730, 400)  # Selects pane B without painting.
    assert np.array_equal(take_screenshot(driver), initial_screenshot)
    driver.drag((680, 400), (780, 400))
    final_mask = get_green_mask(take_screenshot(driver))
    for stroke_region in (np.s_[385:415, 680:780], np.s_[385:415, 192:292]):
        assert (
            get_green_mask(initial_screenshot)[stroke_region].all()
            and not final_mask[stroke_region].any()
        )
    driver.run_xdotool("key", "c")
    wait_until(lambda: not get_green_mask(take_screenshot(driver))[385:415, 400:570].any())


def test_unexpected_errors_are_logged_once_and_the_window_stays_open(
    launch_window, user_directories
):
    fault_injection_script = """
from imgui_bundle import imgui
from nca_viewer.session import history
from nca_viewer.ui import panels, sidebar
def draw_and_raise(app):
    imgui.push_id("a"), imgui.begin_disabled(), imgui.begin_tooltip(), 1 / 0
panels.capture.draw_capture_panel = draw_and_raise
history.History.undo_edit = lambda self: [].pop()
import nca_viewer.__main__"""
    driver = launch_window("moss", "--raw", command=[sys.executable, "-c", fault_injection_script])
    driver.run_xdotool("key", "z")
    wait_until(lambda: "IndexError" in driver.log_path.read_text())
    assert take_screenshot(driver).shape == (800, 976, 3)
    log = (user_directories / "log" / "errors.log").read_text()
    assert log.count("ZeroDivisionError") == log.count("IndexError") == 1


@pytest.mark.slow
def test_arrow_keys_navigate_through_a_multi_model_file(launch_window, tmp_path):
    write_color_models(path := tmp_path / "a.json")
    driver = launch_window(path, "--pick", "green", "--grid", "30x50")
    for key, color in ((None, (0, 255, 0)), ("Right", (0, 0, 255)), ("Up", (0, 255, 0))):
        driver.run_xdotool("key", key or "f")
        wait_until(lambda color=color: (driver.capture_screen()[400:800, :976] == color).all())
    # Navigate to meadow, skipping the file's own entry and the later bundled models.
    driver.run_xdotool(*["key", "Left", "sleep", 0.3] * len(BUNDLED_NAMES))
    wait_until(
        lambda: (
            get_green_mask(driver.capture_screen()[:800, :970]).mean() > 0.1
            and driver.capture_screen()[:800, :970, 1].max() < 255
        )
    )


@pytest.mark.slow
def test_search_in_an_opened_directory_triggers_no_shortcut_and_enter_opens_the_match(
    launch_window, tmp_path, moss
):
    (directory := tmp_path / "models").mkdir()
    for index in range(30):
        save_model(moss, directory / f"moss {index}.json")
    write_color_models(directory / "vivid colors.json")
    (directory / "z.json").write_text("{")
    driver = launch_window("moss")
    open_path(driver, directory)
    wait_until(lambda: "Skipped z.json: the file is truncated" in driver.log_path.read_text())
    driver.click(*SEARCH_BOX)
    driver.run_xdotool("type", "vivid colors")  # V would record, C compare, and S save a PNG.
    for key, color in (("Return", (255, 0, 0)), ("Left", (0, 0, 255))):
        driver.run_xdotool("key", key)
        wait_until(lambda color=color: (driver.capture_screen()[200:700, :976] == color).all())
    wait_until(
        lambda: np.allclose(driver.capture_screen()[170, 1120], (0, 255, 0), atol=3)
    )  # A tile.
    driver.quit()
    assert not list(driver.capture_directory.glob("*"))
    assert driver.log_path.read_text().count("z.json") == 1


@pytest.mark.slow
def test_drag_in_the_photo_editor_crops_both_previews(launch_window, tmp_path):
    photo = Image.new("RGBA", (400, 400))
    photo.paste("white", (20, 150, 100, 250))
    photo.paste("white", (300, 20, 380, 380))
    photo.save(tmp_path / "a.png")
    driver = launch_window(tmp_path / "a.png")

    def get_preview_brightness():
        screen = driver.capture_screen()
        return [screen[215:245, left : left + 30].mean() for left in (230, 720)]

    wait_until(lambda: get_green_mask(driver.capture_screen()[TRAIN_BUTTON[1], 1230:1260]).all())
    assert max(get_preview_brightness()) < 80
    driver.drag((120, 580), (170, 650), (240, 740))
    wait_until(lambda: min(get_preview_brightness()) > 80)


@pytest.mark.slow
def test_click_on_the_braille_preview_of_a_logo_trains_a_portrait_with_its_name(launch_window):
    driver = launch_window(ROOT / "assets" / "logo.png")

    def is_highlighted(left):
        return get_green_mask(driver.capture_screen()[KIND_BUTTON_ROW, left : left + 30]).all()

    wait_until(lambda: is_highlighted(520) and not is_highlighted(30))
    driver.click(240, 230)
    wait_until(lambda: is_highlighted(30) and not is_highlighted(520))
    model = load_model(driver.wait_for_new_file(lambda: driver.click(*TRAIN_BUTTON), "logo-*.json"))
    assert (model.name, model.kind) == ("logo", "portrait")


@pytest.mark.slow
def test_web_export_dialog_writes_a_page_with_the_title_and_theme(launch_window):
    driver = launch_window("moss", "--theme", "ember")
    driver.click(*WEB_EXPORT_BUTTON)
    # The title field has keyboard focus once its text is drawn as selected.
    theme = THEMES["ember"]
    background, accent = 255 * np.array([parse_rgb(theme.background), parse_rgb(theme.accent)])
    selection_color = background + 0.35 * (accent - background)

    def is_title_selected():
        pixels = driver.capture_screen()[300:500, 260:400]
        return (np.abs(pixels - selection_color).max(axis=2) < 1).sum() > 100

    wait_until(is_title_selected)
    driver.run_xdotool("type", "My moss")
    page_path = driver.wait_for_new_file(
        lambda: driver.run_xdotool("key", "Return"), "*.js"
    ).with_suffix(".html")
    assert page_path.name == "My-moss.html" and "<h1>My moss</h1>" in page_path.read_text()
    assert '"dark":"ember"' in page_path.with_suffix(".js").read_text()


def test_regrow_button_after_total_damage_resets_and_resumes(launch_window):
    driver = launch_paused_moss(launch_window)
    driver.drag((50, 50), *[(x, y) for y in range(50, 800, 100) for x in (50, 930)])
    assert not get_green_mask(take_screenshot(driver)).any()
    driver.click(488, 415)
    wait_until(lambda: get_green_mask(driver.capture_screen()[:800, :970]).mean() > 0.2)


def test_quit_while_recording_saves_the_animation_and_the_window_size(launch_window, tmp_path):
    driver = launch_window("moss", "--theme", "ember")
    driver.run_xdotool("key", "v")
    (partial_path,) = wait_until(lambda: list(driver.capture_directory.glob("*.unfinished-*.gif")))
    wait_until(lambda: partial_path.read_bytes().count(GIF_FRAME_MARKER) > 2)
    driver.run_xdotool("windowsize", driver.window_id, 801, 601)
    wait_until(lambda: len(take_screenshot(driver)) == 601)
    driver.quit()
    (path,) = (path for path in driver.capture_directory.iterdir() if path.suffix != ".png")
    assert len([frame.load() for frame in ImageSequence.Iterator(Image.open(path))]) > 2
    assert json.loads((tmp_path / "nca-viewer/settings.json").read_text()) == {
        "theme": "ember",
        "size": [801, 601],
    }


@pytest.mark.slow
def test_window_keeps_running_with_invalid_settings_and_an_invalid_model(launch_window, tmp_path):
    (tmp_path / "nca-viewer").mkdir()
    (tmp_path / "nca-viewer/settings.json").write_bytes(b'{"size": [\xff')
    (tmp_path / "invalid.json").write_text("{")
    driver = launch_paused_moss(launch_window)
    open_path(driver, tmp_path / "invalid.json")
    wait_until(lambda: "not JSON" in driver.log_path.read_text())
    assert get_green_mask(take_screenshot(driver)).mean() > 0.2


def get_child_proc_paths(driver):
    pid = driver.process.pid
    child_pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [Path("/proc", child_pid) for child_pid in child_pids]


def has_exited(proc_path):
    try:
        return not (proc_path / "cmdline").read_bytes()
    except OSError:
        return True


@pytest.mark.slow
@pytest.mark.parametrize("killed_process", ["window", "trainer"])
def test_kill_during_training_keeps_the_checkpoint_and_leaves_no_process(
    launch_window, killed_process
):
    driver = launch_window("moss")
    open_path(driver, MOSS_IMAGE_PATH)
    wait_until(lambda: get_green_mask(driver.capture_screen()[TRAIN_BUTTON[1], 1230:1260]).all())
    model_path = driver.wait_for_new_file(lambda: driver.click(*TRAIN_BUTTON), "*.json")
    child_proc_paths = get_child_proc_paths(driver)
    if killed_process == "window":
        driver.process.kill()
        driver.process.wait()
    else:
        (trainer_proc_path,) = (
            proc_path
            for proc_path in child_proc_paths
            if any(path.resolve().parent == model_path.parent for path in proc_path.glob("fd/*"))
        )
        driver.run_xdotool("exec", "kill", "-9", trainer_proc_path.name)
        wait_until(lambda: "stopped unexpectedly" in driver.log_path.read_text())
        driver.quit()

    wait_until(lambda: all(map(has_exited, child_proc_paths)))
    assert not load_model(model_path).is_static


@pytest.mark.slow
def test_launch_with_a_recent_image_imports_torch_in_a_worker_that_ends_with_the_window(
    launch_window, tmp_path
):
    (tmp_path / "nca-viewer").mkdir()
    (tmp_path / "nca-viewer" / "recent.json").write_text(json.dumps([str(MOSS_IMAGE_PATH)]))
    driver = launch_window("moss")

    def find_torch_worker():
        for proc_path in get_child_proc_paths(driver):
            with suppress(OSError):  # It has exited.
                if b"libtorch" in (proc_path / "maps").read_bytes():
                    return proc_path

    proc_path = wait_until(find_torch_worker)
    driver.quit()
    wait_until(lambda: has_exited(proc_path))
