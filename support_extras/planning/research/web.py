"""The real web: search through Tavily, and a fetch that stays off private networks."""

import os
import socket
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from ipaddress import ip_address
from threading import Lock
from time import monotonic
from urllib.request import getproxies

import httpx2 as httpx

from support_extras.planning.research._browser import NoBrowser, OverLimit, render
from support_extras.planning.research.documents import to_text
from support_extras.planning.research.schemas import Hits, Text, ToolFailure
from tools.files import InputError

MAX_BYTES, MAX_REDIRECTS, SECONDS = 5_000_000, 5, 20.0
_WORTH_READING = 500  # characters; with fewer, a page that could not be rendered is a failure
# A client sees only the numeric address, so the visit keeps the cookies.
_NO_JAR = CookieJar(DefaultCookiePolicy(allowed_domains=[]))


def search(query: str) -> Hits:
    key = os.environ.get("TAVILY_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError("Web search needs a key in TAVILY_API_KEY. To work offline, use --pages.")
    try:
        response = httpx.post(
            os.environ.get("TAVILY_BASE_URL", "https://api.tavily.com").rstrip("/") + "/search",
            headers={"Authorization": f"Bearer {key}"},
            json={"query": query, "max_results": 5},
            timeout=SECONDS,
        )
    except (httpx.ProxyError, httpx.ConnectError) as error:
        hint = " Check the proxy in HTTPS_PROXY or ALL_PROXY." if _has_proxy() else ""
        raise ToolFailure(f"Cannot reach the search provider ({error}).{hint}") from None
    if response.status_code in (401, 403):
        raise InputError("The search provider refused the key in TAVILY_API_KEY.")
    if response.status_code in (432, 433):  # every later search would fail too
        raise InputError("The search provider's plan has reached its limit. Raise it, and resume.")
    if not response.is_success:
        raise ToolFailure(f"The search provider answered HTTP {response.status_code}.")
    return Hits.model_validate_json(response.content)


def fetch(address: str, allowed_hosts: Collection[str] = ()) -> Text:
    visit = _Visit(allowed_hosts, monotonic() + SECONDS)
    try:
        response, body = visit.get(address)
    except (socket.gaierror, httpx.ConnectError, httpx.ConnectTimeout) as error:
        if not _has_proxy():
            raise
        raise ToolFailure(
            f"Cannot reach {address} ({error}). A proxy is set, and fetch uses none: "
            "it connects only to an address that it has checked."
        ) from None
    url = response.url
    if not response.is_success:
        hint = (
            " Some sites want an address in FETCH_CONTACT." if response.status_code == 403 else ""
        )
        raise ToolFailure(f"{url} answered HTTP {response.status_code}.{hint}")
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    text = to_text(body, url.path, kind, response.charset_encoding)
    if kind in ("text/html", "application/xhtml+xml") and b"<script" in body.lower():
        try:
            html, missed = render(response, body, visit, visit.deadline - monotonic(), MAX_BYTES)
            text = to_text(html.encode(errors="replace"), url.path, "text/html", "utf-8")
            if missed:
                text += f"\n\n[The page may lack some of its content: {missed}]"
        except NoBrowser:
            if not text:
                raise
        except (ToolFailure, TimeoutError) as error:
            if len(text) < _WORTH_READING:
                raise
            text += f"\n\n[Read without JavaScript: {error}]"
    return Text(text=text)


@dataclass
class _Visit:
    """A page and all that it loads, which share their cookies and the limits on time and size."""

    allowed_hosts: Collection[str]
    deadline: float
    size: int = 0
    _lock: Lock = field(default_factory=Lock)
    _jar: httpx.Cookies = field(default_factory=httpx.Cookies)

    def cookies(self, url: httpx.URL) -> dict[str, str]:
        """What this visit's servers have set for that address."""
        request = httpx.Request("GET", url)
        with self._lock:
            self._jar.set_cookie_header(request)
        return _pairs(request.headers.get("cookie", ""))

    def get(
        self, address: str, posted: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[httpx.Response, bytes]:
        url = httpx.URL(address)
        for _ in range(MAX_REDIRECTS + 1):  # followed here, so that each new host is checked too
            # Connect to the very address that was checked: asked twice, DNS may answer differently.
            pinned = url.copy_with(host=checked_address(url, self.allowed_hosts))
            sent = (headers or {}) | {"host": url.netloc.decode(), "user-agent": _user_agent()}
            # The browser's own are newer, since a script can set one.
            if cookies := self.cookies(url) | _pairs(sent.get("cookie", "")):
                sent["cookie"] = "; ".join(map("=".join, cookies.items()))
            name = {"sni_hostname": url.raw_host.decode()}  # the certificate must still match it
            method = "GET" if posted is None else "POST"
            with (
                httpx.Client(
                    timeout=self._seconds_left(url), trust_env=False, cookies=_NO_JAR
                ) as client,
                client.stream(method, pinned, content=posted, headers=sent, extensions=name) as got,
            ):
                got.request.url = url
                with self._lock:  # httpx cannot send a cookie that is not ASCII
                    if all(map(str.isascii, got.headers.get_list("set-cookie"))):
                        self._jar.extract_cookies(got)
                if not got.has_redirect_location:
                    return got, b"".join(self._chunks(got))
            url, posted, headers = url.join(got.headers["Location"]), None, None
        raise ToolFailure(f"{address} redirects more than {MAX_REDIRECTS} times.")

    def _chunks(self, response: httpx.Response) -> Iterator[bytes]:
        for chunk in response.iter_bytes():
            with self._lock:
                self.size += len(chunk)
            if self.size > MAX_BYTES:
                raise OverLimit(f"The page is over the limit of {MAX_BYTES:,} bytes.")
            self._seconds_left(response.url)
            yield chunk

    def _seconds_left(self, url: httpx.URL) -> float:
        if (left := self.deadline - monotonic()) <= 0:
            raise TimeoutError(f"{url} took over {SECONDS:g} seconds.")
        return left


def _pairs(cookies: str) -> dict[str, str]:
    sendable = (cookie for cookie in cookies.split("; ") if "=" in cookie and cookie.isascii())
    return dict(cookie.split("=", 1) for cookie in sendable)


def _has_proxy() -> bool:
    return bool({"http", "https", "all"} & set(getproxies()))


def _user_agent() -> str:
    """In the form of Wikimedia's policy, which asks for a way to reach whoever runs it."""
    contact = " ".join(os.environ.get("FETCH_CONTACT", "").split())
    if not contact.isascii():
        raise InputError("FETCH_CONTACT must be an email or web address in ASCII.")
    bot = f"support-agent-bot/0.1 ({contact})" if contact else "support-agent-bot/0.1"
    return f"{bot} httpx2/{httpx.__version__}"


def checked_address(url: httpx.URL, allowed_hosts: Collection[str] = ()) -> str:
    """A page can tell the model to fetch anything, such as this machine's own services."""
    if url.scheme not in ("http", "https"):
        raise ToolFailure(f"Refused: {url} is not an http or https address.")
    answers = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    found = [ip_address(answer[4][0]) for answer in answers]
    plain = [getattr(ip, "ipv4_mapped", None) or ip for ip in found]
    public = all(ip.is_global and not ip.is_multicast and not ip.is_reserved for ip in plain)
    if not public and url.host not in allowed_hosts:
        raise ToolFailure(f"Refused: {url.host} is a private address. See --allow-host.")
    return str(found[0])
