"""Runs a page's JavaScript in Chromium, which is given no network of its own.

Every request is handed to the caller's visit, so its limits and refusals hold for all of them.
"""

import asyncio
import os
import re
from contextlib import suppress
from importlib.util import find_spec
from shutil import which
from typing import Any, Protocol
from urllib.parse import urlsplit

from httpx2 import URL, HTTPError, InvalidURL, Response

from support_extras.planning.research.schemas import ToolFailure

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


class Visit(Protocol):
    def get(
        self, address: str, posted: bytes | None, headers: dict[str, str]
    ) -> tuple[Response, bytes]: ...

    def cookies(self, url: URL) -> dict[str, str]: ...


class NoBrowser(ToolFailure):
    pass


class OverLimit(ToolFailure):
    pass


def render(
    first: Response, body: bytes, visit: Visit, seconds: float, max_size: int
) -> tuple[str, str]:
    """The page's HTML once its scripts have run, and why it lacks some of its own data, if it does.

    `first` and `body` are the page itself.
    """
    if not find_spec("playwright"):
        raise NoBrowser(INSTALL)
    from playwright.async_api import Error

    network = _Network(first, body, visit)
    try:
        html = asyncio.run(_render(network, seconds))
    except TimeoutError:
        raise TimeoutError(f"The scripts of {first.url} ran out of time.") from None
    except Error as error:
        raise ToolFailure(f"The browser failed: {_cause(error.message)}") from None
    if len(html) > max_size:
        raise OverLimit(f"The rendered page is over the limit of {max_size:,} bytes.")
    return html, network.missed


def _cause(message: str) -> str:
    """Playwright says that the browser closed. Why it did is far down, in the browser's log."""
    if lacking := re.search(r"loading shared libraries: [^:\s]+|missing dependencies", message):
        return f"this system lacks a library ({lacking[0]}). Run: playwright install-deps chromium"
    return message.splitlines()[0]


class _Network:
    def __init__(self, first: Response, body: bytes, visit: Visit) -> None:
        self.url, self._visit = str(first.url), visit
        self._first = [(first, body)]
        self.failure: ToolFailure | None = None
        self.missed = ""  # the first request for the site's own data that failed
        self.page: Any = None

    async def answer(self, route: Any) -> None:
        request = route.request
        unread = request.resource_type in ("image", "media", "font")
        if unread or self.failure or request.method not in ("GET", "POST"):
            self._miss(request, f"{request.method} is not sent")
            return await _abort(route)
        posted = (request.post_data_buffer or b"") if request.method == "POST" else None
        try:
            if self._first:
                response, body = self._first.pop()
            else:
                wanted = request.url, posted, request.headers
                response, body = await asyncio.to_thread(self._visit.get, *wanted)
        except (ToolFailure, HTTPError, InvalidURL, OSError, UnicodeError) as error:
            # A page can do without a script, but not without the page that it moves on to.
            if isinstance(error, OverLimit) or self._moves_the_page(request):
                self.failure = ToolFailure(str(error))
            self._miss(request, str(error))
            return await _abort(route)
        if response.is_error:
            self._miss(request, f"HTTP {response.status_code}")
        for name, value in self._visit.cookies(response.url).items():  # scripts read them too
            with suppress(Exception):  # one that a browser would not take
                cookie = {"name": name, "value": value, "url": str(response.url.join("/"))}
                await self.page.context.add_cookies([cookie])
        kind = response.headers.get("Content-Type")
        await route.fulfill(status=response.status_code, content_type=kind, body=body)

    def _miss(self, request: Any, why: str) -> None:
        """Another site's failure is most often an advertiser's, and costs the reader nothing."""
        site = URL(self.url).host.removeprefix("www.")
        own = f".{urlsplit(request.url).hostname}".endswith(f".{site}")
        if own and request.resource_type in ("fetch", "xhr") and not self.missed:
            self.missed = f"{request.url:.200} failed ({why:.200})."

    def _moves_the_page(self, request: Any) -> bool:
        with suppress(Exception):  # a pop-up's request has no frame yet
            return bool(request.is_navigation_request() and request.frame == self.page.main_frame)
        return False


async def _abort(route: Any) -> None:
    await route.abort("aborted")  # any other cause would put an error page in its place


async def _launch(chromium: Any) -> Any:
    """Playwright's own browser, one on the PATH, or Chrome or Edge where it is installed."""
    from playwright.async_api import Error

    names = chromium.executable_path, "chromium", "chromium-browser", "google-chrome"
    choices = [{"executable_path": path} for path in map(which, names) if path]
    as_root = hasattr(os, "geteuid") and not os.geteuid()  # where the sandbox cannot start
    for choice in choices[:1] or [{"channel": "chrome"}, {"channel": "msedge"}]:
        try:
            return await chromium.launch(**choice, args=FLAGS, chromium_sandbox=not as_root)
        except Error as error:
            if not re.search("distribution '.*' is not (found|supported)", error.message):
                raise
    raise NoBrowser(INSTALL)


async def _render(network: _Network, seconds: float) -> str:
    from playwright import async_api

    async with async_api.async_playwright() as playwright:
        async with asyncio.timeout(seconds):
            browser = await _launch(playwright.chromium)
            context = await browser.new_context(service_workers="block", accept_downloads=False)
            await context.route("**/*", network.answer)
            network.page = page = await context.new_page()
            with suppress(async_api.TimeoutError):
                await page.goto(network.url, wait_until="commit")
                await page.wait_for_load_state("networkidle", timeout=SETTLE_SECONDS * 1000)
            if network.failure:
                raise network.failure
            await page.evaluate("document.querySelectorAll('noscript').forEach(n => n.remove())")
            html: str = await page.content()
            await context.unroute_all(behavior="ignoreErrors")
            return html
