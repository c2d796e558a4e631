"""Chromium on a built site, served on loopback."""

import functools
import http.server
import shutil
import threading
from contextlib import contextmanager

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def browser_on(site):
    """The browser, and the site's address."""
    from playwright.sync_api import sync_playwright

    handler = functools.partial(_Quiet, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as tools:
            browser = tools.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
            yield browser, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()
