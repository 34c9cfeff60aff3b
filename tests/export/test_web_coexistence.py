"""Exports on one page are independent, including those of older releases, in three browsers."""

import shutil
from functools import partial
from itertools import permutations

import numpy as np
import pytest

import browsers
from nca_viewer import export_web, load_model
from support import ROOT
from xvfb import wait_until

pytestmark = pytest.mark.slow

SHARED_TAG = "nca-moss"
# The samples are the output of `export moss` in those releases.
LEGACY_MODEL_ATTRIBUTES = {"0.1.0": "", "0.2.0": "model=61dd67f7"}
CELL_COUNTS = {"moss": 32 * 32, "parrot": 96 * 96, "portrait": 318 * 89}
CELL_COUNTS |= dict.fromkeys(LEGACY_MODEL_ATTRIBUTES, CELL_COUNTS["moss"])
PREAMBLE = """<style>.export { width: 200px; float: left }</style><script>
    var errors = [];
    onerror = console.warn = (...messages) => errors.push(messages.join());
</script>"""
ELEMENTS = "[...document.querySelectorAll('.export')]"


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="module")
def embed_codes(site_directory):
    """The embed HTML, keyed by export name and then by tag mode: "own" or "shared"."""
    codes = {
        name: {
            "own": export_web(load_model(name), site_directory / f"{name}.js"),
            "shared": export_web(
                load_model(name), site_directory / f"{name}-shared.js", tag=SHARED_TAG
            ),
        }
        for name in ("moss", "parrot", "portrait")
    }
    for release, attribute in LEGACY_MODEL_ATTRIBUTES.items():
        shutil.copy(ROOT / "tests" / "samples" / f"moss-{release}.js", site_directory)
        code = f"<script src=moss-{release}.js></script><nca-moss {attribute}></nca-moss>"
        codes[release] = {"own": code, "shared": code}
    return codes


@pytest.fixture(scope="module", params=browsers.BROWSER_NAMES)
def browser(request, site_directory):
    with browsers.open_browser(request.param, site_directory) as instance:
        yield instance


def open_page(browser, embed_codes, names, tag_mode="shared", script_attribute=""):
    """Load a page that embeds the exports in `names`, with the element ids e0, e1 and so on."""
    html = PREAMBLE
    for index, name in enumerate(names):
        script, element = embed_codes[name][tag_mode].split("</script>")
        html += script.replace("<script", f"<script {script_attribute}") + "</script>"
        html += element.replace(">", f" id=e{index} class=export idle=off rate=60>", 1)
    browser.load_html(html)


def is_rendered(browser, element_id):
    return np.mean(browser.capture_element(element_id).min(axis=-1) < 200) > 0.1


def assert_each_runs_its_own_model(browser, names):
    browser.wait_until(f"window.errors.length || {ELEMENTS}.every(e => e.automaton?.steps > 30)")
    assert browser.evaluate("window.errors") == []
    cell_counts = browser.evaluate(f"{ELEMENTS}.map(e => e.automaton.state.length / 16)")
    assert cell_counts == [CELL_COUNTS[name] for name in names]
    for index in range(len(names)):
        wait_until(partial(is_rendered, browser, f"e{index}"))


@pytest.mark.parametrize("tag_mode", ["own", "shared"])
@pytest.mark.parametrize("names", list(permutations(["moss", "portrait"])), ids="+".join)
def test_two_exports_on_one_page_each_run_their_own_model(browser, embed_codes, names, tag_mode):
    open_page(browser, embed_codes, names, tag_mode)
    assert_each_runs_its_own_model(browser, names)


@pytest.mark.parametrize("tag_mode", ["own", "shared"])
@pytest.mark.parametrize("is_legacy_first", [True, False])
@pytest.mark.parametrize("release", LEGACY_MODEL_ATTRIBUTES)
def test_legacy_and_current_exports_each_run_their_own_model(
    browser, embed_codes, release, is_legacy_first, tag_mode
):
    names = [release, "parrot"] if is_legacy_first else ["parrot", release]
    open_page(browser, embed_codes, names, tag_mode)
    assert_each_runs_its_own_model(browser, names)


@pytest.mark.parametrize(
    ("first_release", "last_release"), list(permutations(LEGACY_MODEL_ATTRIBUTES))
)
def test_three_releases_with_one_tag_each_run_their_own_model(
    browser, embed_codes, first_release, last_release
):
    open_page(browser, embed_codes, [first_release, "parrot", last_release])
    assert_each_runs_its_own_model(browser, [first_release, "parrot", last_release])


@pytest.mark.parametrize("names", list(permutations(["0.2.0", "parrot"])), ids="+".join)
def test_deferred_scripts_with_one_tag_follow_the_model_attribute(browser, embed_codes, names):
    open_page(browser, embed_codes, names, script_attribute="defer")
    assert_each_runs_its_own_model(browser, names)
    first_id, second_id = browser.evaluate(f"{ELEMENTS}.map(e => e.getAttribute('model'))")
    browser.evaluate(
        f"e0.setAttribute('model', '{second_id}'), e1.setAttribute('model', '{first_id}')"
    )
    assert_each_runs_its_own_model(browser, names[::-1])


def test_embedded_legacy_element_forwards_attributes(browser, embed_codes):
    open_page(browser, embed_codes, ["parrot", "0.2.0"])
    browser.wait_until("e1.automaton?.steps > 1")
    browser.evaluate("e1.setAttribute('wind', 0.5)")
    browser.wait_until("e1.automaton.wind == 0.5")
    browser.evaluate("e1.shadowRoot.lastChild.shadowRoot.querySelector('button').click()")
    browser.wait_until("e1.hasAttribute('paused')")


@pytest.mark.parametrize("release", LEGACY_MODEL_ATTRIBUTES)
def test_legacy_class_does_not_run_current_element(browser, embed_codes, release):
    open_page(browser, embed_codes, [release, "parrot"])
    assert_each_runs_its_own_model(browser, [release, "parrot"])
    assert browser.evaluate("Reflect.get(Object.getPrototypeOf(e1), 'automaton', e1) === undefined")
    assert browser.evaluate("[e1.getAttribute('role'), e1.getAttribute('aria-label')]") == [
        None,
        None,
    ]


def test_custom_elements_get_returns_tag_to_page_scripts(browser, embed_codes):
    script = "<script>var isDefined = Boolean(customElements.get('nca-moss'))</script>"
    browser.load_html(embed_codes["moss"]["own"] + script)
    assert browser.evaluate("window.isDefined")
