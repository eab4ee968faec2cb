"""The test's own server plays the proxy, and is the address behind it too."""

import pytest

from agent.model import ModelError, SetupError, open_model


@pytest.mark.parametrize("status", [403, 404, 502])
@pytest.mark.parametrize("body, named", [("<h1>Squid</h1>", True), ({"error": "No."}, False)])
def test_a_proxys_own_error_names_the_proxy(server, monkeypatch, status, body, named):
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    server.replies = [(status, body)]
    with pytest.raises((ModelError, SetupError)) as raised:
        open_model("m")(messages=[])
    assert server.last_path.startswith("http://")  # as a proxy is asked
    assert ("HTTP_PROXY" in str(raised.value)) == named
