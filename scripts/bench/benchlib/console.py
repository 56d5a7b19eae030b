"""The workload for the console: how soon its pages show their content in headless Chromium."""

import contextlib
import os
import shutil
import signal
import statistics
from collections.abc import Callable, Iterator
from typing import Any

from . import Failure
from .bench import fresh
from .figure import Figure
from .processes import scratch_folder, serving
from .site import Site
from .taskwell import Taskwell
from .wire import Address, Client

REPEATS = 5
SMALL_STORE = 1000
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run",
         "--window-size=1280,900"]

# Each page's address, and an element that it has only once its data has come.
PAGES = {
    "overview": ("#/", "main .columns:not(.wide-first) table a[href*='state=']"),
    "list": ("#/tasks", "#results a[href^='#/tasks/']"),
    "task": ("#/tasks/t500", "main dl"),
    "reconcile": ("#/reconcile", "main .reason"),
}

# The page's clock starts when the browser is sent there. A frame's callbacks run just before it is drawn.
WATCH = """(function look() {
  if (document.querySelector(%r)) window.shownAt = performance.now();
  else requestAnimationFrame(look);
})()"""
AWAIT = "const look = () => window.shownAt ? arguments[0](window.shownAt) : setTimeout(look, 20); look()"


Browser = Callable[[str, object], Any]  # posts a WebDriver command, and returns its value


@contextlib.contextmanager
def new_browser() -> Iterator[Browser]:
    if not (binary := shutil.which("chromium-headless-shell")):
        raise Failure("there is no chromium-headless-shell; run scripts/need test")
    address = Address()
    with scratch_folder() as home, serving(
        ["chromedriver", f"--port={address.port}"], home / "chromedriver.log",
        lambda: Client(address).call("GET", "/status"), {"XDG_CONFIG_HOME": str(home)}, signal.SIGTERM,
    ):
        flags = [*FLAGS, f"--user-data-dir={home}/profile"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # It does not start as root with one.
        options = {"binary": binary, "args": flags}
        wanted = {"alwaysMatch": {"browserName": "chrome-headless-shell", "goog:chromeOptions": options}}
        made = Client(address).call("POST", "/session", {"capabilities": wanted})
        session = f"/session/{made['value']['sessionId']}"
        try:
            yield lambda path, body: Client(address).call("POST", session + path, body)["value"]
        finally:
            Client(address).call("DELETE", session)


def load_times(browser: Browser, url: str, selector: str) -> list[float]:
    """The first load, which fills the browser's cache, is left out."""
    cdp, times = "/goog/cdp/execute", []
    watch = browser(cdp, {"cmd": "Page.addScriptToEvaluateOnNewDocument",
                          "params": {"source": WATCH % selector}})
    for _ in range(1 + REPEATS):
        browser("/url", {"url": url})
        times.append(browser("/execute/async", {"script": AWAIT, "args": []}))
        browser("/url", {"url": "about:blank"})
    browser(cdp, {"cmd": "Page.removeScriptToEvaluateOnNewDocument", "params": watch})
    return times[1:]


def console(site: Site) -> Iterator[Figure]:
    """the time until the console's main pages show their content, on a small and a large store"""
    for tasks in SMALL_STORE, site.options.tasks:
        with fresh(site, Taskwell) as bench, new_browser() as browser:
            bench.server.database.run_script("fill_varied.sql", tasks=tasks)
            bench.server.database.bring_to_rest()
            for page, (address, selector) in PAGES.items():
                times = load_times(browser, f"{bench.server.address.url}/{address}", selector)
                result = {"ms": round(statistics.median(times)), "worst_ms": round(max(times))}
                yield Figure(f"{page}, {tasks:,} tasks", "{ms} ms, at worst {worst_ms} ms", result)
