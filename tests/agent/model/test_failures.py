"""A failed request names its cause, and costs one ticket or stops the run. All on loopback."""

import os
import shutil
import ssl
import subprocess
import sys

import pytest

from agent.model import ModelError, SetupError, TooLong, open_model
from tests.desk import answer
from tests.helpers import Server, says
from tools.ticket import Ticket


@pytest.fixture(autouse=True)
def no_proxy_and_no_waiting(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0)


def ask():
    return open_model("m")(messages=[{"role": "user", "content": "Hello"}]).choices[0].message


def failure():
    with pytest.raises((ModelError, SetupError)) as caught:
        ask()
    return caught.value


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize(
    "status, message, kind",
    [
        (400, "prompt is too long: 210000 tokens > 200000 maximum", TooLong),
        (400, "Input exceeds the maximum allowed input length", TooLong),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed", TooLong),
        (400, "Input is too long for requested model.", TooLong),
        (400, "This model's maximum prompt length is 131072", TooLong),
        (400, "Please reduce the length of the messages or completion.", TooLong),
        (400, "Your request exceeded model token limit", TooLong),
        (400, "The decoder prompt is longer than the maximum model length", TooLong),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", TooLong),
        (413, "No.", TooLong),
        (400, "the request exceeds the available context size", TooLong),
        (500, "Context size has been exceeded.", ModelError),
        (500, "Jinja Exception: Conversation roles must alternate", ModelError),
        (500, "tools param requires --jinja flag", SetupError),
        (200, "Your input exceeds the context window of this model.", TooLong),
        (429, "Too many tokens, please wait.", ModelError),
        (500, "context deadline exceeded", ModelError),
        (504, "The request took too long.", ModelError),
        (403, "Request blocked.", ModelError),
        (403, "Project p does not have access to model m", SetupError),
        (403, "This key is disabled.", SetupError),
        (400, "Unknown parameter: 'seed'.", SetupError),
        (407, "Who are you?", SetupError),
    ],
)
def test_what_a_failure_costs(server, monkeypatch, api, status, message, kind):
    monkeypatch.setenv("AGENT_API", api)
    server.replies = [(status, {"error": {"message": message}})]
    assert type(error := failure()) is kind and message in str(error)


@pytest.mark.parametrize("body", ["\n<html>Blocked. Have you a valid API key?</html>", "Forbidden"])
def test_a_firewall_costs_one_ticket(server, body):
    server.replies = [(403, body)]
    assert type(error := failure()) is ModelError and "HTTP 403" in str(error)


@pytest.mark.parametrize("name", ["HTTP_PROXY", "http_proxy", "ALL_PROXY"])
def test_a_dead_proxy_is_named_and_can_be_bypassed(server, monkeypatch, name):
    proxy = Server()
    proxy.close()
    monkeypatch.setenv(name, f"http://jo:hunter2@127.0.0.1:{proxy.server_port}")
    said = str(failure())
    assert name.upper() in said and "refused" in said and "hunter2" not in said

    server.replies = [says("Hello")]
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert ask().content == "Hello"


@pytest.mark.parametrize("scheme", ["socks5", "socks4", "socks"])
def test_a_proxy_that_cannot_be_used_is_named(server, monkeypatch, scheme):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://jo:hunter2@127.0.0.1:{server.server_port}")
    assert type(error := failure()) is SetupError and "ALL_PROXY" in str(error)
    assert "socks" in str(error) and "hunter2" not in str(error)


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_self_signed_certificate_is_named_and_the_advice_works(server, monkeypatch, tmp_path):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.replies = [says("Hello")]
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("http", "https"))
    said = str(failure())
    assert "SSL_CERT_FILE" in said and "CERTIFICATE_VERIFY_FAILED" in said

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    assert "SSL_CERT_FILE" in str(failure())
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert ask().content == "Hello"


@pytest.mark.parametrize("status", [403, 404, 502])
def test_a_proxys_own_page_is_quoted(server, monkeypatch, status):
    """The test's own server plays the proxy, and is the address behind it too."""
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    server.replies = [(status, "<h1>Squid</h1>")]
    assert "Squid" in str(failure()) and server.last_path.startswith("http://")


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
@pytest.mark.parametrize(
    "room, words, outcome",
    [(4096, 5, "error"), (200, 5000, "escalated"), (4096, 9000, "escalated")],
)
def test_room_for_the_answer_that_fills_the_context_is_not_the_tickets_fault(
    server, name, room, words, outcome
):
    server.replies = [(400, {"error": {"message": "The maximum context length is 4096 tokens."}})]
    run = answer(open_model("m", {name: room}), Ticket(body="word " * words))
    assert run.outcome == outcome and ("--param" in run.reason) == (outcome == "error")


@pytest.mark.parametrize(
    "fingerprint, read, outcome",
    [("fp_ollama", 300, "escalated"), ("fp_ollama", 5300, "resolved"), ("other", 300, "resolved")],
)
def test_a_history_that_ollama_cut_short_is_too_long(server, fingerprint, read, outcome):
    about = {"system_fingerprint": fingerprint, "usage": {"prompt_tokens": read}}
    server.replies = [says("Hello") | about]
    run = answer(open_model("m"), Ticket(body="word " * 5000))
    assert run.outcome == outcome
    assert ("OLLAMA_CONTEXT_LENGTH" in (run.reason or "")) == (outcome == "escalated")
