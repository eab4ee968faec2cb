"""Search and fetch, against a loopback server. No name is ever looked up for real."""

import gzip
import json
import socket

import pytest

pytest.importorskip("markitdown")

import httpx2  # noqa: E402

from support_extras.planning.research import cache, web  # noqa: E402
from support_extras.planning.research.schemas import ToolFailure  # noqa: E402
from support_extras.planning.research.toolbox import Web  # noqa: E402
from tests.support_extras.planning.research.loopback import HTML, resolves_to, serving  # noqa: E402
from tools.files import InputError  # noqa: E402


@pytest.fixture
def site(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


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
    monkeypatch.setattr(web, "monotonic", iter([0, 1, 21]).__next__)
    with pytest.raises(TimeoutError):
        fetch(site)


def test_search_speaks_the_providers_protocol(site):
    assert str(web.search("old mill")) == "Mill: Old (https://a.example)"
    [(_, headers, body)] = site.seen
    assert headers["Authorization"] == "Bearer test-key"
    assert json.loads(body)["query"] == "old mill"


@pytest.mark.parametrize(
    "status, error", [(401, InputError), (432, InputError), (433, InputError), (429, ToolFailure)]
)
def test_a_refused_key_or_spent_plan_stops_the_run_and_a_busy_one_does_not(site, status, error):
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


@pytest.mark.parametrize(
    "path, kind, body, text",
    [
        ("/File:Map.pdf", "text/html", b"<h1>A map</h1>", "# A map"),
        ("/wiki/Notes.zip", "Text/HTML; charset=utf-8", b"<p>a_b</p>", "a_b"),
        ("/export.php", "text/csv", b"a;b\n1;2", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("/raw/a.csv", "text/plain", b"a,b\n1,2", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
        ("/raw/a.html", "text/plain", b"<b>source</b>", "<b>source</b>"),
    ],
)
def test_the_content_type_outranks_the_suffix(site, path, kind, body, text):
    site.pages[path] = (200, {"Content-Type": kind}, body)
    assert fetch(site, path) == text


def test_the_user_agent_says_who_is_asking(site, monkeypatch):
    monkeypatch.setenv("FETCH_CONTACT", " me@example.org\n")
    site.pages["/"] = (403, HTML, b"")
    with pytest.raises(ToolFailure, match="403.*FETCH_CONTACT"):
        fetch(site)
    assert site.seen[0][1]["User-Agent"].startswith(
        "support-agent-bot/0.1 (me@example.org) httpx2/"
    )


def test_a_cookie_goes_only_to_the_site_that_set_it(site):
    other = site.url.replace("site", "other")
    site.pages["/in"] = (302, {"Location": "/on", "Set-Cookie": "a=1"}, b"")
    site.pages["/on"] = (302, {"Location": "/off", "Set-Cookie": "b=Zoë"}, b"")
    site.pages["/off"] = (302, {"Location": other}, b"")
    web.fetch(site.url + "/in", ["site.test", "other.test"])
    fetch(site)
    assert [headers["Cookie"] for _, headers, _ in site.seen] == [None, "a=1", "a=1", None, None]


def test_behind_a_proxy_a_failed_connection_names_it(site, monkeypatch):
    def no_such_name(*_, **__):
        raise socket.gaierror("Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    monkeypatch.setenv("https_proxy", site.url)
    pytest.raises(ToolFailure, fetch, site).match("fetch uses none")
    pytest.raises(ToolFailure, web.search, "mill").match("HTTPS_PROXY")
