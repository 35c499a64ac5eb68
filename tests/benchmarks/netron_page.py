"""Netron from PyPI, served on loopback to the installed Chromium, which can reach nothing else."""

import shutil
import time
from contextlib import contextmanager

import netron
from playwright.sync_api import Error, sync_playwright

PATIENCE = 30
CONFINED = (
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# From the choice of the file to the frame after the one in which the graph shows.
STOPWATCH = """document.addEventListener('change', () => {
    const started = performance.now();
    let busy = false;
    new MutationObserver((_, observer) => {
        busy ||= document.body.classList.contains('spinner');
        if (busy && document.body.classList.contains('default')) {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => console.log(`took ${performance.now() - started}`)));
        }
    }).observe(document.body, {attributes: true});
}, {capture: true});"""


@contextmanager
def netron_opener(warm_up, size):
    """Gives a function from a model to its seconds, or to why there are none."""
    address = netron.serve(None, address=("127.0.0.1", 0))
    url = "http://{}:{}/".format(*address)

    def choose(page, model):
        with page.expect_console_message(
            lambda said: said.text.startswith("took "), timeout=PATIENCE * 1000
        ) as heard:
            page.set_input_files("#open-file-dialog", [model])
        return float(heard.value.text.split()[1]) / 1000

    def seconds(model, picture=None):
        context = browser.new_context(viewport={"width": size[0], "height": size[1]})
        context.route(lambda asked: not asked.startswith(url), lambda route: route.abort())
        # Or it would wait to learn its country before asking about cookies.
        context.add_cookies([{"name": "consent", "value": "1", "url": url}])
        context.add_init_script(STOPWATCH)
        page = context.new_page()
        page.goto(url)
        page.locator("body.welcome:not(.spinner) #open-file-button").wait_for()
        choose(page, warm_up)
        started = time.monotonic()
        try:
            took = choose(page, model)
            if picture:
                page.screenshot(path=picture)
        except Error:
            took = f"over {PATIENCE} s" if time.monotonic() - started >= PATIENCE else "crashed"
        context.close()
        return took

    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CONFINED)
            yield seconds
    finally:
        netron.stop(address)
