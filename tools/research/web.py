"""The real web: search through Tavily, and a fetch that stays off private networks."""

import os
import socket
from collections.abc import Collection
from ipaddress import ip_address
from time import monotonic

import httpx2 as httpx

from tools.files import InputError
from tools.research.documents import to_text
from tools.research.schemas import Hits, Text, ToolFailure

MAX_BYTES, MAX_REDIRECTS, SECONDS = 5_000_000, 5, 20.0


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
    if not response.is_success:
        raise ToolFailure(f"The search provider answered HTTP {response.status_code}.")
    return Hits.model_validate_json(response.content)


def fetch(address: str, allowed_hosts: Collection[str] = ()) -> Text:
    url, deadline = httpx.URL(address), monotonic() + SECONDS
    for _ in range(MAX_REDIRECTS + 1):  # followed here, so that each new host is checked too
        # Connect to the very address that was checked: asked twice, DNS may answer differently.
        pinned = url.copy_with(host=checked_address(url, allowed_hosts))
        headers = {"Host": url.netloc.decode(), "User-Agent": "support-agent"}
        name = {"sni_hostname": url.raw_host.decode()}  # the certificate must still match it
        with (
            httpx.Client(timeout=SECONDS, trust_env=False) as client,
            client.stream("GET", pinned, headers=headers, extensions=name) as response,
        ):
            if response.has_redirect_location:
                url = url.join(response.headers["Location"])
                continue
            if not response.is_success:
                raise ToolFailure(f"{url} answered HTTP {response.status_code}.")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise ToolFailure(f"{url} is over the limit of {MAX_BYTES:,} bytes.")
                if monotonic() > deadline:
                    raise TimeoutError(f"{url} took over {SECONDS:g} seconds.")
        kind = response.headers.get("Content-Type", "").partition(";")[0]
        return Text(text=to_text(bytes(body), url.path, kind, response.charset_encoding))
    raise ToolFailure(f"{address} redirects more than {MAX_REDIRECTS} times.")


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
