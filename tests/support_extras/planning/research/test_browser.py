"""Pages that need JavaScript, in a real browser. Every address here is a server of the test's."""

import asyncio
import shutil
import socket
from select import select
from types import SimpleNamespace

import pytest

pytest.importorskip("markitdown")

from support_extras.planning.research import _browser, web  # noqa: E402
from support_extras.planning.research.schemas import ToolFailure  # noqa: E402
from tests.support_extras.planning.research.loopback import HTML, serving  # noqa: E402

SCRIPT = {"Content-Type": "text/javascript"}


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(web, "SECONDS", 120)  # a busy machine starts a browser slowly
    with serving(monkeypatch) as server:
        yield server


@pytest.fixture
def browser():
    pytest.importorskip("playwright")
    if not (shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium or google-chrome on the PATH")


def fetch(site, html):
    site.pages["/app/"] = (200, HTML, html.encode("latin-1"))
    site.pages["/start"] = (302, {"Location": "/app/"}, b"")
    return web.fetch(site.url + "/start", ["site.test"]).text


def test_a_page_is_read_after_its_scripts_have_run(site, browser):
    script = b"fetch('q', {method: 'POST', body: 'hours'}).then(r => r.text()).then(show)"
    site.pages["/app/main.js"] = (200, SCRIPT, script)
    site.pages["/app/q"] = (200, {}, b"opens at nine")
    page = "<noscript>Enable</noscript><p id=p>Café </p><script>show = t => p.append(t)</script>"
    assert fetch(site, page + "<script src=main.js></script>") == "Café opens at nine"
    assert [(path, body) for path, _, body in site.seen if "favicon" not in path] == [
        ("/start", b""),
        ("/app/", b""),
        ("/app/main.js", b""),
        ("/app/q", b"hours"),
    ]


def test_nothing_that_a_page_loads_reaches_a_private_address(site, browser):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        inner, stun = (f"127.0.0.1:{s.getsockname()[1]}" for s in (tcp, udp))
        site.pages["/hop"] = (302, {"Location": f"http://{inner}/"}, b"")
        site.pages["/w.js"] = (200, SCRIPT, f"fetch('http://{inner}/')".encode())
        page = f"""<link rel=preconnect href=//{inner}><link rel=prefetch href=//{inner}/a>
        <img src=//{inner}/b><iframe src=//{inner}/c></iframe><script src=//{inner}/d></script>
        <script src=/hop></script><p id=p></p><script>
        fetch('//{inner}/e').catch(() => p.append('refused'));
        navigator.sendBeacon('//{inner}/f'); new WebSocket('ws://{inner}'); new Worker('/w.js');
        const turn = {{urls: 'turn:{inner}?transport=tcp', username: 'a', credential: 'b'}};
        const call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{stun}'}}, turn]}});
        call.createDataChannel(''); call.setLocalDescription(); window.open('//{inner}/g');
        </script>"""
        assert fetch(site, page).endswith("refused")
        assert select([tcp, udp], [], [], 0)[0] == []
    assert {"/hop", "/w.js"} <= {path for path, _, _ in site.seen}


def test_a_page_that_moves_on_to_a_private_address_is_refused(site, browser):
    with pytest.raises(ToolFailure, match="inner.test is a private address"):
        fetch(site, f"<script>location = '{site.url.replace('site', 'inner')}'</script>")
    assert not any("inner" in headers["Host"] for _, headers, _ in site.seen)


def test_the_limit_on_size_is_for_everything_together(site, browser):
    site.pages["/1.js"] = site.pages["/2.js"] = (200, SCRIPT, b" " * 3_000_000)
    scripts = "<script src=/1.js></script><script src=/2.js></script>"
    with pytest.raises(ToolFailure, match="over the limit"):
        fetch(site, scripts)
    text = fetch(site, "An article. " * 50 + scripts)
    assert text.startswith("An article.") and "[Read without JavaScript: The page is over" in text
    with pytest.raises(ToolFailure, match="rendered page is over the limit"):
        fetch(site, "<p id=p hidden></p><script>p.append('a'.repeat(6e6))</script>")


def test_a_script_that_never_ends_is_given_up(site, browser, monkeypatch):
    monkeypatch.setattr(web, "SECONDS", 4)
    with pytest.raises(TimeoutError):
        fetch(site, "<script>while (true);</script>")


def test_with_no_browser_a_page_is_read_as_it_came(site, monkeypatch):
    monkeypatch.setattr(_browser, "find_spec", lambda name: None)
    assert fetch(site, "<p>Open</p><script>x()</script>") == "Open"
    with pytest.raises(ToolFailure, match=r"needs JavaScript.*\[browser\]"):
        fetch(site, "<script>x()</script>")


def test_a_page_gets_its_own_cookies(site, browser):
    site.pages["/in"] = (302, {"Location": "/app/", "Set-Cookie": "hop=1; Path=/"}, b"")
    site.pages["/app/q"] = (200, {}, b"opens at nine")
    page = b"""<p id=p></p><script>p.append(document.cookie.includes('page=2') + ' ');
    document.cookie = 'script=3'; fetch('q').then(r => r.text()).then(t => p.append(t))</script>"""
    site.pages["/app/"] = (200, HTML | {"Set-Cookie": "page=2"}, page)
    assert web.fetch(site.url + "/in", ["site.test"]).text == "true opens at nine"
    sent = {path: headers["Cookie"] for path, headers, _ in site.seen}
    assert sent["/app/"] == "hop=1"
    assert sorted(sent["/app/q"].split("; ")) == ["hop=1", "page=2", "script=3"]


def test_a_page_that_is_refused_its_data_says_so(site, browser):
    site.pages["/app/q"] = (401, {}, b"")
    text = fetch(site, "<p>Loading</p><script>fetch('q')</script>")
    assert text.startswith("Loading") and text.endswith("/app/q failed (HTTP 401).]")


def test_chrome_is_asked_for_by_name_when_it_is_not_on_the_path(monkeypatch):
    api = pytest.importorskip("playwright.async_api")
    monkeypatch.setattr(_browser, "which", lambda name: None)

    async def launch(channel, **_):
        if channel not in installed:
            raise api.Error(f"Chromium distribution '{channel}' is not found at /opt")
        return channel

    chromium, installed = SimpleNamespace(executable_path="none", launch=launch), ["chrome"]
    assert asyncio.run(_browser._launch(chromium)) == "chrome"
    installed.clear()
    pytest.raises(_browser.NoBrowser, asyncio.run, _browser._launch(chromium))


def test_a_browser_that_lacks_a_library_names_it(site, browser, tmp_path, monkeypatch):
    said = "chrome: error while loading shared libraries: libnss3.so: cannot open"
    (program := tmp_path / "chrome").write_text(f"#!/bin/sh\necho '{said}' >&2; exit 127")
    program.chmod(0o755)
    monkeypatch.setattr(_browser, "which", lambda name: str(program))
    pytest.raises(ToolFailure, fetch, site, "<script>x()</script>").match(
        "libnss3.so.*install-deps"
    )
