"""The real web: search through Tavily, and a fetch that stays off private networks."""

import os
import socket
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from ipaddress import ip_address
from threading import Lock
from time import monotonic

import httpx2 as httpx

from support_extras.planning.research._browser import NoBrowser, OverLimit, render
from support_extras.planning.research.documents import to_text
from support_extras.planning.research.schemas import Hits, Text, ToolFailure
from tools.files import InputError

MAX_BYTES, MAX_REDIRECTS, SECONDS = 5_000_000, 5, 20.0
_WORTH_READING = 500  # characters; with fewer, a page that could not be rendered is a failure


def search(query: str) -> Hits:
    key = os.environ.get("TAVILY_API_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InputError("Web search needs a key in TAVILY_API_KEY. To work offline, use --pages.")
    response = httpx.post(
        os.environ.get("TAVILY_BASE_URL", "https://api.tavily.com").rstrip("/") + "/search",
        headers={"Authorization": f"Bearer {key}"},
        json={"query": query, "max_results": 5},
        timeout=SECONDS,
    )
    if response.status_code in (401, 403):
        raise InputError("The search provider refused the key in TAVILY_API_KEY.")
    if response.status_code in (432, 433):  # every later search would fail too
        raise InputError("The search provider's plan has reached its limit. Raise it, and resume.")
    if not response.is_success:
        raise ToolFailure(f"The search provider answered HTTP {response.status_code}.")
    return Hits.model_validate_json(response.content)


def fetch(address: str, allowed_hosts: Collection[str] = ()) -> Text:
    visit = _Visit(allowed_hosts, monotonic() + SECONDS)
    response, body = visit.get(address)
    url = response.url
    if not response.is_success:
        hint = " Some sites want an address in FETCH_CONTACT." * (response.status_code == 403)
        raise ToolFailure(f"{url} answered HTTP {response.status_code}.{hint}")
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    text = to_text(body, url.path, kind, response.charset_encoding)
    if kind in ("text/html", "application/xhtml+xml") and b"<script" in body.lower():
        try:
            html = render(response, body, visit.get, visit.deadline - monotonic(), MAX_BYTES)
            text = to_text(html.encode(errors="replace"), url.path, "text/html", "utf-8")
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
    """A page and all that it loads, which share one limit on time and one on size."""

    allowed_hosts: Collection[str]
    deadline: float
    size: int = 0
    _counting: Lock = field(default_factory=Lock)

    def get(
        self, address: str, posted: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[httpx.Response, bytes]:
        url = httpx.URL(address)
        for _ in range(MAX_REDIRECTS + 1):  # followed here, so that each new host is checked too
            # Connect to the very address that was checked: asked twice, DNS may answer differently.
            pinned = url.copy_with(host=checked_address(url, self.allowed_hosts))
            sent = (headers or {}) | {"host": url.netloc.decode(), "user-agent": _user_agent()}
            name = {"sni_hostname": url.raw_host.decode()}  # the certificate must still match it
            method = "GET" if posted is None else "POST"
            with (
                httpx.Client(timeout=self._seconds_left(url), trust_env=False) as client,
                client.stream(method, pinned, content=posted, headers=sent, extensions=name) as got,
            ):
                if not got.has_redirect_location:
                    got.request.url = url
                    return got, b"".join(self._chunks(got))
            url, posted, headers = url.join(got.headers["Location"]), None, None
        raise ToolFailure(f"{address} redirects more than {MAX_REDIRECTS} times.")

    def _chunks(self, response: httpx.Response) -> Iterator[bytes]:
        for chunk in response.iter_bytes():
            with self._counting:
                self.size += len(chunk)
            if self.size > MAX_BYTES:
                raise OverLimit(f"The page is over the limit of {MAX_BYTES:,} bytes.")
            self._seconds_left(response.url)
            yield chunk

    def _seconds_left(self, url: httpx.URL) -> float:
        if (left := self.deadline - monotonic()) <= 0:
            raise TimeoutError(f"{url} took over {SECONDS:g} seconds.")
        return left


def _user_agent() -> str:
    """In the form of Wikimedia's policy, which asks for a way to reach whoever runs it."""
    contact = " ".join(os.environ.get("FETCH_CONTACT", "").split())
    if not contact.isascii():
        raise InputError("FETCH_CONTACT must be an email or web address in ASCII.")
    return f"support-agent-bot/0.1 {f'({contact}) ' * bool(contact)}httpx2/{httpx.__version__}"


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
