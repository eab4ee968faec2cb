"""Runs a page's JavaScript in Chromium, which is given no network of its own.

Every request is handed to the caller's `get`, so its limits and refusals hold for all of them.
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import Any

from httpx2 import HTTPError, InvalidURL, Response

from support_extras.planning.research.schemas import ToolFailure

Get = Callable[[str, bytes | None, dict[str, str]], tuple[Response, bytes]]

SETTLE_SECONDS = 5  # a page that polls never falls quiet
# Playwright cannot catch every connection: sockets, prefetches and WebRTC go around it.
FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",  # numeric addresses too
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
]
INSTALL = 'The page needs JavaScript. Install ".[browser]", and Chromium or Chrome.'


class NoBrowser(ToolFailure):
    pass


class OverLimit(ToolFailure):
    pass


def render(first: Response, body: bytes, get: Get, seconds: float, max_size: int) -> str:
    """The page's HTML once its scripts have run. `first` and `body` are the page itself."""
    if not find_spec("playwright"):
        raise NoBrowser(INSTALL)
    from playwright.async_api import Error

    try:
        html = asyncio.run(_render(_Network(first, body, get), seconds))
    except TimeoutError:
        raise TimeoutError(f"The scripts of {first.url} ran out of time.") from None
    except Error as error:
        raise ToolFailure(f"The browser failed: {error.message.splitlines()[0]}") from None
    if len(html) > max_size:
        raise OverLimit(f"The rendered page is over the limit of {max_size:,} bytes.")
    return html


class _Network:
    def __init__(self, first: Response, body: bytes, get: Get) -> None:
        self.url, self._get = str(first.url), get
        self._first = [(first, body)]
        self.failure: ToolFailure | None = None
        self.frame: Any = None  # the page's main one

    async def answer(self, route: Any) -> None:
        request = route.request
        unread = request.resource_type in ("image", "media", "font")
        if unread or self.failure or request.method not in ("GET", "POST"):
            return await _abort(route)
        posted = (request.post_data_buffer or b"") if request.method == "POST" else None
        try:
            if self._first:
                response, body = self._first.pop()
            else:
                wanted = request.url, posted, request.headers
                response, body = await asyncio.to_thread(self._get, *wanted)
        except (ToolFailure, HTTPError, InvalidURL, OSError, UnicodeError) as error:
            # A page can do without a script, but not without the page that it moves on to.
            if isinstance(error, OverLimit) or self._moves_the_page(request):
                self.failure = ToolFailure(str(error))
            return await _abort(route)
        kind = response.headers.get("Content-Type")
        await route.fulfill(status=response.status_code, content_type=kind, body=body)

    def _moves_the_page(self, request: Any) -> bool:
        with suppress(Exception):  # a pop-up's request has no frame yet
            return bool(request.is_navigation_request() and request.frame == self.frame)
        return False


async def _abort(route: Any) -> None:
    await route.abort("aborted")  # any other cause would put an error page in its place


async def _render(network: _Network, seconds: float) -> str:
    from playwright import async_api

    async with async_api.async_playwright() as playwright:
        own = playwright.chromium.executable_path
        names = "chromium", "chromium-browser", "google-chrome"
        if not (path := own if Path(own).exists() else next(filter(None, map(which, names)), "")):
            raise NoBrowser(INSTALL)
        as_root = hasattr(os, "geteuid") and not os.geteuid()  # where the sandbox cannot start
        async with asyncio.timeout(seconds):
            browser = await playwright.chromium.launch(
                executable_path=path, args=FLAGS, chromium_sandbox=not as_root
            )
            context = await browser.new_context(service_workers="block", accept_downloads=False)
            await context.route("**/*", network.answer)
            page = await context.new_page()
            network.frame = page.main_frame
            with suppress(async_api.TimeoutError):
                await page.goto(network.url, wait_until="commit")
                await page.wait_for_load_state("networkidle", timeout=SETTLE_SECONDS * 1000)
            if network.failure:
                raise network.failure
            await page.evaluate("document.querySelectorAll('noscript').forEach(n => n.remove())")
            html: str = await page.content()
            await context.unroute_all(behavior="ignoreErrors")
            return html
