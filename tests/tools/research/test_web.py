"""Search and fetch, against a loopback server. No name is ever looked up for real."""

import gzip
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("markitdown")

import httpx2  # noqa: E402

from tools.files import InputError  # noqa: E402
from tools.research import cache, web  # noqa: E402
from tools.research.schemas import ToolFailure  # noqa: E402
from tools.research.toolbox import Web  # noqa: E402

HTML = {"Content-Type": "text/html; charset=latin-1"}
FOUND = {"results": [{"title": "Mill", "url": "https://a.example", "content": "Old", "score": 1}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers, body))
        status, headers, data = self.server.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def resolves_to(monkeypatch, *addresses):
    def resolve(host, port, *_, **__):
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (a, port)) for a in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture
def site(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://site.test:{server.server_port}"
        server.pages = {
            "/": (200, HTML, b"<h1>Caf\xe9</h1><script>x()</script>"),
            "/search": (200, {}, json.dumps(FOUND).encode()),
        }
        resolves_to(monkeypatch, "127.0.0.1")
        monkeypatch.setenv("TAVILY_BASE_URL", server.url)
        monkeypatch.setenv("TAVILY_API_KEY", "test-key")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def fetch(site, path="/"):
    return web.fetch(site.url + path, ["site.test"]).text


def test_a_page_comes_back_as_text(site):
    site.pages["/old"] = (301, {"Location": "/"}, b"")
    assert fetch(site, "/old") == "# Café"
    assert site.seen[-1][1]["Host"] == site.url.removeprefix("http://")


def test_a_private_address_is_refused_before_any_request(site):
    with pytest.raises(ToolFailure, match="private address"):
        web.fetch(site.url)
    assert site.seen == []


def test_a_redirect_is_checked_too(site):
    site.pages["/go"] = (302, {"Location": site.url.replace("site", "inner")}, b"")
    with pytest.raises(ToolFailure, match="inner.test is a private address"):
        fetch(site, "/go")
    assert len(site.seen) == 1


def test_the_connection_goes_to_the_address_that_was_checked(site, monkeypatch):
    names, resolve = [], socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: names.append(a[0]) or resolve(*a))
    fetch(site)
    assert names == ["site.test", "127.0.0.1"]


@pytest.mark.parametrize(
    "address",
    ["10.0.0.7", "192.168.0.7", "169.254.0.7", "100.64.0.7", "224.0.0.7", "::1", "::ffff:10.0.0.7"],
)
def test_one_private_address_among_public_ones_is_enough(monkeypatch, address):
    url = httpx2.URL("https://site.test")  # only judged; nothing connects
    resolves_to(monkeypatch, "93.184.216.34")
    assert web.checked_address(url) == "93.184.216.34"
    resolves_to(monkeypatch, "93.184.216.34", address)
    with pytest.raises(ToolFailure, match="private"):
        web.checked_address(url)


@pytest.mark.parametrize(
    "page, cause",
    [
        ((500, {}, b""), "HTTP 500"),
        ((302, {"Location": "/bad"}, b""), "redirects more than 5"),
        ((302, {"Location": "ftp://site.test/"}, b""), "not an http"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 6_000_000)), "over the limit"),
    ],
    ids=["status", "redirects", "scheme", "size"],
)
def test_a_bad_page_names_the_cause(site, page, cause):
    site.pages["/bad"] = page
    with pytest.raises(ToolFailure, match=cause):
        fetch(site, "/bad")


def test_a_slow_page_is_given_up(site, monkeypatch):
    monkeypatch.setattr(web, "monotonic", iter([0, 21]).__next__)
    with pytest.raises(TimeoutError):
        fetch(site)


def test_search_speaks_the_providers_protocol(site):
    assert str(web.search("old mill")) == "Mill: Old (https://a.example)"
    [(_, headers, body)] = site.seen
    assert headers["Authorization"] == "Bearer test-key"
    assert json.loads(body)["query"] == "old mill"


@pytest.mark.parametrize("status, error", [(401, InputError), (429, ToolFailure)])
def test_a_refused_key_stops_the_run_and_a_busy_provider_does_not(site, status, error):
    site.pages["/search"] = (status, {}, b"test-key")
    with pytest.raises(error) as caught:
        web.search("mill")
    assert "test-key" not in str(caught.value)


def test_no_key_no_request(site, monkeypatch):
    monkeypatch.delenv("TAVILY_API_KEY")
    with pytest.raises(InputError, match="TAVILY_API_KEY"):
        web.search("mill")
    assert site.seen == []


def test_results_are_cached_for_24_hours(site, tmp_path, monkeypatch):
    requests = []
    for hours in 0, 23.9, 24.1:
        monkeypatch.setattr(cache, "time", lambda hours=hours: hours * 3600)
        online = Web(tmp_path, ["site.test"])
        assert online.search("mill").results and online.fetch(site.url).text
        requests.append(len(site.seen))
    assert requests == [2, 2, 4]
    with pytest.raises(ToolFailure, match="private"):  # the cache does not widen what is allowed
        Web(tmp_path).fetch(site.url)
