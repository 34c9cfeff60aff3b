"""Fixtures that open web exports in Chromium, driven by Playwright."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from nca_viewer import export_web
from nca_viewer.export.web import publishing
from web_pages import AUTOMATON

# The web host has no depth test or display modes, so those two uniforms correctly stay zero.
UNIFORM_CHECK_SCRIPT = """{
    const gl = WebGL2RenderingContext.prototype;
    const { getUniformLocation, useProgram, drawArrays } = gl;
    const MAX_SAMPLERS = 16; // What WebGL2 guarantees.
    const { activeTexture } = gl;
    gl.activeTexture = function (unit) {
        if (unit >= gl.TEXTURE0 + MAX_SAMPLERS) console.error("too many samplers");
        activeTexture.call(this, unit);
    };
    let unset;
    gl.getUniformLocation = function (program, name) {
        const location = getUniformLocation.call(this, program, name);
        const isRequired = !["depth", "display_mode"].includes(name);
        if (isRequired) (program.unset ??= new Map()).set(location, name);
        return location;
    };
    gl.useProgram = function (program) { unset = program.unset; useProgram.call(this, program); };
    for (const key of Object.keys(gl).filter(key => /^uniform\\d/.test(key))) {
        const set = gl[key];
        gl[key] = function (location, ...args) {
            unset?.delete(location);
            set.call(this, location, ...args);
        };
    }
    gl.drawArrays = function (...args) {
        if (unset?.size) console.error(`no value for ${[...unset.values()]}`);
        drawArrays.apply(this, args);
    };
}"""


@pytest.fixture(scope="module")
def chromium():
    if not (executable_path := shutil.which("chromium")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=executable_path, args=flags)


@pytest.fixture
def open_page(chromium, tmp_path):
    """Opens a page. Teardown asserts that it logged no errors and made no external requests."""
    errors, contexts = [], []

    def load_export(model=None, *, html=None, script="", wait=True, export_options=None, **context):
        """With no `model`, the test has written `page.html` in `tmp_path` itself."""
        path, export_options = tmp_path / "page.html", export_options or {}
        if html:
            export_web(model, tmp_path / "nca.js", force=True, **export_options)
            path.write_text(f"<!doctype html><script src=nca.js></script>{html}")
        elif model:
            export_web(model, path, force=True, **export_options)
        contexts.append(
            chromium.new_context(**{"viewport": {"width": 400, "height": 400}} | context)
        )
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console",
            lambda message: (
                (message.type == "error" or "GL_INVALID" in message.text)
                and errors.append(message.text)
            ),
        )
        page.on(
            "request",
            lambda request: request.url.startswith(tmp_path.as_uri()) or errors.append(request.url),
        )
        page.add_init_script(UNIFORM_CHECK_SCRIPT + script)
        page.goto(path.as_uri())
        if wait:
            page.wait_for_function(f"{AUTOMATON}?.steps > 1")
        return page

    yield load_export
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def skip_growth(monkeypatch):
    """Allow the export of random weights, which overflow or decay to zero after a few steps."""
    monkeypatch.setattr(publishing, "GROWTH_STEPS", 1)
    monkeypatch.setattr(publishing, "check_health", lambda *_: None)
