"""The custom element embedded in typical pages, in three browsers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from selenium.webdriver import ActionChains, Keys

import browsers
import reference
from nca_viewer import Decoder, Rule, Simulation, export_web, load_model
from support import make_random_model
from xvfb import wait_until

pytestmark = pytest.mark.slow

MOSS_SCRIPT, PORTRAIT_SCRIPT = "<script src=moss.js></script>", "<script src=portrait.js></script>"
ALIVE_COUNT = "a.automaton.state.filter((value, index) => index % 16 == 3 && value > 0.1).length"
BUTTON = "a.shadowRoot.querySelector('button')"
GLYPH_STYLE = {"view": "glyphs", "theme": "ember", "contrast": 2.1}


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory, moss, portrait):
    directory = tmp_path_factory.mktemp("site")
    export_web(moss, directory / "moss.js")
    export_web(portrait, directory / "portrait.js")
    export_web(portrait, directory / "glyphs.js", **GLYPH_STYLE)
    for name in ("coral", "parrot"):
        export_web(load_model(name), directory / f"{name}.js")
    return directory


@pytest.fixture(scope="module", params=browsers.BROWSER_NAMES)
def browser(request, site_directory):
    with browsers.open_browser(request.param, site_directory) as instance:
        yield instance


def run_steps(browser, step_count=200):
    """Step element `a`, which must have rate=0, after its poster has faded out."""
    browser.wait_until("a.automaton && a.shadowRoot.querySelectorAll('.image').length == 1")
    browser.evaluate(f"a.automaton.step({step_count})")


def get_green_mask(image):
    return image[..., 1] - image[..., 2] > 30


def blur_image(image, sigma=4):
    return ndimage.gaussian_filter(image.mean(axis=-1), sigma)


def sample_face_and_collar(image):
    grey_image = blur_image(image)
    height, width = grey_image.shape
    return grey_image[int(0.28 * height), int(0.56 * width)], grey_image[
        int(0.72 * height), int(0.66 * width)
    ]


def test_steps_match_desktop_in_each_browser(browser, moss):
    browser.load_html(f"{MOSS_SCRIPT}<nca-moss id=a rate=0></nca-moss>")
    browser.wait_until("!!a.automaton")
    state = browser.evaluate(
        "(m => (m.seed = 3, m.reset(), m.step(12), [...m.state]))(a.automaton)"
    )
    with Simulation(moss, seed=3) as simulation:
        simulation.step(12)
        assert np.abs(state - simulation.state.ravel()).max() < 1e-4


@pytest.mark.usefixtures("skip_growth")
def test_32_channels_step_and_decode_as_reference_in_each_browser(browser):
    rule = Rule(channels=32, hidden=(5, 6), alive_mask=False, decoder=Decoder("rgb", (7, 8)))
    model = make_random_model(rule, (16, 12), rng := np.random.default_rng(0))
    export_web(model, browser.directory / "decoded.js", force=True)
    browser.load_html(
        "<script src=decoded.js></script><style>::part(pause) { display: none }</style>"
        "<nca-random id=a rate=0 style='width:160px'></nca-random>"
    )
    run_steps(browser, 0)
    state = rng.normal(0, 2, (12, 16, 32)).astype("f4")
    assignments = f"m.state = {state.ravel().tolist()}, m.fireRate = 1"
    next_state = browser.evaluate(f"(m => ({assignments}, m.step(), [...m.state]))(a.automaton)")
    expected_state = reference.compute_step(model, state)
    assert np.abs(next_state - expected_state.ravel()).max() < 1e-4
    expected_image = 255 * reference.decode_state(model, expected_state, 10).clip(0, 1)
    assert expected_image.std() > 10
    wait_until(lambda: np.abs(browser.capture_element("a") - expected_image).max() <= 1)


@pytest.mark.parametrize("width", [256, 340, 680, 720])
def test_dots_fill_element_and_poster_matches_animation(browser, width):
    attributes = f"theme=night idle=off style='width:{width}px'"
    browser.load_html(
        f"{PORTRAIT_SCRIPT}<nca-portrait id=a paused rate=0 {attributes}></nca-portrait>"
    )
    wait_until(lambda: browser.capture_element("a").std() > 20)
    poster = browser.capture_element("a")
    browser.evaluate("a.removeAttribute('paused')")
    run_steps(browser, 170)
    wait_until(
        lambda: np.abs(blur_image(browser.capture_element("a")) - blur_image(poster)).mean() < 4
    )
    for image in (poster, browser.capture_element("a")):
        foreground_mask = image[..., 0] > 60
        foreground_row_mask, foreground_column_mask = (
            foreground_mask[40:].any(axis=1),
            foreground_mask[40:].any(axis=0),
        )
        assert foreground_row_mask.mean() > 0.95 and foreground_column_mask.mean() > 0.85
        # Two-pixel dots have three grey levels, whereas a photograph or moiré would have many.
        # The few other levels are from the glow of unsettled cells.
        histogram = np.bincount(image[40:, :, 0][foreground_mask[40:]])
        assert np.sort(histogram)[-3:].sum() > 0.98 * histogram.sum()


def test_dots_attribute_sets_column_count(browser):
    browser.load_html(
        f"{PORTRAIT_SCRIPT}<nca-portrait id=a paused dots=60 theme=night style='width:600px'>"
    )
    wait_until(lambda: browser.capture_element("a").std() > 20)
    column_means = browser.capture_element("a")[40:, :, 0].mean(axis=0)
    spectrum = np.abs(np.fft.rfft(column_means))
    assert spectrum[40:].argmax() + 40 == 60


def test_exported_glyph_style_matches_desktop(browser, portrait):
    browser.load_html(
        "<script src=glyphs.js></script><nca-portrait id=a rate=0 theme=ember idle=off>"
    )
    browser.wait_until("!!a.automaton")
    left, top, width, height = browser.evaluate("a.automaton.manifest.frame")
    browser.evaluate(f"a.style.width = '{2 * width}px'")
    run_steps(browser, 200)
    with Simulation(portrait, seed=0) as simulation:
        simulation.step(200)
        expected = np.asarray(simulation.image(size=(1272, 712), **GLYPH_STYLE), int)
    expected = expected[2 * top : 2 * (top + height), 2 * left : 2 * (left + width)]
    wait_until(lambda: np.abs(browser.capture_element("a") - expected).mean() < 2)


@pytest.mark.parametrize(
    "damage_arguments", ["16, 16, 99", "16, 11, 14.5, [0, 11]", "12, 16, 13.5"]
)
def test_moss_recovers_alive_count_after_severe_damage(browser, damage_arguments):
    browser.load_html(f"{MOSS_SCRIPT}<nca-moss id=a rate=0 style='width:200px'></nca-moss>")
    run_steps(browser)
    initial_alive_count = browser.evaluate(ALIVE_COUNT)
    browser.evaluate(f"a.automaton.damage({damage_arguments})")
    assert browser.evaluate(ALIVE_COUNT) < 0.3 * initial_alive_count
    browser.evaluate("a.setAttribute('rate', 600)")
    browser.wait_until(f"Math.abs({ALIVE_COUNT} / {initial_alive_count} - 1) < 0.15")


def test_portrait_reseeds_after_total_damage(browser):
    browser.load_html(
        f"{PORTRAIT_SCRIPT}<nca-portrait id=a rate=600 style='width:200px'></nca-portrait>"
    )
    browser.wait_until("a.automaton?.steps > 5")
    browser.evaluate("a.automaton.damage(0, 0, 1000)")
    browser.wait_until("a.automaton.state.filter(Boolean).length > 10000")


@pytest.mark.parametrize(
    ("prefix_html", "style_change"),
    [
        ("<body style='color:#888'>", ""),
        ("<body style='background:#111;color:#777'>", ""),
        ("<body style='background:#111'><a href=# style='color:red'>", ""),
        ("<body><a href=# style='color:#6f6'>", ""),
        ("<body style='background:linear-gradient(#113,#311);color:#ccc'>", ""),
        ("<style>:root{color-scheme:dark}</style>", ""),
        (
            "<style>div{transition:all .5s}.dark{background:#111;color:#eee}</style><div id=b>",
            "b.className = 'dark'",
        ),
        ("<style id=b>body{background:#000;color:#fff}</style>", "b.disabled = true"),
        ("<body style='color:#fff'><p style='position:fixed;inset:0;background:#024'></p>", ""),
    ],
)
def test_image_is_not_inverted_on_any_page_background(browser, prefix_html, style_change):
    browser.load_html(
        f"{PORTRAIT_SCRIPT}{prefix_html}<nca-portrait id=a paused style='width:400px'>"
    )
    wait_until(lambda: browser.capture_element("a").std() > 20)
    browser.evaluate(style_change or "0")
    wait_until(lambda: np.subtract(*sample_face_and_collar(browser.capture_element("a"))) > 60)
    browser.driver.execute_async_script("setTimeout(arguments[0], 800)")  # The theme must persist.
    assert np.subtract(*sample_face_and_collar(browser.capture_element("a"))) > 60


@pytest.mark.parametrize(
    "container_html",
    [
        "<div style='display:flex;justify-content:center;align-items:center'>",
        "<div style='display:grid;place-items:center'>",
        "<div style='float:left'>",
        "<table><tr><td>",
        "<div style='position:absolute'>",
    ],
)
def test_intrinsic_size_is_limited_by_parent_width(browser, container_html):
    for parent_width, min_width in ((1000, 500), (300, 280)):
        prefix_html = f"<div style='width:{parent_width}px;position:relative'>{container_html}"
        browser.load_html(
            f"{PORTRAIT_SCRIPT}{prefix_html}<nca-portrait id=a paused></nca-portrait>"
        )
        width, height = browser.evaluate("[a.offsetWidth, a.offsetHeight]")
        assert min_width < width <= parent_width and 0.8 < height / width < 1


def test_24_elements_from_18_exports_run_concurrently(browser, site_directory, moss):
    for index in range(18):
        export_web(moss, site_directory / f"many{index}.js", tag=f"m-{index}", force=True)
    scripts = "".join(f"<script src=many{index}.js></script>" for index in range(18))
    elements = "".join(f"<m-{index % 18}></m-{index % 18}>" for index in range(24))
    browser.load_html(f"{scripts}<style>#b>*{{width:96px;float:left}}</style><p id=b>{elements}")
    browser.wait_until("[...b.children].every(child => child.automaton?.steps > 40)")
    browser.evaluate("b.style.height = '96px'")
    assert get_green_mask(browser.capture_element("b")).mean() > 0.1


def test_elements_run_after_repeated_insertion_and_removal(browser):
    browser.load_html(f"{MOSS_SCRIPT}<nca-moss id=first style='width:99px'></nca-moss>")
    for _ in range(18):
        browser.evaluate("document.body.append(window.a = first.cloneNode()) ?? (a.id = '')")
        browser.wait_until("a.automaton?.steps > 1")
        browser.evaluate("a.remove()")
    browser.wait_until("!a.automaton")
    browser.evaluate("document.body.append(a)")
    initial_step_count = browser.evaluate("first.automaton.steps")
    browser.wait_until(f"a.automaton?.steps > 5 && first.automaton.steps > {initial_step_count}")


@pytest.mark.parametrize("names", [("me", "me"), ("苔", "Портрет")])
@pytest.mark.parametrize("embed_mode", ["default", "deferred", "no model attribute"])
def test_models_with_same_default_tag_keep_their_own_aspect_ratio(
    browser, site_directory, moss, names, embed_mode
):
    embed_codes = [
        export_web(
            replace(model, name=name),
            site_directory / f"{model.name}{browser.page_count}.js",
            force=True,
        )
        for model, name in zip((moss, load_model("meadow")), names, strict=True)
    ]
    html = "".join(embed_codes).replace(" model=", " paused class=export model=")
    if embed_mode == "deferred":
        scripts, elements = zip(
            *(embed_code.split("</script>") for embed_code in embed_codes), strict=True
        )
        html = "</script>".join([*scripts, ""]).replace("<script", "<script defer")
        html += "".join(elements).replace(" model=", " paused class=export model=")
    browser.load_html(
        html.replace("model=", "title=") if embed_mode == "no model attribute" else html
    )
    aspect_ratios = browser.evaluate(
        "[...document.querySelectorAll('.export')].map(e => e.offsetWidth / e.offsetHeight)"
    )
    assert aspect_ratios[0] < 1.2 < aspect_ratios[1]


def test_pause_button_responds_to_mouse_and_keyboard(browser):
    browser.load_html(
        f"{MOSS_SCRIPT}<a href=#followed><nca-moss id=a style='width:200px'></nca-moss></a>"
    )
    browser.wait_until("a.automaton?.steps > 3")
    assert browser.evaluate(f"{BUTTON}.getAttribute('aria-label')").startswith("Pause")
    browser.drag(browser.evaluate(f"(r => [r.x + 14, r.y + 14])({BUTTON}.getBoundingClientRect())"))
    browser.wait_until(f"{BUTTON}.getAttribute('aria-label').startsWith('Play')")
    step_count = browser.evaluate("a.automaton.steps")
    browser.drag((50, 100), (90, 100), (150, 100))
    assert browser.evaluate("[a.automaton.steps, location.hash]") == [step_count, ""]
    browser.evaluate(f"{BUTTON}.focus()")
    ActionChains(browser.driver).send_keys(Keys.SPACE).perform()
    browser.wait_until(f"a.automaton.steps > {step_count}")


def test_edits_are_rendered_at_rate_zero(browser):
    browser.load_html(f"{MOSS_SCRIPT}<nca-moss id=a rate=0 style='width:200px'></nca-moss>")
    run_steps(browser)
    wait_until(lambda: get_green_mask(browser.capture_element("a")).mean() > 0.3)
    browser.evaluate("(window.savedState = a.automaton.state, a.automaton.damage(16, 16, 99))")
    wait_until(lambda: not get_green_mask(browser.capture_element("a")).any())
    browser.evaluate("(a.automaton.state = savedState, 0)")
    wait_until(lambda: get_green_mask(browser.capture_element("a")).mean() > 0.3)


def test_element_runs_under_strict_content_security_policy(browser, site_directory):
    (site_directory / "watch.js").write_text(
        "onsecuritypolicyviolation = () => window.hasViolation = true"
    )
    policy_html = "<meta http-equiv=Content-Security-Policy content=\"default-src 'self'\">"
    table_html = "<table width=300><tr><td><nca-portrait id=a paused></nca-portrait>"
    browser.load_html(f"{policy_html}<script src=watch.js></script>{PORTRAIT_SCRIPT}{table_html}")
    wait_until(lambda: np.subtract(*sample_face_and_collar(browser.capture_element("a"))) > 60)
    browser.evaluate("a.removeAttribute('paused')")
    browser.wait_until("a.automaton?.steps > 5")
    assert not browser.evaluate("window.hasViolation")


@pytest.mark.parametrize("transform", ["rotate(-12deg)", "scaleX(-1)", "scale(.7) skewX(9deg)"])
def test_damage_is_at_pointer_position_under_css_transform(browser, transform):
    prefix_html = (
        f"<body id=b style='margin:0'><div style='margin:50px;width:500px;transform:{transform}'>"
    )
    browser.load_html(f"{MOSS_SCRIPT}{prefix_html}<nca-moss id=a rate=0></nca-moss>")
    run_steps(browser)
    wait_until(lambda: get_green_mask(browser.capture_element("b")).sum() > 45_000)
    wait_until(lambda: np.array_equal(browser.capture_element("b"), browser.capture_element("b")))
    initial_mask = get_green_mask(browser.capture_element("b"))
    browser.drag((245, 300))
    wait_until(lambda: (initial_mask & ~get_green_mask(browser.capture_element("b"))).sum() > 2000)
    y, x = ndimage.center_of_mass(initial_mask & ~get_green_mask(browser.capture_element("b")))
    assert np.hypot(x - 245, y + 50 - 300) < 8


@pytest.mark.parametrize(("value", "is_enabled"), [("false", False), ("0", False), ("", True)])
def test_idle_attribute_is_parsed_as_boolean(browser, value, is_enabled):
    fast_clock_script = (
        "<script>const start = Date.now(); performance.now = () => 9 * (Date.now() - start)"
    )
    browser.load_html(
        f"{fast_clock_script}</script>{MOSS_SCRIPT}"
        f"<nca-moss id=a idle='{value}' style='width:99px'></nca-moss>"
    )
    browser.wait_until("a.automaton?.steps > 200")
    assert browser.evaluate("a.automaton.lastEditStep > 0") == is_enabled


def test_element_reinserted_between_frames_resumes(browser):
    # An IntersectionObserver reports nothing if the element is reinserted before the next frame.
    observer_script = """<script>IntersectionObserver = class extends IntersectionObserver {
        constructor(callback) { super(entries => window.isBetweenFrames || callback(entries)); }
    }</script>"""
    browser.load_html(
        f"{observer_script}{MOSS_SCRIPT}<nca-moss id=a style='width:99px'></nca-moss>"
    )
    browser.wait_until("a.automaton?.steps > 1")
    browser.evaluate("window.isBetweenFrames = true, window.removed = a, a.remove()")
    browser.wait_until("!removed.automaton")
    browser.evaluate("document.body.append(removed)")
    browser.wait_until("a.automaton?.steps > 5")


def test_off_screen_elements_do_not_overflow_narrow_page(browser):
    row_html = "<div style='display:flex'><nca-moss></nca-moss><nca-moss></nca-moss></div>"
    browser.load_html(
        f"{MOSS_SCRIPT}<div id=b style='width:844px;overflow-x:auto'>"
        "<nca-moss id=a paused></nca-moss>"
        f"<p style='height:400vh'></p>{row_html}<p style='height:400vh'></p><p id=c>"
    )
    wait_until(lambda: get_green_mask(browser.capture_element("a")).any())
    browser.evaluate("c.scrollIntoView()")
    browser.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
    assert browser.evaluate("b.style.width = '390px', b.scrollWidth") == 390


@pytest.mark.parametrize(
    ("name", "parent_css", "element_css", "expected_size"),
    [
        ("coral", "position:relative;height:150px", "position:absolute;inset:0", [600, 150]),
        ("coral", "position:relative;height:700px", "position:absolute;inset:0", [600, 700]),
        ("moss", "position:relative;height:150px", "position:absolute;inset:0", [600, 150]),
        ("coral", "display:grid;grid-template-rows:150px", "", [600, 150]),
        ("coral", "", "height:150px", [600, 150]),
        ("coral", "", "aspect-ratio:4", [600, 150]),
        ("coral", "", "", [600, 600]),
        ("coral", "", "width:150px", [150, 150]),
        ("coral", "", "float:left;height:150px", [150, 150]),
        ("coral", "", "position:absolute;height:150px", [150, 150]),
    ],
)
def test_element_fills_its_css_box(browser, name, parent_css, element_css, expected_size):
    browser.load_html(
        f"<script src={name}.js></script><div style='width:600px;{parent_css}'>"
        f"<nca-{name} id=a paused style='{element_css}'></nca-{name}></div>"
    )
    assert browser.evaluate("[a.offsetWidth, a.offsetHeight]") == expected_size
    assert browser.evaluate("[a.scrollWidth, a.scrollHeight]") == expected_size
    min_coverage = 0.9 if name == "coral" else 0.08
    wait_until(lambda: np.mean(browser.capture_element("a").min(axis=-1) < 240) > min_coverage)


def test_off_screen_pause_button_has_accessible_name(browser):
    browser.load_html(f"{MOSS_SCRIPT}<p style='height:400vh'></p><nca-moss id=a></nca-moss>")
    assert browser.evaluate(f"{BUTTON}.getAttribute('aria-label')") == "Pause the animation"
    browser.evaluate("a.setAttribute('paused', ''), a.setAttribute('play-label', 'Abspielen')")
    assert browser.evaluate(f"{BUTTON}.getAttribute('aria-label')") == "Abspielen"


def test_reseeder_restores_position_after_displaced_regrowth(browser):
    browser.load_html("<script src=parrot.js></script><nca-parrot id=a rate=0 revive=off>")
    browser.wait_until("!!a.automaton")

    def get_alive_mask():
        alive_values = browser.evaluate(
            "[...a.automaton.state].filter((_, index) => index % 16 == 3)"
        )
        return np.reshape(alive_values, (96, 96)) > 0.1

    browser.evaluate("(m => (m.seed = 1, m.reset(), m.step(300)))(a.automaton)")
    grown_mask = get_alive_mask()
    browser.evaluate("(m => (m.damage(-99, 11.15, 50, [199, 11.15]), m.step(400)))(a.automaton)")
    displaced_mask = get_alive_mask()
    assert displaced_mask.sum() > 0.9 * grown_mask.sum()
    assert (displaced_mask & ~grown_mask).sum() > 0.2 * grown_mask.sum()
    browser.evaluate("a.removeAttribute('revive'), a.setAttribute('rate', 600)")
    wait_until(lambda: (get_alive_mask() != grown_mask).sum() < 0.05 * grown_mask.sum())
