"""Times exported pages in each browser: `PYTHONPATH=tests python tests/timing/web.py PAGE.html...`.

It prints the time to the first step, the longest main-thread block until two seconds after that,
and the step time once the model has grown.
"""

import sys
import tempfile
from pathlib import Path

import browsers

BLOCK_MONITOR_HTML = """<script>
    var maxBlockMs = 0, lastTickMs = performance.now();
    setInterval(() => {
        const nowMs = performance.now();
        maxBlockMs = Math.max(maxBlockMs, nowMs - lastTickMs);
        lastTickMs = nowMs;
    });
</script>"""
ELEMENT_JS = "[...document.body.children].find(child => child.shadowRoot)"
MEDIAN_STEP_MS_JS = f"""(({{ automaton }}) => {{
    const timeSteps = stepCount => {{
        const startMs = performance.now();
        automaton.step(stepCount), automaton.state;
        return (performance.now() - startMs) / stepCount;
    }};
    timeSteps(120);
    return [timeSteps(30), timeSteps(30), timeSteps(30)].sort((a, b) => a - b)[1];
}})({ELEMENT_JS})"""

for name in browsers.BROWSER_NAMES:
    with (
        tempfile.TemporaryDirectory() as directory,
        browsers.open_browser(name, Path(directory)) as browser,
    ):
        browser.driver.set_script_timeout(300)
        for path in map(Path, sys.argv[1:]):
            browser.load_html(BLOCK_MONITOR_HTML + path.read_text(encoding="utf-8"))
            start_ms = browser.wait_until(f"{ELEMENT_JS}.automaton && performance.now()")
            block_ms = browser.wait_until(f"performance.now() > {start_ms} + 2000 && maxBlockMs")
            step_ms = browser.evaluate(MEDIAN_STEP_MS_JS)
            print(
                f"{name} {path.name}: first step at {start_ms:.0f} ms, "
                f"blocked {block_ms:.0f} ms, step {step_ms:.1f} ms"
            )
