"""Web exports in Chromium, driven by Playwright."""

import gzip
import re
from dataclasses import replace

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from nca_viewer import Simulation, export_web
from support import (
    ROOT,
)
from web_pages import (
    AUTOMATON,
    ELEMENT,
    capture_presented_frame,
    step_in_page,
    stop_stepping,
    take_screenshot,
)
from xvfb import wait_until


def measure_green_fraction(image):
    return np.mean(image[..., 1] - image[..., 2] > 30)


@pytest.mark.slow
def test_portrait_state_and_image_match_desktop(open_page, portrait, grown_portrait):
    html = "<body style='margin:0'><nca-portrait theme=night idle=off settle=off></nca-portrait>"
    page = open_page(portrait, html=html, device_scale_factor=2)
    stop_stepping(page)
    left, top, width, height = page.evaluate(f"{AUTOMATON}.manifest.frame")
    page.set_viewport_size({"width": 2 * width, "height": 2 * height})
    page.add_style_tag(content="::part(pause) { display: none }")

    def render_on_desktop(**style):
        image = np.asarray(simulation.image(size=(2544, 1424), **style))
        return image[4 * top : 4 * (top + height), 4 * left : 4 * (left + width)]

    with Simulation(portrait, seed=9) as simulation:
        simulation.state = grown_portrait
        simulation.step()
        assert (
            np.abs(step_in_page(page, grown_portrait, seed=9, steps=0) - simulation.state).max()
            < 1e-4
        )
        assert np.abs(capture_presented_frame(page) - render_on_desktop(settle=False)).mean() < 0.5
        page.evaluate(f"{ELEMENT}.setAttribute('settle', 'on')")
        for _ in range(8):
            page.evaluate(f"{AUTOMATON}.step(8)")
            settled_frame = capture_presented_frame(page)
        assert np.abs(settled_frame - render_on_desktop()).mean() < 0.5


@pytest.mark.slow
def test_mouse_drag_erases_cells_and_they_regrow(open_page, moss):
    page = open_page(moss)
    stop_stepping(page)
    page.evaluate(f"{AUTOMATON}.step(200)")
    center_region = np.s_[175:195, 170:230]
    assert measure_green_fraction(capture_presented_frame(page)[center_region]) > 0.9
    page.mouse.move(170, 185)
    page.mouse.down()
    page.mouse.move(230, 185)
    page.mouse.up()
    assert measure_green_fraction(capture_presented_frame(page)[center_region]) == 0
    page.evaluate(f"{ELEMENT}.setAttribute('rate', 200); {ELEMENT}.automaton.steps = 0")
    page.wait_for_function(f"{AUTOMATON}.steps > 100")
    assert measure_green_fraction(capture_presented_frame(page)[center_region]) > 0.9


def test_step_rate_is_at_most_30_on_240_hz_display(open_page, moss):
    fast_display_script = """let clock = 0; performance.now = () => clock;
        const request = requestAnimationFrame;
        window.requestAnimationFrame = callback => request(() => callback(clock += 1000 / 240));"""
    page = open_page(moss, script=fast_display_script)
    page.wait_for_function(f"{AUTOMATON}.steps > 12")
    step_count, elapsed_ms = page.evaluate(f"[{AUTOMATON}.steps, performance.now()]")
    assert step_count <= 1 + 30 * elapsed_ms / 1000


def test_element_suspends_while_off_screen(open_page, moss):
    html = (
        "<nca-moss style='margin-bottom:200vh'></nca-moss><nca-moss id=b view=braille></nca-moss>"
    )
    page = open_page(moss, html=html)
    assert page.evaluate("b.automaton === undefined")
    page.evaluate("b.scrollIntoView()")
    page.wait_for_function("b.automaton?.steps > 5")
    suspended_step = page.evaluate(f"{AUTOMATON}.steps")
    page.wait_for_function("b.automaton.steps > 20")
    assert page.evaluate(f"{AUTOMATON}.steps") == suspended_step


def test_vertical_touch_drag_scrolls_page(open_page, moss):
    page = open_page(moss, html="<nca-moss style='margin-bottom:200vh'></nca-moss>", has_touch=True)
    cdp_session = page.context.new_cdp_session(page)
    for phase, y in (("Start", 300), *(("Move", y) for y in range(280, 100, -20)), ("End", None)):
        points = [{"x": 200, "y": y}] if y else []
        cdp_session.send(
            "Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": points}
        )
    page.wait_for_function("scrollY > 50")


@pytest.mark.slow
def test_context_loss_shows_poster_then_restarts(open_page, moss):
    page = open_page(moss)
    page.evaluate(f"{AUTOMATON}.context.gl.getExtension('WEBGL_lose_context').loseContext()")
    page.wait_for_function(f"!{AUTOMATON}")
    assert measure_green_fraction(take_screenshot(page)) > 0.2
    page.wait_for_function(f"{AUTOMATON}?.steps > 50")
    assert measure_green_fraction(capture_presented_frame(page)) > 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    "limitation",
    [
        {"reduced_motion": "reduce"},
        {"reduced_motion": "reduce", "html": "<nca-moss></nca-moss>"},
        {"java_script_enabled": False},
        {"script": "WebGL2RenderingContext.prototype.getExtension = () => null"},
        {"script": "WebGL2RenderingContext.prototype.checkFramebufferStatus = () => 0x8CDD"},
        {"script": "delete DecompressionStream; delete ShadowRoot.prototype.adoptedStyleSheets"},
    ],
)
def test_poster_is_shown_when_animation_is_unavailable(open_page, moss, limitation):
    page = open_page(moss, wait=False, **limitation)
    if "script" in limitation:
        page.wait_for_function(f"{ELEMENT}.shadowRoot.querySelector('button').hidden")
    wait_until(lambda: measure_green_fraction(take_screenshot(page)) > 0.2)
    assert page.get_by_role("img", name="living cells").count() == 1
    assert not page.evaluate(f"!!{AUTOMATON}")


def test_play_button_overrides_reduced_motion(open_page, moss):
    page = open_page(moss, wait=False, reduced_motion="reduce", has_touch=True)
    page.get_by_role("button", name="Play").tap()
    page.wait_for_function(f"{AUTOMATON}?.steps > 5")


def test_horizontal_touch_drag_erases_cells_without_movement_x(open_page, moss):
    page = open_page(moss, has_touch=True, script="delete MouseEvent.prototype.movementX")
    stop_stepping(page)
    page.evaluate(f"{AUTOMATON}.step(200)")
    cdp_session = page.context.new_cdp_session(page)
    for phase, x in (("Start", 120), *(("Move", x) for x in range(140, 300, 20))):
        points = [{"x": x, "y": 185}]
        cdp_session.send(
            "Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": points}
        )
    assert measure_green_fraction(capture_presented_frame(page)[175:195, 130:260]) == 0


def test_printing_includes_element_that_was_never_visible(open_page, moss):
    html = "<body style='background:#000'><p style='height:300vh'></p><nca-moss></nca-moss>"
    decode_hook = """const decode = createImageBitmap;
        window.createImageBitmap = (...args) =>
            decode(...args).finally(() => setTimeout(() => { window.isDecoded = true; }));"""
    page = open_page(moss, html=html, script=decode_hook, wait=False)
    page.wait_for_function("window.isDecoded")
    with pdfium.PdfDocument(page.pdf()) as document:
        page_images = [np.asarray(pdf_page.render().to_pil(), int) for pdf_page in document]
    assert max(map(measure_green_fraction, page_images)) > 0.15


@pytest.mark.slow
@pytest.mark.parametrize("has_javascript", [True, False])
def test_page_fits_phone_viewport_without_overflow(open_page, portrait, has_javascript):
    phone_options = {"viewport": {"width": 390, "height": 700}, "reduced_motion": "reduce"}
    page = open_page(
        portrait,
        export_options={"title": "W" * 90},
        wait=False,
        java_script_enabled=has_javascript,
        **phone_options,
    )
    wait_until(lambda: (take_screenshot(page)[:450].min(axis=(0, 2)) < 120).mean() > 0.6)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_explicit_theme_overrides_color_scheme(moss, chromium, tmp_path):
    export_web(moss, path := tmp_path / "ember.html", theme="ember")
    with chromium.new_context(color_scheme="light") as context:
        (page := context.new_page()).goto(path.as_uri())
        assert take_screenshot(page)[2, 2].tolist() == [0x15, 0x0B, 0x09]


def test_export_with_settle_false_omits_target_image(portrait, tmp_path):
    flipped_model = replace(
        portrait, target=portrait.target.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    )
    for name, model in (("a", portrait), ("b", flipped_model)):
        export_web(model, tmp_path / f"{name}.html", settle=False)
    assert (tmp_path / "a.html").read_text() == (tmp_path / "b.html").read_text()


def test_page_theme_follows_color_scheme(open_page, moss):
    page = open_page(moss, color_scheme="dark")
    assert capture_presented_frame(page)[2, 2].max() < 40
    page.emulate_media(color_scheme="light")
    assert capture_presented_frame(page)[2, 2].min() > 200


def test_title_with_markup_is_escaped(open_page, moss):
    title = '</script><b>"$tag" & <!--'
    page = open_page(moss, export_options={"title": title})
    assert page.title() == page.inner_text("h1") == title
    assert page.locator("b").count() == 0


def test_gzipped_page_is_within_size_limit(moss, portrait, tmp_path):
    for model, max_bytes in ((moss, 40_000), (portrait, 90_000)):
        export_web(model, tmp_path / "page.html", force=True)
        assert len(gzip.compress((tmp_path / "page.html").read_bytes())) <= max_bytes


def test_host_modules_have_unique_top_level_names():
    """They are linked into one scope, where a duplicate would silently replace the original."""
    declaration = re.compile(r"(?m)^(?:export )?(?:async )?(?:function|class|const|let) (\w+)")
    modules = (ROOT / "assets" / "host").glob("*.js")
    names = [name for path in modules for name in declaration.findall(path.read_text("utf-8"))]
    assert "registerExport" in names and len(names) == len(set(names))
