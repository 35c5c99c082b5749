"""Headless Chromium that can reach loopback and local files, and nothing else."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_QUIET += ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def _local_only(route):
    address = urlsplit(route.request.url)
    is_local = address.scheme in ("file", "data", "blob") or address.hostname == "127.0.0.1"
    if is_local and "heidi-tips" not in address.path:
        route.continue_()
    else:
        route.abort()


@contextmanager
def browser_page(width=1280, height=900):
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        found = [*map(shutil.which, names), shutil.which(playwright.chromium.executable_path)]
        if not any(found):
            pytest.skip("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=next(filter(None, found)), args=_QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(60_000)
        page.route("**/*", _local_only)
        yield page
        browser.close()
