"""Drives an exported page that the fixture `open_page` has opened."""

import io

import numpy as np
from PIL import Image

ELEMENT = "[...document.body.children].find(child => child.shadowRoot)"
AUTOMATON = f"{ELEMENT}?.automaton"


def stop_stepping(page):
    page.evaluate(f"{ELEMENT}.setAttribute('rate', 0)")


def step_in_page(page, state, **settings):
    code = f"""([state, settings]) => {{
        const automaton = Object.assign({AUTOMATON}, settings);
        automaton.state = JSON.parse(state);
        automaton.step();
        return automaton.state.join();
    }}"""
    next_state = page.evaluate(code, [str(state.ravel().tolist()), settings])
    return np.array(next_state.split(","), float).reshape(state.shape)


def capture_presented_frame(page):
    """Take a screenshot after the poster has faded out and pending GPU work is presented."""
    page.wait_for_function(f"{ELEMENT}.shadowRoot.querySelectorAll('.image').length == 1")
    page.evaluate(f"{AUTOMATON}?.state.length")
    for _ in range(8):
        page.evaluate("new Promise(requestAnimationFrame)")
    return take_screenshot(page)


def take_screenshot(page):
    return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int)
