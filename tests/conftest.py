import json
import sys
from contextlib import closing
from pathlib import Path

import pytest

from agent.__main__ import main
from agent.terminal import console
from tests import desk
from tests.helpers import Server
from tools.ledger import Ledger


@pytest.fixture(autouse=True)
def no_real_model(monkeypatch, tmp_path_factory):
    """No test reaches a real model, so a request that misses the recordings fails."""
    for name in ("AGENT_MODEL", "AGENT_API", "OPENAI_API_KEY", "OPENAI_BASE_URL", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("AGENT_DOMAIN", raising=False)
    console.cache_clear()  # it remembers whether it writes to a terminal
    # On Windows, rich takes captured output for an old console, and wraps it a column sooner.
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: False)
    monkeypatch.setattr(
        "agent.model.embedded.complete", lambda *_, **__: pytest.fail("missed the recordings")
    )
    # The same for commands that a test starts: no cached model, and no way to fetch one.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("HF_ASSETS_CACHE", "HF_HUB_CACHE"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "no-models"))


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret/test-key")
    yield server
    server.close()


@pytest.fixture
def at_the_desk(tmp_path, monkeypatch):
    """An empty folder, in which every command's `--domain` is tests/desk.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AGENT_DOMAIN", desk.__file__)
    monkeypatch.setattr("sys.path", list(sys.path))  # loading a domain file adds its folder


@pytest.fixture
def rows(capsys):
    def command(*words, status=0):
        capsys.readouterr()
        assert main([*words, "--json"]) == status
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return command


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Ledger(Path("ledger.sqlite"))) as ledger:
        yield ledger
